"""Applying a plan that names a chat marks the chat as mined."""

from memory_skill.errors import StoreError, UsageError, warn
from memory_skill.importers.transcripts.events import Chat
from memory_skill.importers.transcripts.reading import ChatReader
from memory_skill.operations.chats import catalogue, progress
from memory_skill.operations.chats.catalogue import SHORTEST_PREFIX
from memory_skill.operations.entries import plan as plans
from memory_skill.output.chats import day
from memory_skill.results.entries import Applied
from memory_skill.workspace.workspace import Workspace
from memory_skill.write.batch import ADDED

_ADDING = ("add", "supersede")


def apply(workspace: Workspace, plan: plans.Plan) -> Applied:
    """Apply a plan, and then mark its chat. A crash between the two only has the chat read again."""
    chat = _chat_of(workspace, plan.session or "")
    if chat is None:
        if plan.session and not plan.changes:
            warn(f"No chat has the id {plan.session!r}, so none was marked as mined.")
        return plans.apply(workspace, plan)
    if not (plan.changes or plan.definitions or plan.reason):
        raise UsageError('To mark a chat as mined with no changes, give the plan a "reason".')
    so_far = progress.load(workspace, chat)
    changes = [_dated(change, so_far.shown_time) for change in plan.changes]
    applied = plans.apply(workspace, plan._replace(session=chat.id, changes=changes))
    _warn_of_older_words(workspace, applied)
    added = sum(result.action in _ADDING and result.status == ADDED for result in applied.results)
    try:
        marked = _marked(workspace, chat, so_far)
        progress.save(workspace, chat.id, marked._replace(plans=marked.plans + 1, added=marked.added + added))
    except StoreError as error:
        warn(f"The plan was applied, but its chat could not be marked as mined. {error}")
        return applied
    return applied._replace(chat=chat.id)


def _chat_of(workspace: Workspace, session: str) -> Chat | None:
    chats = catalogue.all_chats(workspace, session) if session else []
    return catalogue.choose((c for c in chats if c.id == session or len(session) >= SHORTEST_PREFIX), session)


def _dated(change: plans.Change, time: str) -> plans.Change:
    """Give a new entry the date of its chat. Dated today, an old lesson would pass for the latest word."""
    if not time or change.get("date") or change.get("action", "add") not in _ADDING:
        return change
    return change | {"date": day(time)}


def _warn_of_older_words(workspace: Workspace, applied: Applied) -> None:
    """Warn of an entry that replaced a later one. Each run reaches further back, so that is common."""
    view = workspace.view()
    for new in (result.entry for result in applied.results if result.entry and result.status == ADDED):
        for old in filter(None, map(view.get, new.supersedes)):
            if new.date and old.date and new.date < old.date:
                warn(
                    f"{new.id} dates from {new.date}, yet it replaced {old.id} of {old.date}. If the later "
                    f"one still holds, remember its text again with --supersedes {new.id}."
                )


def _marked(workspace: Workspace, chat: Chat, so_far: progress.Progress) -> progress.Progress:
    """Move the mark to where `strip` stopped, as the chat may have grown; if never stripped, to its end."""
    if so_far.shown:
        return so_far._replace(done=max(so_far.done, so_far.shown))
    end = catalogue.read(workspace, chat, ChatReader.to_end) or 0
    return so_far._replace(done=end, last_line=end, size=chat.transcript.size)

"""Recording that a chat is private, so that this outlasts its transcript and our index."""

from memory_skill.errors import StoreError, warn
from memory_skill.operations.activity.activity import hide_session
from memory_skill.operations.chats import state
from memory_skill.operations.chats.withheld import Withheld, add_excluded
from memory_skill.workspace.workspace import Workspace


def make_private(workspace: Workspace, id: str) -> None:
    """List a chat as excluded, and delete our copies of it and its lines in the activity log."""
    state.remove_copies(workspace, id)
    is_new = id not in Withheld(workspace).excluded
    try:
        if is_new:
            add_excluded(workspace, id)
        hide_session(workspace, id)
    except (StoreError, OSError) as error:
        if is_new:
            warn(f"What the private chat {id} did may still show in the activity log. {error}")

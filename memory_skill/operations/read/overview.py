"""Read-only facts about the stores: where they are, how much they hold, and how it is tagged."""

from memory_skill.gate.secrets import find
from memory_skill.index.view import View
from memory_skill.model import BUILTIN_CONTEXTS, CONTEXTS, FORGOTTEN, SECTIONS, Filter
from memory_skill.results.reading import Context, Root, Roots, ScopeStats, Tags
from memory_skill.store import spool
from memory_skill.workspace.workspace import Workspace

_SHORTEST_TOKEN = 16


def roots(workspace: Workspace) -> Roots:
    found = [
        Root(s.scope, str(s.folder), str(s.master), s.exists(), s.why) for s in reversed(workspace.stores())
    ]
    found += [Root(s.scope, str(s.folder), None, s.folder.is_dir(), s.why) for s in workspace.roots]
    settings = [
        str(path)
        for path in dict.fromkeys((workspace.user_config, workspace.project_config))
        if path.is_file()
    ]
    return Roots(found, str(workspace.cache), str(workspace.state), settings, str(workspace.root))


def stats(workspace: Workspace, scope: str) -> list[ScopeStats]:
    result = []
    for store in workspace.stores(scope):
        view = View([workspace.index(store)], user=workspace.index(workspace.user))
        sections = {section: view.count(Filter((section,))) for section in SECTIONS}
        live = sum(sections.values())
        result.append(
            ScopeStats(
                store.scope,
                live,
                view.count(Filter(dead=True)) - live,
                view.count(Filter((FORGOTTEN,), dead=True)),
                sections,
                len(view.entities(Filter())),
                len(store.fragments()),
                len(spool.waiting(store)),
                sum(int((known.signature or "0").split()[0]) for known in view.indexes[0].state.values()),
            )
        )
    return result


def tags(workspace: Workspace, scope: str) -> Tags:
    view = workspace.view(scope)
    used = view.counts_by("context")
    definitions = BUILTIN_CONTEXTS | {
        e.context: e.text for e in reversed(view.entries(Filter((CONTEXTS,)))) if e.context
    }
    contexts = [Context(name, definitions.get(name), used.get(name, 0)) for name in {**definitions, **used}]
    entities = {_shown(view, Filter(entity=name), name): n for name, n in view.entities(Filter()).items()}
    topics = {_shown(view, Filter(topic=name), name): n for name, n in view.counts_by("topic").items()}
    return Tags(contexts, entities, topics)


def _shown(view: View, where: Filter, name: str) -> str:
    """Return a name as it is to be shown. In lower case, a token typed as a tag would not be masked."""
    if len(name) < _SHORTEST_TOKEN:
        return name
    spellings = (each for entry in view.entries(where, 1) for each in (*entry.entities, entry.topic or ""))
    return next((each for each in spellings if each.casefold() == name and find(each)), name)

"""Memory for coding agents, in Markdown that people can read, diff and commit. Start with `Memory`.

Every name loads on first use: a hook imports this package at each step of an agent, and needs few of them.
"""

__version__ = "0.1.0"

TYPE_CHECKING = False  # importing `typing` for it would add half of Python's own start-up

_EXPORTS = {
    "errors": "MemorySkillError UsageError NotFoundError ConfigError StoreError FormatError "
    "LockError RefusedError SecretError LimitError ConflictError MemorySkillWarning "
    "NotReadyError SemanticError",
    "model": "Entry Hit Problem Scope WriteScope",
    "memory": "Memory",
    "inputs": "Change Filters Plan ReflectPlan Verdict Verdicts",
    "output.data": "to_json",
    "results.activity": "Event Compacted Capture",
    "results.chats": "Turn ChatCopy PendingChat PendingChats RecentChat RecentChats BackfillRun ChatSource "
    "StrippedChat BackfillOutcome",
    "results.diagnose": "Finding Status",
    "results.entries": "Saved Retracted Forgotten Promoted Verified Outcome Applied Screened",
    "results.reading": "ConfidenceStep Explanation Digest Detail Root Roots ScopeStats Context Tags Page",
    "results.recall": "Results",
    "results.reflect": "Excerpt WorklistItem Changed Reflected MaintenanceFinding MaintenanceReport",
    "results.team": "Doc Area Member RosterChange Synced",
    "results.transfer": "Skipped Imported ImportSource",
    "results.upkeep": "CuratedScope Curated Migrated Profile ModelChoice ModelHints Validated Configured",
    "results.working": "Handoff Resolved Brief",
}
_MODULES = {name: f"{__name__}.{module}" for module, names in _EXPORTS.items() for name in names.split()}

if TYPE_CHECKING:
    from memory_skill.errors import *
    from memory_skill.inputs import Change as Change
    from memory_skill.inputs import Filters as Filters
    from memory_skill.inputs import Plan as Plan
    from memory_skill.inputs import ReflectPlan as ReflectPlan
    from memory_skill.inputs import Verdict as Verdict
    from memory_skill.inputs import Verdicts as Verdicts
    from memory_skill.memory import Memory as Memory
    from memory_skill.model import Entry as Entry
    from memory_skill.model import Hit as Hit
    from memory_skill.model import Problem as Problem
    from memory_skill.model import Scope as Scope
    from memory_skill.model import WriteScope as WriteScope
    from memory_skill.output.data import to_json as to_json
    from memory_skill.results.activity import *
    from memory_skill.results.chats import *
    from memory_skill.results.diagnose import *
    from memory_skill.results.entries import *
    from memory_skill.results.reading import *
    from memory_skill.results.recall import *
    from memory_skill.results.reflect import *
    from memory_skill.results.team import *
    from memory_skill.results.transfer import *
    from memory_skill.results.upkeep import *
    from memory_skill.results.working import *
else:
    __all__ = sorted([*_MODULES, "__version__"])

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(_MODULES[name], fromlist=[name]), name)

    def __dir__():
        return __all__

"""The table of commands. A new one is a function in this package, and a line here."""

import importlib
from typing import Any

# Heading in --help: {command and its aliases: module.function}. A `typer.Typer` in place of one is a group.
COMMANDS = {
    "Everyday": {
        "remember": "remember.remember",
        "recall search": "recall.recall",
        "reflect": "reflect.reflect",
        "promote": "change.promote",
        "curate": "upkeep.curate",
    },
    "Look and correct": {
        "show": "browse.show",
        "list": "browse.list_entries",
        "view": "view.view",
        "pin": "change.pin",
        "retract": "change.retract",
        "forget": "change.forget",
        "gate": "plans.gate",
        "apply": "plans.apply",
    },
    "Hand over": {
        "brief context": "handoff.brief",
        "handoff read": "handoff.handoff",
        "checkpoint": "working.checkpoint",
        "decision decide": "working.decision",
        "fact": "working.fact",
        "todo task": "working.todo",
        "todo-done": "working.todo_done",
        "risk": "working.risk",
        "risk-resolve": "working.risk_resolve",
    },
    "Set up": {
        "install init": "setup.install",
        "uninstall": "setup.uninstall",
        "doctor": "setup.doctor",
        "status": "setup.status",
        "config": "tuning.config",
        "profile": "tuning.profile",
        "config-hints": "tuning.config_hints",
        "validate-config": "tuning.validate_config",
    },
    "Code and team": {
        "areas": "team.areas",
        "verify": "team.verify",
        "check": "team.check",
        "join": "members.join",
        "member": "members.member",
        "sync": "team.sync",
    },
    "Past chats": {
        "recent-chats": "chats.recent_chats",
        "sessions": "chats.sessions",
        "source": "chats.source",
    },
    "Upkeep": {
        "maintenance-report maintain": "reflect.maintenance_report",
        "validate": "upkeep.validate",
        "migrate": "upkeep.migrate",
        "import": "imports.import_memory",
        "export": "imports.export",
        "stats": "overview.stats",
        "tags": "overview.tags",
        "roots": "overview.roots",
    },
    "Activity": {
        "log": "handoff.log",
        "last": "handoff.last",
        "auto": "handoff.auto",
        "compact": "handoff.compact",
    },
    "Run by a host": {
        "hook": "serve.hook",
        "mcp": "mcp.mcp",
    },
}

# What work on a repository needs. `--help` lists these, and `--help-all` the rest too.
COMMON = (
    *("remember", "recall", "show", "list", "pin", "forget", "promote", "reflect", "curate", "view"),
    *("brief", "checkpoint", "install", "doctor", "config"),
)

# What people try first: what they meant.
GUESSES = {
    "add save store": 'remember "TEXT"',
    "delete remove rm": "forget ID",
    "edit update correct supersede": 'remember "NEW TEXT" --supersedes ID',
    "find query": 'recall "WORDS"',
    "help": "--help",
}


def find(name: str) -> Any:
    """Import the command or the group with this name or alias, and return it. None if there is none."""
    for names, place in (row for group in COMMANDS.values() for row in group.items()):
        if name in names.split():
            module, _, attribute = place.partition(".")
            return getattr(importlib.import_module(f"memory_skill.cli.{module}"), attribute)
    return None

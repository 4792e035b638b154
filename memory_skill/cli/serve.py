"""The `hook` command, which a host runs."""

import sys
from typing import Annotated

from memory_skill.agents import HOST_NAMES
from memory_skill.cli.options import Folder, Json, argument, option


def hook(
    event: Annotated[
        str, argument("EVENT", "session-start, subagent-start, prompt, before-tool, tool or stop.")
    ],
    host: Annotated[
        str, option("--host", "HOST", f"One of {', '.join(HOST_NAMES)} (default: claude).")
    ] = "claude",
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Answer a host's event, given as JSON on standard input. Always exits 0.

    Example: memory-skill hook prompt --host codex
    """
    # The real command goes around typer (see __main__.py). This serves --help, and callers of `app.run`.
    from memory_skill.hosts.hooks.main import Hook

    arguments = ["hook", event, "--host", host, *(("--path", str(path)) if path else ())]
    Hook(arguments, sys.stdout.write).run(sys.stdin.buffer.read)

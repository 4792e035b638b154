"""The commands that a host runs: `hook` and `mcp`."""

import importlib.util
import sys
from typing import Annotated

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json, argument, option
from memory_skill.errors import MemorySkillError


def hook(
    event: Annotated[str, argument("EVENT", "session-start, prompt, tool or stop.")],
    host: Annotated[
        str, option("--host", "HOST", "claude (the default), codex, cursor or gemini.")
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


def mcp(path: Folder = None, as_json: Json = False) -> None:
    """Serve memory to an MCP client, over standard input and output.

    Example: memory-skill mcp --path ~/code/shop
    """
    if importlib.util.find_spec("mcp") is None:
        raise MemorySkillError(
            "The MCP server needs the `mcp` extra. Run `./install.sh --mcp` from your checkout of "
            "memory-skill, or `pip install '.[mcp]'` there."
        )
    from memory_skill.hosts.mcp.server import build

    memory = console.open_memory(path)
    memory.roots()  # a wrong --path fails here, where the host shows it, and not at each call
    build(memory).run()

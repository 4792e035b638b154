"""The `mcp` command."""

import importlib.util

from memory_skill.cli import console
from memory_skill.cli.options import Folder, Json
from memory_skill.errors import MemorySkillError


def mcp(path: Folder = None, as_json: Json = False) -> None:
    """Serve memory to an MCP client, over standard input and output.

    Example: memory-skill mcp --path ~/code/shop
    """
    if importlib.util.find_spec("mcp") is None:
        raise MemorySkillError(
            "The MCP server needs the `mcp` extra. Run `./install.sh --mcp` from your checkout of "
            "memory-skill, or `pip install '.[mcp]'` there."
        )
    from memory_skill.hosts.mcp.server import serve

    memory = console.open_memory(path)
    memory.roots()  # a wrong --path fails here, where the host shows it, and not at each call
    serve(memory, is_chosen=path is not None)

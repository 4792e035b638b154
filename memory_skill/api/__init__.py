"""`Memory`, the one facade. The command line, the hooks and the MCP server are thin faces on it.

Its methods are grouped by subject, one module each. They import their operation when called, so that a
hook pays only for what it uses.
"""

from memory_skill.api.chats import Chats
from memory_skill.api.imports import Imports
from memory_skill.api.reading import Reading
from memory_skill.api.reflection import Reflection
from memory_skill.api.setup import Setup
from memory_skill.api.team import Team
from memory_skill.api.working import Working
from memory_skill.api.writing import Writing


class Memory(Reading, Writing, Reflection, Imports, Setup, Working, Team, Chats):
    """The user scope, and the project around a folder.

    `project` is the project's folder or one inside it (default: the working folder). `home` is the user
    scope's folder (default: `MEMORY_SKILL_HOME`, else `~/.agents/memory`). `today` fixes the date, for
    replaying history. An instance holds no open file, and threads may share it.
    """

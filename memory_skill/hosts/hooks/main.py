"""One run of a hook. Whatever happens, it prints nothing or one envelope, and exits 0 within the limit."""

import contextlib
import importlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import NoReturn

from memory_skill.agents import HOST_NAMES, hook_caller
from memory_skill.errors import MemorySkillError, UsageError
from memory_skill.hosts.hooks import chores, limit
from memory_skill.hosts.hooks.call import Call, Payload, parse, read_stdin
from memory_skill.store.places import absolute
from memory_skill.workspace.running import in_workspace
from memory_skill.workspace.workspace import Workspace

EVENTS = ("session-start", "prompt", "tool", "stop")


def serve(arguments: Sequence[str]) -> NoReturn:
    """Be the whole process. It ends without the interpreter's clean-up, which a prompt would wait for."""
    try:
        warnings.simplefilter("ignore")
        hook = Hook(arguments, _print)
        hook.run(read_stdin, limit.start(hook.report))
    finally:
        os._exit(0)


class Hook:
    """`arguments` are those of `hook EVENT --host HOST`, or of `recall --prompt - --format hook-json`."""

    def __init__(self, arguments: Sequence[str], write: Callable[[str], object]) -> None:
        words, self.options = _split(arguments)
        self.event = " ".join(words[1:2]) if words[:1] == ["hook"] else "prompt"
        self.host = self.options.get("--host", "claude")
        self.folder = self.options.get("--path", "")
        self._query = self.options.get("--prompt", " ".join(words[1:]) or "-")
        self._by_hand = words[:1] != ["hook"]
        self._write = write
        self._answered = False

    def run(self, read: Callable[[], bytes], deadline: float | None = None) -> None:
        """`deadline` is when indexing has to stop and save its progress."""
        try:
            if (call := self._call(read)) is None:
                return
            in_workspace(
                lambda workspace: self._handle(workspace, call), absolute(self.folder), deadline=deadline
            )
        except (Exception, limit.OutOfTime) as error:
            self.report(error)

    def report(self, error: BaseException) -> None:
        from memory_skill.operations.diagnose.hook_health import record_failure

        with contextlib.suppress(OSError):
            record_failure(self.event, self.host, self.folder, _describe(error))

    def _call(self, read: Callable[[], bytes]) -> Call | None:
        """Read the event. Return None if it is not for this hook to answer."""
        if self.event not in EVENTS or self.host not in HOST_NAMES:
            raise UsageError(
                f"The command must be `memory-skill hook {'|'.join(EVENTS)} --host {'|'.join(HOST_NAMES)}`. "
                "Run `memory-skill install` to mend the wiring."
            )
        if self._by_hand and self._query != "-":
            payload = Payload({"prompt": self._query})
        else:
            payload = parse(read(), or_prompt=self._by_hand)
        if os.environ.get("MEMORY_SKILL", "").strip().lower() == "off":
            return None
        wired_for, self.host = self.host, hook_caller(self.host, payload, os.environ)
        dialect = importlib.import_module(f"memory_skill.hosts.{self.host}.dialect").DIALECT
        self.folder = self.folder or dialect.folder(payload) or os.getcwd()
        if self.host != wired_for and dialect.has_own_hooks(self.folder):
            return None
        return Call(self.host, dialect, payload)

    def _handle(self, workspace: Workspace, call: Call) -> None:
        """The answer goes out before the chores, so that it does not depend on them."""
        chores.note_fired(workspace, call.host)
        event = importlib.import_module(f"{__package__}.{self.event.replace('-', '_')}")
        if not self._answered and (envelope := event.answer(workspace, call)):
            self._answered = True
            self._write(json.dumps(envelope) + "\n")
        chores.after(workspace, self.event, call)


def _split(arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The words and the options. An unknown option is passed over: it may come from newer wiring."""
    words, options = [], {}
    rest = iter(arguments)
    for argument in rest:
        name, equals, value = argument.partition("=")
        if name in ("--host", "--path", "--prompt", "--format"):
            options[name] = value if equals else next(rest, "")
        elif not name.startswith("--"):
            words.append(argument)
    return words, options


def _print(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()


def _describe(error: BaseException) -> str:
    """Of an error that is not ours, only the kind and the place: its message may quote a prompt."""
    if isinstance(error, MemorySkillError | limit.OutOfTime | OSError):
        return str(error)
    trace, place = error.__traceback__, ""
    while trace:
        place = f"{os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}"
        trace = trace.tb_next
    return f"{type(error).__name__} at {place}. This is a fault in memory-skill: please report it."

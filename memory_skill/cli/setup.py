"""The commands that connect memory to agents: `install`, `uninstall`, `doctor` and `status`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from memory_skill.agents import HOST_NAMES
from memory_skill.cli import adoption, console
from memory_skill.cli.options import Folder, Json, flag, option
from memory_skill.output.lines import entry_line, plural

if TYPE_CHECKING:
    from memory_skill.hosts.install import Report
    from memory_skill.hosts.status import Hosts
    from memory_skill.results.diagnose import Status

_HOSTS = ", ".join(HOST_NAMES)
User = Annotated[bool, flag("--user", "In your home folder, for every project.")]
DryRun = Annotated[bool, flag("--dry-run", "Say what would change, and change nothing.")]


def install(
    target: Annotated[
        list[str] | None, option("--target", "HOST", f"{_HOSTS}, all, or auto (the default): those found.")
    ] = None,
    user: User = False,
    adopt: adoption.Adopt = False,
    mcp: Annotated[bool, flag("--mcp", "Also register the MCP server.")] = False,
    vendor: Annotated[
        bool, flag("--vendor", "Also put a copy of the command in the project, for clones that lack it.")
    ] = False,
    allow: Annotated[
        bool, flag("--allow", "Let agents run the everyday commands without asking you.")
    ] = False,
    chats: Annotated[
        bool, flag("--chats", "Also search your past chats with agents, in every project.")
    ] = False,
    shared: Annotated[bool, flag("--shared", "Keep working state and the scan in the repository.")] = False,
    name: Annotated[str | None, option("--name", "NAME", "What the project is called.")] = None,
    skip_agents: Annotated[
        bool, flag("--skip-agents", "Leave AGENTS.md, CLAUDE.md, GEMINI.md and Cursor's rules alone.")
    ] = False,
    no_hooks: Annotated[bool, flag("--no-hooks", "Add no hooks.")] = False,
    no_scan: Annotated[bool, flag("--no-scan", "Do not record the project's basics.")] = False,
    no_auto_capture: Annotated[bool, flag("--no-auto-capture", "Keep no log of edits and commands.")] = False,
    dry_run: DryRun = False,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Give coding agents this memory: the skill, a subagent, hooks and instructions.

    Example: memory-skill install --target claude,codex
    """
    from memory_skill.cli.chats import offer_chats
    from memory_skill.hosts import install
    from memory_skill.hosts.wiring import host

    left_out = {
        host.INSTRUCTIONS: skip_agents,
        host.HOOKS: no_hooks,
        host.MCP: not mcp,
        host.PERMISSIONS: not allow,
        host.VENDOR: not vendor,
    }
    settings = {
        "name": name or None,
        "shared": shared or None,
        "auto_capture": False if no_auto_capture else None,
    }
    memory = console.open_memory(path)
    report = install.install(
        memory,
        target or ["auto"],
        [part for part in host.PARTS if not left_out.get(part)],
        {key: value for key, value in settings.items() if value is not None},
        user=user,
        scan=not no_scan,
        approve=adoption.approval(adopt, as_json=as_json),
        dry_run=dry_run,
    )
    if not as_json:  # before any question, which the person answers in the light of it
        console.say(_installed_lines(report))
    ask = console.at_terminal() and not as_json
    about_chats = [] if dry_run else offer_chats(memory, chosen=chats or None, ask=ask)
    console.emit(as_json, report, about_chats, int(report.failed))


def uninstall(
    target: Annotated[
        list[str] | None, option("--target", "HOST", f"{_HOSTS}, or all (the default).")
    ] = None,
    user: User = False,
    dry_run: DryRun = False,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Remove what `install` put in place. No memory is removed.

    Example: memory-skill uninstall --target cursor
    """
    from memory_skill.hosts.install import uninstall

    report = uninstall(console.open_memory(path), target or ["all"], user=user, dry_run=dry_run)
    lines = [*_change_lines(report), "Your memory and its settings are untouched."]
    nothing = f"Nothing of ours to remove in {report.root}."
    console.emit(as_json, report, lines if report.changes else [nothing], int(report.failed))


def doctor(
    fix: Annotated[bool, flag("--fix", "Make the repairs that need no judgement.")] = False,
    path: Folder = None,
    as_json: Json = False,
) -> None:
    """Check the wiring, the stores and the index. Exits 1 if a problem remains.

    Example: memory-skill doctor --fix
    """
    from memory_skill.hosts.doctor import doctor
    from memory_skill.operations.diagnose.health import PROBLEM

    findings = doctor(console.open_memory(path), fix=fix)
    problems = [finding for finding in findings if finding.status == PROBLEM]
    lines = [f"{finding.status:8}{finding.message}" for finding in findings]
    if not fix and (fixable := sum(problem.fixable for problem in problems)):
        lines.append(
            f"`memory-skill doctor --fix` deals with {fixable} of {plural(len(problems), 'problem')}."
        )
    console.emit(as_json, {"ok": not problems, "findings": findings}, lines, int(bool(problems)))


def status(path: Folder = None, as_json: Json = False) -> None:
    """Summarise this project's memory, open work and wiring. Changes nothing.

    Example: memory-skill status
    """
    from memory_skill.hosts.status import hosts_status

    memory = console.open_memory(path)
    found, hosts = memory.status(), hosts_status(memory)
    lines = (f"{label:12}{text}" for label, text in _status_rows(found, hosts))
    console.emit(as_json, found._asdict() | hosts._asdict(), lines)


def _change_lines(report: "Report") -> Iterator[str]:
    """Yield a line for each file that changed, and one for all of a skill's."""
    if report.dry_run:
        yield "Dry run: nothing was changed. This is what would be."
    lines: dict[str, None] = {}
    for change in report.changes:
        if change.reason:
            lines[f"  {change.action:8}{change.file} {change.reason}."] = None
            continue
        lines[f"  {change.action:8}{change.subject} ({', '.join(change.parts)})"] = None
    yield from lines


def _installed_lines(report: "Report") -> Iterator[str]:
    yield f"Memory for {', '.join(report.hosts)} in {report.root}"
    yield from _change_lines(report)
    yield from adoption.lines(report.adoption)
    if report.scanned:
        yield f"The scan {'would record' if report.dry_run else 'recorded'}:"
        yield from (f"  {entry_line(entry)}" for entry in report.scanned)
    if report.failed:
        yield "The files that failed were left as they are. Mend them, then install again."
    if all(change.reason for change in report.changes):
        yield "No file needed changing." if not report.failed else "No other file needed changing."
    else:
        yield "Left for you to approve:"
        yield from (f"  {line}" for line in report.approvals)


def _status_rows(found: "Status", hosts: "Hosts") -> Iterator[tuple[str, str]]:
    yield "project", f"{found.name} in {found.root}" + (f", on {found.branch}" if found.branch else "")
    for scope in found.scopes:
        waiting = {"unfolded": scope.fragments, "spooled": scope.spooled}
        held = f"{plural(scope.live, 'entry', 'entries')} in the {scope.scope} scope"
        yield "memory", ", ".join([held, *(f"{count} {what}" for what, count in waiting.items() if count)])
    if found.fold_due:
        yield "fold", "is due: run `memory-skill curate --scope project` on the default branch, or from CI"
    yield "open", ", ".join(plural(count, kind) for kind, count in found.open.items() if count) or "nothing"
    if found.checkpoint:
        yield "checkpoint", entry_line(found.checkpoint)
    if session := found.last_session:
        yield "session", f"{session.time} {session.agent}: {session.text}"
    for wired in hosts.wired:
        yield "wired", f"{wired.host} ({wired.scope}): {', '.join(wired.parts)}"
    if not hosts.wired:
        yield "wired", "no agent; run `memory-skill install`"
    ran = ", ".join(f"{host} at {time}" for host, time in found.hooks_ran.items())
    yield "hooks", f"last ran for {ran}" if ran else "have not run in this project yet"
    if run := hosts.backfill:
        yield "backfill", f"{run.status}, started {run.started} in {run.project}. {run.message}".rstrip()
    yield "settings", ", ".join(f"{key}: {json.dumps(value)}" for key, value in found.settings.items())

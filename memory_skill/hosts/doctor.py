"""Doctor: why memory might not be reaching an agent, and the repairs that need no judgement."""

from collections.abc import Collection, Iterator

from memory_skill.api import Memory
from memory_skill.errors import ConfigError, warn
from memory_skill.hosts.wiring import plan, sites
from memory_skill.hosts.wiring.host import HOOKS, MCP, InstallRoot
from memory_skill.hosts.wiring.install import MISSING_SERVER, has_server
from memory_skill.hosts.wiring.staged import CREATED, FAILED, KEPT, Change
from memory_skill.operations.diagnose.health import NOTE, OK, PROBLEM
from memory_skill.results.diagnose import Finding

FIXED = "fixed"
CLEARED = "cleared"  # a logged failure: --fix can only take it off the log


def doctor(memory: Memory, *, fix: bool) -> list[Finding]:
    """A problem counts as fixed only if a second examination no longer finds it."""
    try:
        places = sites.all_sites(memory.roots())
    except ConfigError:  # the settings say what the wiring should point at
        return memory.health()
    before = _examine(memory, places)
    fixable = [finding for finding in before if finding.fixable]
    if not fix or not fixable:
        return before
    _repair(memory, places, {finding.check for finding in fixable})
    after = _examine(memory, places)
    gone = [finding for finding in fixable if finding not in after]
    mended = [finding._replace(status=CLEARED if finding.check == "hooks" else FIXED) for finding in gone]
    return mended + after


def _examine(memory: Memory, places: list[InstallRoot]) -> list[Finding]:
    findings: list[Finding] = []
    parts: set[str] = set()
    for site in places:
        for name, given in plan.wired(site).items():
            findings += _wiring(site, name, given)
            parts.update(given)
    if not findings:
        findings.append(Finding("wiring", NOTE, "No agent is wired here. Run `memory-skill install`."))
    if parts & {HOOKS, MCP} and not sites.command_for_hooks():
        findings.append(Finding("command", PROBLEM, sites.MISSING_COMMAND, fixable=True))
    if MCP in parts and not has_server():
        findings.append(Finding("command", PROBLEM, MISSING_SERVER))
    findings = list(dict.fromkeys(findings))  # hosts share some files
    return findings + memory.health()


def _wiring(site: InstallRoot, name: str, parts: Collection[str]) -> Iterator[Finding]:
    """Whatever installing again would change is what is wrong."""
    host = plan.HOSTS[name]
    found = [_from_change(change) for change in plan.wire(site, {name: parts}).changes()]
    if HOOKS in parts:
        found += [
            Finding("wiring", NOTE, f"{host.title} runs no hooks: {why}.") for why in host.obstacles(site)
        ]
    if all(finding.status != PROBLEM for finding in found):
        where = "for every project" if site.user else "in this project"
        yield Finding("wiring", OK, f"{host.title} is wired {where}: {', '.join(parts)}.")
    yield from found


def _from_change(change: Change) -> Finding:
    if change.action in (KEPT, FAILED):
        return Finding(
            "wiring", NOTE if change.action == KEPT else PROBLEM, f"{change.file} {change.reason}."
        )
    state = "is missing" if change.action == CREATED else f"is not up to date ({', '.join(change.parts)})"
    return Finding("wiring", PROBLEM, f"{change.file} {state}.", fixable=True)


def _repair(memory: Memory, places: list[InstallRoot], checks: set[str]) -> None:
    if "wiring" in checks:
        for site in places:
            for change in plan.wire(site, plan.wired(site)).commit():
                if change.action == FAILED:
                    warn(f"{change.file} {change.reason}.")
    if "command" in checks:
        try:
            sites.link_command()
        except OSError as error:
            warn(f"Cannot make the link {error.filename}: {error.strerror}.")
    memory.repair()

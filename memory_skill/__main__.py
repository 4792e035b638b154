"""The `memory-skill` command."""

import gc
import sys


def main() -> None:
    arguments = sys.argv[1:]
    if is_hook(arguments):
        gc.disable()  # the process is over before anything is worth collecting
        from memory_skill.hosts.hooks.main import serve

        serve(arguments)
    from memory_skill.cli.app import run

    sys.exit(run(arguments))


def is_hook(arguments: list[str]) -> bool:
    """A hook never reaches typer, which is slow to load and exits 2 on a slip: hosts then drop the prompt."""
    words = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if "--help" in words or "-h" in words:
        return False
    while words and words[0].partition("=")[0] in ("--path", "--json"):
        words = words[2 if words[0] == "--path" else 1 :]
    if words[:1] in (["recall"], ["search"]):
        return "--format=hook-json" in words or {"--format", "hook-json"} <= set(words)
    return words[:1] == ["hook"]


if __name__ == "__main__":
    main()

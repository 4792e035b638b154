"""The `memory-skill` command."""

import sys


def main() -> None:
    from memory_skill.cli.app import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()

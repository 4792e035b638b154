"""Measure recall's quality, silence and speed, and print the tables of docs/benchmarks.md."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import quality, speed

PARTS = ("quality", "silence", "speed")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--hadoop", type=Path, required=True, metavar="CSV", help="the bug reports")
    parser.add_argument("--duplicates", type=Path, metavar="CSV", help="the links between them")
    parser.add_argument("--locomo", type=Path, metavar="JSON", help="the conversations")
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part; may be repeated")
    parser.add_argument("--semantic", action="store_true", help="also measure the semantic backend's answers")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000], help="of the timed stores")
    parser.add_argument("--gptme", type=Path, metavar="PATH", help="a gptme-util to time beside ours")
    given = parser.parse_args()
    parts = given.only or PARTS
    if set(parts) != {"speed"} and not (given.locomo and given.duplicates):
        parser.error("quality and silence need --locomo and --duplicates")

    with tempfile.TemporaryDirectory() as scratch:
        if set(parts) != {"speed"}:
            backends = ["lexical", "semantic"] if given.semantic else ["lexical"]
            run = quality.Run(Path(scratch), given.locomo, given.hadoop, given.duplicates, backends)
            if "quality" in parts:
                print_table(run.recall_table())
            if "silence" in parts:
                print_table(run.silence_table())
        if "speed" in parts:
            print_table(speed.table(Path(scratch), given.hadoop, given.sizes, given.gptme))


def print_table(rows: list[list[str]]) -> None:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    print(head, "|---" * len(rows[0]) + "|", *body, "", sep="\n", flush=True)


if __name__ == "__main__":
    main()

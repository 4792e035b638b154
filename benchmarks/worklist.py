"""Time `reflect` as a whole process, on the store of the speed benchmark with beliefs and threads added."""

import argparse
import compileall
import json
import sys
import tempfile
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import memory_skill
from benchmarks.__main__ import print_table
from benchmarks.speed import COMMAND, Bench, prose

RUNS = 7
BELIEF_EVERY, THREAD_EVERY = 20, 200  # entries


def add_beliefs_and_threads(bench: Bench) -> None:
    """No belief has been reviewed, so the evidence for every one has to be found."""
    tagged = (bench.store / "experiences.md").read_text(encoding="utf-8").split("{entities: ")[1:]
    entities = sorted({line.partition("}")[0] for line in tagged})

    def about() -> str:
        return f"{{entities: {bench.random.choice(entities)}}}"

    formed = date.today() - timedelta(60)
    beliefs = [
        f"- {about()} Note {bench.passage(15)} (confidence: 0.70, formed: {formed}, updated: {formed})\n"
        for _ in range(len(bench.texts) // BELIEF_EVERY)
    ]
    (bench.store / "beliefs.md").write_text("".join(["## Beliefs\n\n", *beliefs]), encoding="utf-8")
    with (bench.store / "experiences.md").open("a", encoding="utf-8") as file:
        for _ in range(len(bench.texts) // THREAD_EVERY):
            file.write(f"- **{formed}** {about()} {{kind: thread}} Why {bench.passage(10)}?\n")


def measure(bench: Bench) -> Iterator[tuple[str, str]]:
    def reflect() -> None:
        if not json.loads(bench.run(COMMAND, "reflect", "--json").stdout)["worklist"]:
            sys.exit("The worklist was empty, so its time would mean nothing.")

    add_beliefs_and_threads(bench)
    bench.recall()  # builds the index
    yield "first `reflect`, which writes 300 summaries", bench.multiple(reflect, 1)
    yield "later `reflect`, with its worklist", bench.multiple(reflect, RUNS)
    yield "`maintenance-report`", bench.multiple(lambda: bench.run(COMMAND, "maintenance-report"), RUNS)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.worklist", description=__doc__)
    parser.add_argument("--hadoop", type=Path, required=True, metavar="CSV", help="the bug reports")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 20_000], help="of the timed stores")
    given = parser.parse_args()
    compileall.compile_dir(Path(memory_skill.__file__).parent, quiet=1)  # as an installer does
    words = prose(given.hadoop)
    with tempfile.TemporaryDirectory() as scratch:
        columns = [dict(measure(Bench(Path(scratch, str(size)), words, size))) for size in given.sizes]
    head = ["Multiples of `python -c pass`", *(f"{size:,} entries" for size in given.sizes)]
    print_table([head, *([name, *(column[name] for column in columns)] for name in columns[0])])


if __name__ == "__main__":
    main()

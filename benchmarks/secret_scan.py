"""Measure the secret detector: what it finds, what it flags in public text, and what it costs.

    python benchmarks/secret_scan.py --hadoop hadoop_bugs.csv --locomo locomo10.json

With detect-secrets installed (`pip install detect-secrets`), every figure is given for it too. Its online
verification stays off, so nothing leaves the machine. docs/benchmarks.md says where the data is.
"""

import argparse
import compileall
import csv
import importlib.util
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import memory_skill
from memory_skill.gate.secrets import find, mask

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fake_secrets import ALNUM, fake_password, fake_secrets, noise

SEEDS = 20
RUNS = 40
PASSWORDS = 1000
VERIFICATION = "detect_secrets.filters.common.is_ignored_due_to_verification_policies"

PROSE = (
    "The auth token is refreshed every 15 minutes, so the cache key must not include it. Reset the password "
    "through the admin page: see docs/auth.md and https://example.org/keys. Set max_tokens=4096 in the "
    "task-runner, and read the API key from the environment. The secret is in the vault. "
) * 7
PROSE_WITH_CODE = PROSE + 'Use `API_TOKEN=$CI_TOKEN` and password = os.environ["DB_PASSWORD"].'
DOTENV = f"MODE=dev\nSMTP_PASSWORD={fake_password()}\nDB_URL=postgres://app:{fake_password(1)}@db/app\n"
HOSTILE = "password="

# What a hook has loaded before it masks anything.
PRELUDE = "import json, pathlib, re, sqlite3, time, typing\nstart = time.perf_counter()\n"
OURS = "from memory_skill.gate import dotenv, secrets\nsecrets.mask({!r})"
THEIRS = """
from detect_secrets.core.scan import scan_line
from detect_secrets.settings import default_settings
with default_settings() as settings:
    settings.disable_filters({!r})
    list(scan_line({!r}))
"""


def hadoop_texts(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [f"{row['Summary']}\n{row['Description']}" for row in csv.DictReader(file)]


def locomo_texts(path):
    conversations = [sample["conversation"] for sample in json.loads(path.read_bytes())]
    sessions = [part for talk in conversations for part in talk.values() if isinstance(part, list)]
    return [f"{turn['speaker']}: {turn['text']}" for session in sessions for turn in session]


def flagged_by_us(texts):
    return {number for number, text in enumerate(texts) if find(text)}


def flagged_by_detect_secrets(texts):
    """Each text is scanned as a Markdown file, with all plugins and the default filters."""
    from detect_secrets.core.scan import scan_file
    from detect_secrets.settings import default_settings

    flagged = set()
    with tempfile.TemporaryDirectory() as folder, default_settings() as settings:
        settings.disable_filters(VERIFICATION)
        path = Path(folder, "entry.md")
        for number, text in enumerate(texts):
            path.write_text(text, encoding="utf-8")
            if any(scan_file(str(path))):
                flagged.add(number)
    return flagged


def compare(title, texts, with_peer, show):
    ours = flagged_by_us(texts)
    theirs = flagged_by_detect_secrets(texts) if with_peer else set()
    peer = f", detect-secrets {len(theirs)}, only detect-secrets {len(theirs - ours)}" if with_peer else ""
    print(f"{title}: {len(texts)} texts, flagged by memory-skill {len(ours)}{peer}")
    for number in sorted(ours | theirs) if show else ():
        print(f"  {'ours' if number in ours else 'peer'} {number}: {mask(texts[number])!r}")


def report_passwords(with_peer):
    """Generated passwords have no mark, so these show how often the judgement by looks fails."""
    rng = random.Random(0)
    for template in ("DB_PASSWORD={}", "The password is {} for now."):
        for length in (12, 24):
            texts = [template.format(noise(rng, length, ALNUM + "!@#$%^&*-_")) for _ in range(PASSWORDS)]
            compare(template.format(f"<{length} characters>"), texts, with_peer, show=False)


def first_use(code):
    """The best time of `code` in a fresh process, imports included."""
    script = f"{PRELUDE}{code}\nprint(time.perf_counter() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(RUNS))


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def report_cost(with_peer):
    # An installed package has its bytecode, and a checkout may not.
    compileall.compile_dir(Path(memory_skill.__file__).parent, quiet=1)
    bare = min(seconds(subprocess.run, [sys.executable, "-c", "pass"]) for _ in range(RUNS))
    cases = {"2 KB of prose": OURS.format(PROSE), "2 KB with code": OURS.format(PROSE_WITH_CODE)}
    if with_peer:
        cases["2 KB of prose, detect-secrets"] = THEIRS.format(VERIFICATION, PROSE)
    for title, code in cases.items():
        cost = first_use(code)
        print(f"import and scan {title}: {cost * 1000:.1f} ms, {cost / bare:.2f} x `python -c pass`")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ".env").write_text(DOTENV, encoding="utf-8")
        cost = first_use(f"{OURS.format(PROSE)}\ndotenv.secret_values(pathlib.Path({folder!r}))")
        print(f"the same prose, and read a .env file: {cost * 1000:.1f} ms, {cost / bare:.2f} x")
    for title, unit in (("prose", PROSE), ("hostile text", HOSTILE)):
        small, large = (seconds(mask, unit * (size // len(unit))) for size in (500_000, 4_000_000))
        print(f"4 MB of {title}: {large:.2f} s, {large / small:.1f} x the time of an eighth of it")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--hadoop", type=Path, help="bug reports, with Summary and Description columns")
    parser.add_argument("--locomo", type=Path, help="LoCoMo conversations")
    parser.add_argument("--show", action="store_true", help="print each flagged public text, masked")
    options = parser.parse_args()
    with_peer = importlib.util.find_spec("detect_secrets") is not None
    fakes = [sentence for seed in range(SEEDS) for sentence in fake_secrets(seed).values()]
    compare("fake secrets", fakes, with_peer, show=False)
    report_passwords(with_peer)
    if options.hadoop:
        compare("Hadoop", hadoop_texts(options.hadoop), with_peer, options.show)
    if options.locomo:
        compare("LoCoMo", locomo_texts(options.locomo), with_peer, options.show)
    report_cost(with_peer)


if __name__ == "__main__":
    main()

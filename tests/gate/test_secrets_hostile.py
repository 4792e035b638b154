"""No text crashes the detector, slows it down, or leaves a secret behind after masking."""

import subprocess
import sys

import pytest
from fake_secrets import fake_password, fake_values
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_skill.gate.secrets import find, mask

split = str.split

PIECES = [
    *fake_values().values(),
    *split("password PASSWORD token key secret auth api_ Bearer Authorization curl -u mysql -p sk- eyJ"),
    *split("= : :// @ / \\ \\n \" ' ` < > </ [ ] ( ) & ; , . - İ \0 \ud800"),
    *[" ", " ", "\n", " is ", " for ", "[redacted: password]", "[redacted: ", fake_password()],
    *[f"-----{edge} PRIVATE KEY-----" for edge in ("BEGIN", "END")],
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join)

# Each is repeated to fill the text, so that a pattern that rescans from every repeat meets the cap.
REPEATS = [
    *split('a A1 key token= password= password=" password=\\" password=( key:key PASSWORD=$ token=a1, pass_'),
    *split(
        "eyJ- eyJaaaaaaaaaa. eyJaaaaaaaaaa_ sk- SG.- AKIA -us1 :AA .G Q~ :// ://a: ://a:b/@ <key> :a@tcp("
    ),
    *["key for ", "password is ", "curl -u ", "curl : ", "mysql - -p ", "bearer .", "login: a", "key ", " "],
    *["-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----\n", "PRIVATE KEY BEGIN ", "MIIabcIBAAK "],
    *['A="\n', "A='\\\n", "\n", "#", "PASSWORD=x\n", "AKIA" + "B7" * 8 + "sk_live_"],
]
OPENINGS = ["", "PASSWORD=", 'password: "', "-----BEGIN PRIVATE KEY-----\n", "bearer "]
LENGTH = 160_000
# For each input. The slowest needs about a tenth of this.
CPU_SECONDS = 5

SCAN = f"""
import pathlib, signal
from memory_skill.gate.dotenv import secret_values
from memory_skill.gate.secrets import mask

for repeat in {REPEATS!r}:
    print(repr(repeat), flush=True)
    signal.setitimer(signal.ITIMER_PROF, {CPU_SECONDS})
    run = repeat * ({LENGTH} // len(repeat))
    mask(run)
    mask("\\n".join(opening + run[:16_000] for opening in {OPENINGS!r}))
    pathlib.Path(".env").write_text(run)
    secret_values(pathlib.Path())
"""


@settings(max_examples=300, deadline=None, database=None)
@given(texts, st.sets(st.sampled_from(PIECES), max_size=2))
def test_masked_text_is_clean_and_stays_as_it_is(text, known):
    findings = find(text, known)
    edges = [edge for finding in findings for edge in finding[1:]]
    assert edges == sorted(edges)
    assert all(0 <= start < end <= len(text) for _, start, end in findings)
    masked = mask(text, known)
    assert (masked == text) == (not findings)
    assert find(masked, known) == []


def test_tokens_glued_so_that_each_uncovers_the_next_are_masked_whole():
    token = fake_values()["Twilio key"]
    assert mask(token * 2) == "[redacted: Twilio key]" * 2
    assert mask(token * 1000) == "[redacted: Twilio key]"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a CPU limit")
def test_hostile_text_is_scanned_within_a_cpu_cap():
    scan = subprocess.run([sys.executable, "-c", SCAN], capture_output=True, text=True)
    assert scan.returncode == 0, f"stopped at {scan.stdout.splitlines()[-1:]}: {scan.stderr}"


def test_ordinary_prose_compiles_few_patterns_and_imports_nothing_heavy():
    script = """
import pathlib, re, sys, typing
compiled, compile = [], re._compiler.compile
re._compiler.compile = lambda pattern, flags: compiled.append(pattern) or compile(pattern, flags)
from memory_skill.gate import dotenv, secrets
secrets.mask("The auth token is refreshed hourly. The key to the task-runner password is in a vault.")
print(len(compiled), *sorted({"dataclasses", "hashlib", "subprocess", "tempfile"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "1"

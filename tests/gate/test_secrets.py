import base64
import random

import pytest
from fake_secrets import ALNUM, BASE64, HEX, URLSAFE, fake_cases, fake_private_key, fake_values, noise

from memory_skill.gate.secrets import DOTENV_KIND, KINDS, Finding, find, mask

TOKEN = fake_values()["GitHub token"]
DOTENV_MARK = "[redacted: value from a .env file]"


@pytest.mark.parametrize("kind", sorted(KINDS - {DOTENV_KIND}))
def test_every_kind_is_found_named_and_masked_exactly(kind):
    for seed in range(10):
        sentence, value = fake_cases(seed)[kind]
        start = sentence.index(value)
        assert find(sentence) == [Finding(kind, start, start + len(value))]
        assert mask(sentence) == sentence.replace(value, f"[redacted: {kind}]")


@pytest.mark.parametrize(
    "prefix",
    ["gho_", "ghu_", "ghs_", "ghr_", "github_pat_11", "gldt-", "glrt-", "xoxp-1-", "rk_live_", "hvb."],
)
def test_a_vendors_other_prefixes_are_found(prefix):
    token = prefix + noise(random.Random(0), 40)
    assert [(start, end) for _, start, end in find(token)] == [(0, len(token))]


@pytest.mark.parametrize(
    "frame", ["`{}`", "({})", '"a\\n{}"', "?q=a%3D{}&b", "令牌是{}。", "**{}**", "x_{}", "a\r\n{}\r\n"]
)
def test_a_token_is_found_whatever_touches_it(frame):
    assert mask(frame.format(TOKEN)) == frame.format("[redacted: GitHub token]")


def test_a_token_in_an_assignment_is_one_finding_named_for_its_vendor():
    assert mask(f"GH_TOKEN={TOKEN} gh pr list") == "GH_TOKEN=[redacted: GitHub token] gh pr list"


def test_a_mark_cannot_shelter_a_secret():
    assert TOKEN not in mask(f"[redacted: {TOKEN}]")


def test_findings_come_in_order_and_all_are_masked():
    cases = fake_cases()
    text = "\n".join(sentence for sentence, _ in cases.values())
    assert [finding.kind for finding in find(text)] == list(cases)
    assert not [kind for kind, (_, value) in cases.items() if value in mask(text)]


@pytest.mark.parametrize("alphabet", [ALNUM, HEX, BASE64, URLSAFE, ALNUM.lower(), ALNUM.upper()])
def test_generated_keys_with_no_vendor_mark_are_all_found(alphabet):
    rng = random.Random(0)
    keys = [noise(rng, 32, alphabet) for _ in range(300)]
    assert [key for key in keys if mask(f"api_key: {key}") != "api_key: [redacted: API key]"] == []


@pytest.mark.parametrize("alphabet", [ALNUM, BASE64, URLSAFE])
def test_nearly_all_short_generated_passwords_are_found_in_a_sentence(alphabet):
    rng = random.Random(0)
    assert sum(bool(find(f"the password is {noise(rng, 16, alphabet)} now")) for _ in range(500)) >= 485


def test_known_values_are_masked_wherever_they_stand():
    assert mask("a plum(tree b, xplum(treex", {"plum(tree"}) == f"a {DOTENV_MARK} b, x{DOTENV_MARK}x"


def test_known_values_that_overlap_are_masked_together():
    assert mask("a plumtreehouse b", {"plumtree", "treehouse", ""}) == f"a {DOTENV_MARK} b"


def test_a_known_value_that_is_a_word_of_the_mark_is_masked_once():
    assert mask("it is redacted", {"redacted"}) == f"it is {DOTENV_MARK}"


@pytest.mark.parametrize(
    "label",
    [
        "PRIVATE KEY",
        "EC PRIVATE KEY",
        "OPENSSH PRIVATE KEY",
        "ENCRYPTED PRIVATE KEY",
        "PGP PRIVATE KEY BLOCK",
    ],
)
@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\\n", " ", "\n    ", "\n> ", '\\n" +\n"', ""])
def test_a_private_key_is_masked_whole_however_its_lines_are_joined(label, line_break):
    key = fake_private_key(label=label).replace("\n", line_break)
    assert mask(f"Before. {key} After.") == "Before. [redacted: private key] After."


@pytest.mark.parametrize("lines", [slice(0, 2), slice(0, -1), slice(3, None)])
def test_a_private_key_that_is_cut_short_is_masked(lines):
    part = "\n".join(fake_private_key().splitlines()[lines])
    assert mask(f"Before:\n{part}\n\nThat is all.") == "Before:\n[redacted: private key]\n\nThat is all."


def test_an_encrypted_key_is_masked_with_its_headers():
    first, *rest = fake_private_key().splitlines()
    key = "\n".join([first, "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,00", "", *rest[:2]])
    assert mask(key) == "[redacted: private key]"


@pytest.mark.parametrize("label", ["PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY", "OPENSSH PRIVATE KEY"])
def test_a_key_file_in_base64_is_masked(label):
    assert (
        mask(base64.b64encode(fake_private_key(label=label).encode()).decode()) == "[redacted: private key]"
    )


@pytest.mark.parametrize(
    "opening",
    [
        b"openssh-key-v1\0",
        bytes.fromhex("308204a40201000282010100"),
        bytes.fromhex("308204be020100300d06092a864886f70d0101010500"),
        bytes.fromhex("308187020100301306072a8648ce3d0201"),
        bytes.fromhex("302e020100300506032b657004220420"),
    ],
)
def test_key_material_is_known_without_its_first_line(opening):
    assert (
        mask(base64.b64encode(opening + random.Random(0).randbytes(64)).decode()) == "[redacted: private key]"
    )


def test_the_private_lines_of_a_putty_key_are_masked():
    body = "\n".join(fake_private_key().splitlines()[1:4])
    assert mask(f"Private-Lines: 3\n{body}\nPrivate-MAC: 0") == "[redacted: private key]\nPrivate-MAC: 0"


@pytest.mark.parametrize("label", ["PUBLIC KEY", "CERTIFICATE"])
def test_public_keys_and_certificates_pass(label):
    assert find(fake_private_key(label=label)) == []

import pytest
from fake_secrets import fake_cases

from memory_skill.gate.secrets import DOTENV_KIND, KINDS, Finding, find, mask


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {DOTENV_KIND}))
def test_every_kind_is_found_named_and_masked_exactly(kind):
    for seed in range(10):
        sentence, value = fake_cases(seed)[kind]
        start = sentence.index(value)
        assert find(sentence) == [Finding(kind, start, start + len(value))]
        assert mask(sentence) == sentence.replace(value, f"[redacted: {kind}]")

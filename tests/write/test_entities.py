"""The entities that an untagged entry gets."""

import pytest


def entities(memory, text):
    return memory.remember(text).entry.entities


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Postgres needs a vacuum after a bulk load.", ("postgres",)),
        ("we went from REDIS to Kafka, behind nginx", ("redis", "kafka", "nginx")),
        ("Go to the docs. It is written in Go.", ("go",)),
        ("Run `make lint` before you make a release.", ("make",)),
        ("Go ahead and make it so.", ()),
        ("The billing service retries twice, and so does the whole service.", ("billing",)),
        ("Der Server startet nicht ohne Docker.", ("docker",)),
        ("重启postgres以后就好了", ("postgres",)),
        ("Met Alice about DW-123. NEVER push to `main`, and `await` it.", ()),
    ],
)
def test_in_an_empty_store(memory, text, names):
    assert entities(memory, text) == names


def test_a_name_that_no_list_has_counts_once_it_recurs_in_any_case(memory):
    assert entities(memory, "Zorvane drops idle connections.") == ()
    assert entities(memory, "Restart zorvane after an upgrade.") == ("zorvane",)
    assert entities(memory, "The logs of ZORVANE are in UTC.") == ("zorvane",)


def test_ids_hashes_and_the_plain_words_of_other_languages_never_recur(memory):
    texts = ("Fixed in a1b2c3d for ABC-12.", "Broken by a1b2c3d, see ABC-13.")
    texts += ("Die Anmeldung dauert zu lange.", "Nach der Anmeldung dauert alles lange.")
    assert [entities(memory, text) for text in texts] == [()] * 4


def test_a_plain_noun_counts_when_entries_keep_opening_with_it(memory):
    endings = ("slides up", "hides the keys", "has round corners", "cannot scroll")
    assert [entities(memory, f"The drawer {ending}.") for ending in endings] == [(), (), (), ("drawer",)]
    assert [entities(memory, f"The problem {ending}.") for ending in endings] == [()] * 4


def test_the_stray_entities_of_an_older_store_do_not_spread(memory):
    memory.remember("An import's note.", entities=["Met", "DW-", "main", "checkout"])
    assert entities(memory, "We met on main about the checkout.") == ("checkout",)

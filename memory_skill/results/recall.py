"""The results of recall."""

from memory_skill.model import Hit
from memory_skill.search import backends


class Results(list[Hit]):
    """The hits, best first, and the name of the backend that found them."""

    backend = backends.LEXICAL
    fallback: str | None = None  # why the semantic backend was not used, when it was wanted
    left_out = 0  # hits that did not fit the budget

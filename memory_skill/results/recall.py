"""The results of recall."""

from memory_skill.model import Hit


class Results(list[Hit]):
    """The hits, best first, and the name of the backend that found them."""

    backend = "lexical"
    fallback: str | None = None  # why the semantic backend was not used, when it was wanted
    left_out = 0  # hits that did not fit the budget

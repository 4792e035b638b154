"""The results of recall."""

from memory_skill.model import Hit
from memory_skill.results.chat_hits import ChatHit


class Results(list[Hit]):
    """The hits, best first, and the name of the backend that found them."""

    backend = "lexical"
    fallback: str | None = None  # why the semantic backend was not used, when it was wanted
    left_out = 0  # hits that did not fit the budget
    chats: list[ChatHit] | None = None  # passages of past chats, if they were asked for

"""Chats in which something was decided, prompts about them, and a look at all that we store."""

from support import snapshot

ROUNDING = (
    "Invoice totals are off by a cent for some customers. Can you look at the rounding?",
    "The totals round half up on each line. I can round the invoice total once instead.",
    "No, finance reconciles line by line. Round each line, half to even.",
    "Settled: each invoice line is rounded half to even, and the total is the sum of the rounded lines.",
)
AMENDMENT = (
    "Finance changed their mind about half to even: the ledger cannot reconcile it.",
    "Then each line is truncated to the cent from here, and the total stays the sum of the lines.",
)
ABOUT_ROUNDING = "Some invoice totals are a cent off again, fix the rounding"
OTHERS = (
    ("The login page flickers in Safari.", "A font loads late. I preloaded it in the page's head."),
    ("Add a healthcheck to the worker image.", "The image now polls the queue's port every minute."),
    ("Why does the nightly backup take so long?", "It compresses twice. I removed the second pass."),
)


def stored(home):
    """Every byte in our cache, state and temp folders."""
    folders = (home / ".cache", home / ".local/state", home.parent / "tmp")
    return b"".join(data for folder in folders for data in snapshot(folder).values())


def indexes(home):
    return list(home.glob(".cache/memory-skill/chats-*/*"))


def found(memory, query=ABOUT_ROUNDING, **options):
    """The ids of the chats that a search finds."""
    return [hit.id for hit in memory.recall(query, chats=True, **options).chats]

"""The sizes past which we refuse, quickly and with nothing written."""

from memory_skill.errors import LimitError

ENTRY_CHARACTERS = 16_000
FILE_BYTES = 64 * 1024 * 1024
PLAN_CHANGES = 10_000
CONTEXT_BYTES = 9_000  # what a hook may inject: the strictest host cuts at about 10,000


def check_entry_size(characters: int, part: str = "text") -> None:
    if characters > ENTRY_CHARACTERS:
        raise LimitError(
            f"An entry's {part} may have {ENTRY_CHARACTERS:,} characters at most, and this has more. "
            "Split it into several entries."
        )


def check_file_size(size: int, name: object) -> None:
    if size > FILE_BYTES:
        raise LimitError(
            f"{name} would be past the limit of 64 MiB for one file. "
            "Move some of its entries to a file outside the memory folder."
        )


def check_plan_size(changes: int) -> None:
    if changes > PLAN_CHANGES:
        raise LimitError(f"A plan may have {PLAN_CHANGES:,} changes at most. Split it into several plans.")

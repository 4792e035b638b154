"""Reading a command line that has no slip in it, without typer, whose import takes longer than a recall.

Whatever is not read here goes to typer: help, completion, every mistake, and the rarer spellings.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import FunctionType, NoneType
from typing import Any, Literal, get_args, get_origin

from memory_skill.cli import commands


def read(arguments: list[str]) -> Callable[[], object] | None:
    """Return the command with the values that typer would give it, or None if that is not plain to see."""
    command = commands.find(arguments[0]) if arguments else None
    if not isinstance(command, FunctionType):
        return None
    hints = {name: hint for name, hint in command.__annotations__.items() if name != "return"}
    try:
        values = {
            name: _value(hints[name].__origin__, words)
            for name, words in _words_by_name(hints, iter(arguments[1:])).items()
        }
    except (LookupError, ValueError, StopIteration):
        return None
    required = list(hints)[: len(hints) - len(command.__defaults__ or ())]
    return partial(command, **values) if values.keys() >= set(required) else None


def _words_by_name(hints: dict[str, Any], words: Iterator[str]) -> dict[str, list[str]]:
    """Return the words that the line gives to each parameter. Raises if one has no place."""
    options = {option: name for name, hint in hints.items() for option in hint.__metadata__[0].options}
    found: dict[str, list[str]] = {}
    loose: list[str] = []
    for word in words:
        if word == "--":
            loose += words
        elif word == "-" or not word.startswith("-"):
            loose.append(word)
        else:
            is_flag = hints[name := options[word]].__origin__ is bool
            found.setdefault(name, []).append(word if is_flag else next(words))
    places = [name for name in hints if name not in options.values()]
    for at, word in enumerate(loose):  # the last argument takes all that are left, if it is a list
        found.setdefault(places[min(at, len(places) - 1)], []).append(word)
    return found


def _value(kind: Any, words: list[str]) -> object:
    """Return the words as a value of this type. Raises `ValueError` unless they plainly are one."""
    if NoneType in get_args(kind):
        kind = get_args(kind)[0]
    if kind == list[str]:
        return words
    (word,) = words
    if kind is bool:
        return True
    if kind in (int, str) or (kind is Path and os.access(word, os.R_OK)):
        return kind(word)
    if get_origin(kind) is Literal and word in get_args(kind):
        return word
    raise ValueError(word)

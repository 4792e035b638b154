"""When a memory was written: by its text, its file's name, its last commit, or the file's time."""

import os
import re
import time
from functools import cached_property
from pathlib import Path

from memory_skill.importers.values import day
from memory_skill.store import git

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}年\d\d?月\d\d?日|\d\d?[-/.]\d\d?[-/.]\d{4}"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}|\d\d?(?:st|nd|rd|th)? {_MONTH},? \d{{4}}"
)
_TIME = r"(?:(?:T|,? )\d\d?:\d\d[\d:.]*(?: ?(?:[AP]M|Z|UTC|[+-]\d[\d:]+))?)?"
_ANYWHERE = re.compile(rf"(?<![\d.])({_DATE})(?!\d){_TIME}", re.IGNORECASE)
_LEADING = re.compile(rf"""[*_\[("\\]*({_DATE})(?!\d){_TIME}[*_\])"\\]*[\s:：|–—-]*""", re.IGNORECASE)
_TRAILING = re.compile(rf"(?i)(?:{_DATE}){_TIME}[)\]]?$")
_NOTED = re.compile(rf"(?i)^on ({_DATE})|[(\[](?:added |learned |logged )?({_DATE})[)\]]")
_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_./]?(\d\d)[-_./]?(\d\d)(?!\d)")
_UPDATED = re.compile(r"(?im)^[^\w\n]{0,8}_*(?:last (?:updated|modified)|updated|date)[*_]*[:：](.{0,60})$")


def leading_date(text: str) -> tuple[str | None, str]:
    """Split a text into the date that opens it, if one does, and the rest."""
    if (match := _LEADING.match(text)) and (date := day(match[1])):
        return date, text[match.end() :]
    return None, text


def own_date(text: str) -> str | None:
    """Return the date that opens a text, or that its first line gives as "On ..." or in brackets."""
    noted = _NOTED.search(text.partition("\n")[0])
    return leading_date(text)[0] or (noted and day(noted[1] or noted[2]))


def date_in(text: str) -> str | None:
    """Return the first date in a heading or a field's value."""
    return next(filter(None, map(day, _ANYWHERE.findall(text))), None)


def without_date(heading: str) -> str:
    """Return a heading without the date that opens or ends it."""
    rest = leading_date(heading)[1]
    last = _TRAILING.search(rest)
    return (rest[: last.start()].rstrip(" ([,–—-") if last else rest).strip()


def date_in_name(path: Path) -> str | None:
    """Return the date in a name such as `2026-03-14-outage.md`, or in a path such as `2026/03/14.md`."""
    name = "/".join([*path.parts[-3:-1], path.stem]) if path.stem.isdigit() else path.stem
    match = _IN_NAME.search(path.stem) or _IN_NAME.fullmatch(name)
    return day("-".join(match.groups())) if match else None


def stated_date(outside_records: str) -> str | None:
    """Return the date of a line such as "Last updated: ...", which dates a whole file."""
    return next(filter(None, map(date_in, _UPDATED.findall(outside_records))), None)


class FileDates:
    """Dates the files of one source. Git is asked once for them all, and only if a date is missing."""

    def __init__(self, source: Path) -> None:
        self._source = Path(os.path.realpath(source))

    def of(self, path: Path) -> str:
        """Return the day in the file's name, else that of its last commit, else that of its last change."""
        return (
            date_in_name(path)
            or self._committed.get(Path(os.path.realpath(path)))
            or time.strftime("%Y-%m-%d", time.localtime(path.stat().st_mtime))
        )

    @cached_property
    def _committed(self) -> dict[Path, str]:
        """The day of each file's last commit. A file that has been edited since is left out."""
        if not (repository := git.Repository.around(self._source)):
            return {}
        within = f":(literal){self._source.relative_to(repository.root).as_posix()}"
        dates: dict[str, str] = {}
        log = repository.ask("log", "-z", "--name-only", "--no-renames", "--format=%x01%as", "--", within)
        for commit in log.split("\x01")[1:]:
            date, *names = commit.replace("\0\n", "\0", 1).split("\0")
            for name in filter(None, names):
                dates.setdefault(name, date)
        edited = repository.ask("diff", "-z", "--name-only", "HEAD", "--", within) if dates else ""
        return {repository.root / name: dates[name] for name in dates.keys() - set(edited.split("\0"))}

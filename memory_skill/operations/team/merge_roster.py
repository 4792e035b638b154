"""Merging two versions of a file of the roster. Where the sides disagree, nobody gains a right."""

from memory_skill.markdown.cleanup import split_lines
from memory_skill.markdown.edit import line_ending
from memory_skill.results.team import Member
from memory_skill.write.roster import read_member


def merge_members(base: str, ours: str, theirs: str) -> str:
    """Return the prose of both sides and one line for each member. One whom either side removed is gone."""
    old, one, other = map(_members, (base, ours, theirs))
    lines = [
        line for text in (ours, theirs) for line in split_lines(text) if line.strip() and not _read(line)
    ]
    for name, member in (one | other).items():
        if name in one and name in other:
            lines.append(f"- {_merged(old.get(name), one[name], other[name]).line()}")
        elif name not in old:
            lines.append(f"- {member.line()}")
    return "".join(line + line_ending(ours) for line in dict.fromkeys(lines))


def _merged(was: Member | None, one: Member, other: Member) -> Member:
    if was is None:
        return one._replace(email=one.email or other.email, admin=one.admin and other.admin)
    return one._replace(
        email=other.email if one.email == was.email else one.email,
        admin=other.admin if one.admin == was.admin else one.admin,
    )


def _members(text: str) -> dict[str, Member]:
    return {member.name.casefold(): member for member in map(_read, split_lines(text)) if member}


def _read(line: str) -> Member | None:
    return read_member(" ".join(line.split()))

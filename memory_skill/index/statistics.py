"""What several stores hold of a query's terms, taken together so that their scores compare."""

from collections import Counter
from collections.abc import Iterable, Sequence

from memory_skill.index import inflections, terms
from memory_skill.index.view import View
from memory_skill.model import PROJECT


class Statistics:
    """Counts over a view's stores. With `here`, what other projects wrote has no part in them."""

    def __init__(self, view: View, *, here: bool) -> None:
        self.lines = self.length = 0
        self.has_other_projects = False
        self._dbs = [index.db for index in view.stocked]
        self._projects: list[list[str] | None] = []
        for index in view.stocked:
            totals = terms.totals(index.db)
            own = [
                project
                for project in totals
                if index.store.scope == PROJECT or not project or view.learned_here(project.split(","))
            ]
            self.has_other_projects |= len(own) < len(totals)
            self._projects.append(own if here else None)
            self.lines += sum(totals[project][0] for project in (own if here else totals))
            self.length += sum(totals[project][1] for project in (own if here else totals))

    def languages(self, text: str) -> list[str]:
        """Return the codes of the stores' languages, other than English, that a text could be in."""
        used = {language for db in self._dbs for language in inflections.languages(db)}
        return sorted(used - inflections.OTHER_SCRIPTS if text.isascii() else used)

    def frequencies(self, forms: Sequence[str]) -> dict[str, int]:
        """Return how many lines hold each form. For one of several terms, its rarest's count stands in."""
        held: Counter[str] = Counter()
        wanted = set(" ".join(forms).split())
        for db, projects in zip(self._dbs, self._projects, strict=True):
            held.update(terms.frequencies(db, wanted, projects))
        phrases = {form: min(held[term] for term in form.split()) for form in forms if " " in form}
        return {form: count for form, count in {**held, **phrases}.items() if count}

    def entity_starts(self, wanted: Iterable[str]) -> set[str]:
        """Return those of the terms with which some entity's name may begin."""
        return {term for db in self._dbs for term in terms.entity_starts(db, wanted)}

    def completions(self, beginnings: Sequence[str], extra: int) -> list[tuple[str, str]]:
        """Return pairs of a beginning and a term that continues it by at most `extra` letters."""
        return sorted({pair for db in self._dbs for pair in terms.completions(db, beginnings, extra)})

    def containing(self, parts: Sequence[str]) -> list[str]:
        """Return the terms that hold any of these parts."""
        return sorted({term for db in self._dbs for term in terms.containing(db, parts)}) if parts else []

    def inflections(self, language: str, roots: Sequence[str]) -> list[tuple[str, str]]:
        """Return pairs of one of these stems and a term that has it in this language."""
        return sorted({pair for db in self._dbs for pair in inflections.forms(db, language, roots)})

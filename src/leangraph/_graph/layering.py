"""The layers that a graph reads, and moves between the repository's and the personal one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs

from leangraph._graph import checks
from leangraph._graph.base import Base
from leangraph._graph.draft import Draft
from leangraph._graph.lookup import need_fact
from leangraph._model import ANY_STATE, NOTES_PREFIX, Edit, Fact, Relation, entities_of, is_notes
from leangraph._stores.team.names import PERSONAL, REPOSITORY, has_team
from leangraph._text.display import counted, quoted
from leangraph.errors import InputError
from leangraph.protocols import Where
from leangraph.results import Outcome

if TYPE_CHECKING:
    from leangraph._stores.team.manifest import Problem


class Layering(Base):
    @property
    def layers(self) -> tuple[str, ...]:
        own = (REPOSITORY, PERSONAL) if has_team(self._store) else (PERSONAL,)
        names = (*own, *(self._layered.layers if self._layered else ()))
        return names if len(names) > 1 else ()

    def move(self, *fact_ids: str, to: str) -> Outcome:
        if not has_team(self._store) or not self._store.scopes:
            raise InputError("There is no repository's memory here. `leangraph init` makes one.")
        if to not in (REPOSITORY, PERSONAL):
            raise InputError(
                f'to must be "{REPOSITORY}" or "{PERSONAL}", not {quoted(str(to), 40)}.'
            )
        scopes, layer = self._store.scopes, REPOSITORY if to == REPOSITORY else None
        with self._writing(f"move to {to}") as draft:
            ids = dict.fromkeys(checks.string(fact_id, "A fact's id") for fact_id in fact_ids)
            facts = [fact for i in ids if (fact := need_fact(draft, i)).layer != layer]
            if layer:
                for fact in facts:
                    checks.no_credential(fact, self._limits)
                facts = _share(draft, sorted(facts, key=lambda fact: fact.position), scopes)
            else:
                # The sign of its position says which store a record is in.
                moved = [attrs.evolve(f, layer=None, position=-f.position) for f in facts]
                draft.apply(list(map(Edit, facts, moved)))
                facts = moved
            place = "the repository's" if layer else "your personal"
            text = f"Moved {counted(len(facts), 'fact')} to {place} memory."
            if facts and not layer:
                text += " What was committed stays in git's history."
            return draft.outcome(text, facts)

    def conflicts(self) -> tuple[tuple[Fact, ...], ...]:
        groups = [problem.facts for problem in self._file_problems() if problem.facts]
        with self._reading_all() as reader:
            found = (tuple(reader.scan(Where(Fact, keys=ids, states=ANY_STATE))) for ids in groups)
            return tuple(filter(None, found))

    def _file_problems(self) -> "Sequence[Problem]":
        """What a person must settle in the files of a team's store."""
        self._check_open()
        store = self._store.team if has_team(self._store) else self._store
        return store.file_problems() if hasattr(store, "file_problems") else ()


def _share(draft: Draft, facts: Sequence[Fact], scopes: Sequence[str]) -> list[Fact]:
    """Move facts to the repository, with the project's relations between their entities."""
    shared = []
    for fact in facts:
        entity = NOTES_PREFIX + scopes[0] if is_notes(fact.entity) else fact.entity
        same = Where(Fact, entities=(entity,), texts=(fact.text,))
        twin = next((other for other in draft.scan(same) if other.layer), None)
        if twin and fact.state == "current":
            shared.append(draft.fold(twin, fact))
            continue
        place = {"entity": entity, "scope": scopes[0], "position": draft.last_position + 1}
        shared.append(attrs.evolve(fact, layer=REPOSITORY, **place))  # type: ignore[arg-type]
        draft.apply([Edit(fact, shared[-1])])
    names = {fact.entity for fact in facts}
    for relation in list(draft.scan(Where(Relation, entities=names))):
        is_the_projects = relation.position < 0 and set(relation.scopes) & set(scopes)
        if is_the_projects and names.issuperset(entities_of(relation)):
            draft.apply([Edit(relation, attrs.evolve(relation, position=draft.last_position + 1))])
    return shared

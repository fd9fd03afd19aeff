"""The Graph: everything that a caller can ask of a memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import date, datetime, timedelta
from typing import Any, Protocol, Self

from leangraph._limits import Limits
from leangraph._model import Entity, Fact, Link, Record, Revision, Source
from leangraph.results import (
    Checked,
    Cluster,
    Correction,
    EntityHit,
    Finding,
    Found,
    History,
    Hit,
    Listing,
    Loaded,
    MergeConflict,
    Moved,
    Opened,
    Outcome,
    Purged,
    Remembered,
    Report,
    Stats,
    Step,
)


class Graph(Protocol):
    """A memory. Safe to share between threads.

    Each write is one durable Change, or raises a `LeangraphError` and changes nothing. Writers
    take turns, across processes too; reads never wait for them. Wherever there is a `scope` to
    read, it includes `global`, and `None` reads all scopes. `max_tokens` bounds `str(answer)`.

    Any method raises `InputError` for a malformed argument, and `StoreError` if the store cannot be
    read or written. Each method lists its other errors.
    """

    @property
    def location(self) -> str:
        """Where the data is. It never holds a password."""

    @property
    def limits(self) -> Limits:
        """The limits that apply to this Graph's writes."""

    @property
    def session(self) -> str:
        """The session that this Graph's Changes are recorded under."""

    @property
    def scope(self) -> str:
        """The scope that this Graph's new facts and relations get, unless a write names one."""

    @property
    def shares(self) -> bool:
        """Whether this Graph's writes go to the repository's memory."""

    @property
    def revision(self) -> int:
        """The number of the last Change by anyone, or 0."""

    def count_tokens(self, text: str) -> int:
        """Count a text's tokens as `max_tokens` does: by the graph's own counter, or the estimate.

        Args:
            text: Any text.
        """

    def version(self) -> str:
        """An opaque value that differs whenever the content does. Cheap enough to poll."""

    def warnings(self) -> tuple[str, ...]:
        """What the user should know now, such as damaged lines. Each is also logged, once."""

    def using(
        self,
        *,
        agent: str | None = None,
        session: str | None = None,
        limits: Limits | None = None,
        scope: str | Sequence[str] | None = None,
        share: bool | None = None,
    ) -> "Graph":
        """Get a view of the same memory for one project, or under another name or other limits.

        Args:
            agent: Who the history says made the view's Changes.
            session: The session of those Changes, which `undo_session` takes.
            limits: The limits for the view's writes.
            scope: The project. The view's writes go to this scope, and its reads see this scope
                and `global`. Of several scopes, all are read and the first is written to. The
                view can neither get, change nor undo another scope's facts.
            share: Whether the view writes to the repository's memory, which `leangraph.open` takes
                as `team`. By default, new records are personal, and a change goes to the store
                that holds the record. With `False`, no write touches the repository.

        Raises:
            InputError: `share` is true, and there is no repository's memory to write to.
        """

    def transaction(self) -> AbstractContextManager["Graph"]:
        """Get a Graph whose writes commit as one Change when the block ends, or not at all.

        It holds the write lock, so keep it short. A call that fails inside it changes nothing.
        All its writes must go to one store.

        Raises:
            InputError: This thread already has a transaction open, or the view is read-only.
            ConflictError: A call inside it was interrupted halfway, so nothing was committed.
        """

    def close(self) -> None:
        """Release the store's files and connections. Closing a view leaves its graph open."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *exc_info: object) -> None: ...

    # Facts

    def remember(
        self,
        text: str,
        *,
        entity: str | None = None,
        kind: str = "fact",
        tags: Iterable[str] = (),
        scope: str | None = None,
        importance: int = 3,
        pinned: bool = False,
        source: Source | str | None = None,
        occurred_at: datetime | date | str | None = None,
        replaces: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        cites: Iterable[str] = (),
        key: str | None = None,
        expires_at: datetime | date | timedelta | str | None = None,
        when: str | None = None,
        before: Iterable[str] = (),
    ) -> Remembered:
        """Store a fact. If its entity has the same text in the same scope, the two are merged.

        Args:
            text: One statement.
            entity: What the fact is about. The entity is created if need be. Without one, the fact
                is a note, or goes beside the fact that it replaces.
            kind: Such as `preference`, `decision`, `task`, `snippet` or a kind of your own.
            tags: Labels to filter and search by.
            scope: Such as `project:shop`. The default is the view's scope, or else `global`.
            importance: From 1 to 5. More important facts rank higher.
            pinned: Whether the fact ranks higher and is never archived by the count cap.
            source: Where the fact came from. Plain text becomes `Source.ref`.
            occurred_at: When the thing happened.
            replaces: The id of an older fact that this one supersedes, in the same store.
                A project's view replaces a global fact only if `scope` is given.
            metadata: Your own JSON data.
            cites: The code that the fact is about, as "path" or "path:line" under the graph's
                `root`. A path in the text is cited too.
            key: What the fact gives the value of, such as "city". It supersedes the fact that has
                this key on the same entity and scope.
            expires_at: When the fact stops being true: a time, the end of a day, or a duration
                such as "7d". From then on it is in no answer, and stays in the history.
            when: A few words that name the tasks in which the fact will matter, such as "adding
                a dependency". Searches match them, and lean answers leave them out.
            before: Patterns of the actions that the fact should be read before: a command such
                as "git push --force", or a path such as "edit:api/gen/**".

        Returns:
            The fact, whether it is new, and in `similar` the facts that it may outdate.

        Raises:
            InputError: A value is malformed, is past a limit, or holds a credential.
            NotFoundError: No fact has the id in `replaces`.
        """

    def add_facts(self, entity: str, texts: Iterable[str]) -> Outcome:
        """Add plain facts to an entity that exists, skipping those that it has.

        Args:
            entity: The entity's exact name.
            texts: One statement for each fact.

        Raises:
            InputError: A text cannot be stored. The message names every bad one.
            NotFoundError: No entity has that name.
        """

    def update(
        self,
        fact_id: str,
        *,
        text: str | None = None,
        kind: str | None = None,
        tags: Iterable[str] | None = None,
        scope: str | None = None,
        importance: int | None = None,
        pinned: bool | None = None,
        source: Source | str | None = None,
        occurred_at: datetime | date | str | None = None,
        replaces: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        cites: Iterable[str] | None = None,
        key: str | None = None,
        expires_at: datetime | date | timedelta | str | None = None,
        when: str | None = None,
        before: Iterable[str] | None = None,
        clear: Iterable[str] = (),
    ) -> Remembered:
        """Change a fact in place. An argument that is `None` leaves its field as it is.

        Args:
            fact_id: The fact's id.
            text: The new wording. If another fact of the entity says the same, it is merged in.
            kind: The new kind.
            tags: Tags that replace the old ones.
            scope: The new scope. A note moves to that scope's notes.
            importance: From 1 to 5.
            pinned: Whether the fact is pinned.
            source: The new source.
            occurred_at: When the thing happened.
            replaces: The id of an older fact that this one supersedes.
            metadata: JSON data that replaces the old.
            cites: Citations that replace the old ones. An edit accepts changed code only
                if the new text speaks of the change; otherwise `confirm` it.
            key: The new key. It supersedes any other fact that has it.
            expires_at: A time, the end of a day, or a duration.
            when: The tasks in which the fact will matter.
            before: Patterns that replace the old ones.
            clear: The fields to reset to their defaults, such as `["occurred_at"]`.

        Raises:
            InputError: A value is malformed, is past a limit, or holds a credential.
            NotFoundError: No fact has the id in `fact_id` or `replaces`.
            ConflictError: The fact in `replaces` already supersedes this one.
        """

    def forget(self, *fact_ids: str) -> Outcome:
        """Delete facts and their links. What they superseded is retired, not brought back.

        Args:
            *fact_ids: The facts' ids.

        Raises:
            NotFoundError: One of the ids is unknown.
        """

    def archive(self, *fact_ids: str) -> Outcome:
        """Move facts out of the current graph. Searches still find them, after current ones.

        Args:
            *fact_ids: The facts' ids.

        Raises:
            NotFoundError: One of the ids is unknown.
        """

    def restore(self, *fact_ids: str) -> Outcome:
        """Make archived or retired facts current again.

        Args:
            *fact_ids: The facts' ids.

        Raises:
            NotFoundError: One of the ids is unknown.
            ConflictError: One of the facts is superseded. Unlink it instead.
        """

    def merge(self, fact_ids: Sequence[str], *, text: str | None = None) -> Remembered:
        """Merge facts into the first of them, which gets all their tags and links.

        Args:
            fact_ids: The ids of two or more facts.
            text: The merged fact's wording. By default it keeps the first fact's.

        Raises:
            InputError: There are fewer than two ids, or the text cannot be stored.
            NotFoundError: One of the ids is unknown.
            ConflictError: The first fact is superseded, and another is current.
        """

    def link(self, source: str, type: str, target: str) -> Outcome:
        """Link two facts. The type `supersedes` takes the target out of the current graph.

        Args:
            source: The id of the fact that the link starts from.
            type: Such as `related`, `supersedes`, `caused_by` or a type of your own.
            target: The id of the fact that it points to.

        Raises:
            InputError: Both ids are the same, or the type cannot be stored.
            NotFoundError: One of the ids is unknown.
            ConflictError: The target already supersedes the source.
        """

    def unlink(self, source: str, type: str, target: str) -> Outcome:
        """Remove a link. A fact that only this link superseded becomes current again.

        Args:
            source: The id of the fact that the link starts from.
            type: The link's type.
            target: The id of the fact that it points to.

        Raises:
            NotFoundError: There is no such link.
        """

    def mark_used(self, *fact_ids: str) -> None:
        """Count a use, which raises a fact's rank a little. Best effort, and not in the history.

        Args:
            *fact_ids: The facts' ids.
        """

    # Conversations

    def add_messages(self, messages: Iterable[Any], *, session: str | None = None) -> Outcome:
        """Keep a conversation's own words, as facts of the kind `message` on each speaker.

        It calls no model. A long message is split, and messages that are already kept are skipped,
        so the whole history can be sent after every turn. System prompts, tool calls, their
        results, and messages that hold a credential are left out.

        Args:
            messages: Dicts with `role` and `content`, which is text or a list of parts. Optional
                are `name` (the speaker), `id` (kept as `source.ref`), `created_at` (kept as
                `occurred_at`) and `metadata`.
            session: The name of the conversation, kept as `source.session`.

        Returns:
            In `facts`, what was added.
        """

    def learn(self, messages: Iterable[Any], model: Any) -> Outcome:
        """Have a language model turn a conversation into facts, with one call and one Change.

        The model is shown the related saved facts. It can add facts, and replace or retire those
        that it was shown. No other method calls a model. The model's own errors are not caught.

        Args:
            messages: As for `add_messages`. This method does not keep them.
            model: A function from a prompt to the reply's text, or a LangChain or LlamaIndex model.

        Returns:
            In `facts`, the new facts and the replacements. The metadata of each names its messages:
            `message_ids` has their own ids, and `message_facts` the ids of the facts that
            `add_messages` has made of them.

        Raises:
            InputError: The reply is malformed, or holds a fact that cannot be stored.
            ConflictError: A fact that the reply names changed while the model was answering.
        """

    # Entities

    def create_entity(self, name: str, type: str, facts: Iterable[str] = ()) -> Outcome:
        """Create an entity. If the name is taken, nothing is written and the answer says so.

        A view with a scope adds the facts instead, since it cannot know other projects' names.

        Args:
            name: A name that no other entity has.
            type: What it is, such as `service` or `person`.
            facts: Its first facts, one statement each.

        Raises:
            InputError: A value is malformed, is past a limit, or holds a credential.
        """

    def update_entity(
        self, name: str, *, new_name: str | None = None, type: str | None = None
    ) -> Outcome:
        """Rename or retype an entity. Its facts, archive and relations follow.

        Args:
            name: The entity's exact name.
            new_name: Its new name.
            type: Its new type.

        Raises:
            InputError: A value is malformed, is past a limit, or holds a credential.
            NotFoundError: No entity has that name.
            ConflictError: Another entity has the new name.
        """

    def delete_entity(self, name: str) -> Outcome:
        """Delete an entity with all its facts and relations.

        Args:
            name: The entity's exact name.

        Raises:
            NotFoundError: No entity has that name.
        """

    def merge_entities(self, source: str, into: str) -> Outcome:
        """Move one entity's facts and relations to another, and delete it.

        Args:
            source: The name of the entity that goes away.
            into: The name of the entity that stays.

        Raises:
            InputError: Both names are the same.
            NotFoundError: One of the entities does not exist.
        """

    def relate(self, subject: str, type: str, object: str) -> Outcome:
        """Add a relation between two entities that exist.

        Args:
            subject: The name of the entity that the relation starts from.
            type: What the relation is, such as `talks_to`.
            object: The name of the entity that it points to.

        Raises:
            InputError: A value is malformed, is past a limit, or holds a credential.
            NotFoundError: One of the entities does not exist.
        """

    def unrelate(self, subject: str, type: str, object: str) -> Outcome:
        """Delete a relation.

        Args:
            subject: The name of the entity that the relation starts from.
            type: What the relation is, such as `talks_to`.
            object: The name of the entity that it points to.

        Raises:
            NotFoundError: There is no such relation.
        """

    # Searching

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        max_tokens: int | None = None,
        offset: int = 0,
        entity: str | None = None,
        scope: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        session: str | None = None,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        metadata: Mapping[str, Any] | None = None,
        include_superseded: bool = False,
        cutoff: float = 0.25,
        ids: bool = False,
        explain: bool = False,
    ) -> Found[Hit]:
        """Find the facts that answer a question, best first.

        Args:
            query: A question or some key words. It is plain text of any length, never syntax.
            limit: The most facts to return.
            max_tokens: The most tokens that the answer's text may take.
            offset: How many results to skip.
            entity: Keep only this entity's facts.
            scope: Keep only this scope and `global`.
            kind: Keep only facts of this kind.
            tag: Keep only facts with this tag.
            session: Keep only facts whose source has this session.
            since: Keep only facts that occurred, or else were written, at or after this time.
            until: Likewise, at or before this time. A day counts to its end.
            metadata: Keep only facts whose metadata has these keys and values.
            include_superseded: Whether facts that were replaced or retired count too.
            cutoff: Leave out the facts that score less than this share of the best one's score.
            ids: Whether the text shows each fact's id.
            explain: Whether the text shows what each score is made of.

        Raises:
            InputError: The query is empty.
            NotFoundError: No entity has the name in `entity`.
        """

    def brief(self, *, scope: str | None = None, max_tokens: int | None = 1_000) -> Found[Hit]:
        """Get what an agent should know before it is asked anything, as a `<memory>` block.

        It holds pinned facts, rules, the user's preferences and pending work, and other facts only
        while there are just a few. It says what it left out. The text stays the same
        while the memory does, so a prompt that starts with it can be cached.

        Args:
            scope: Keep only this scope and `global`.
            max_tokens: The most tokens that the answer's text may take.
        """

    def before(self, command: str = "", edits: Iterable[str] = ()) -> Found[Hit]:
        """Get the facts whose `before` patterns match an action, as a `<memory>` block.

        The text is empty if none does. This is a reminder, not a security boundary.

        Args:
            command: A shell command that is about to run in the graph's `root`.
            edits: The paths that are about to be written: absolute, or relative to the `root`.
        """

    def patterns(self) -> tuple[str, ...]:
        """List the `before` patterns of the current facts, each once, without any invalid one."""

    def context(
        self,
        query: str,
        *,
        limit: int = 8,
        max_tokens: int | None = None,
        max_chars: int | None = None,
        scope: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        session: str | None = None,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        metadata: Mapping[str, Any] | None = None,
        include_superseded: bool = False,
        strict: bool = False,
        exclude: Iterable[str] = (),
        citing: Iterable[str] = (),
    ) -> Found[Hit]:
        """Get the facts that bear on a prompt, as a `<memory>` block to add to it.

        The answer's text is empty if nothing is relevant.

        Args:
            query: The prompt, of any length.
            limit: The most facts to include.
            max_tokens: The most tokens that the answer's text may take.
            max_chars: The most characters that it may take.
            scope: Keep only this scope and `global`.
            kind: Keep only facts of this kind.
            tag: Keep only facts with this tag.
            session: Keep only facts whose source has this session.
            since: Keep only facts that occurred, or else were written, at or after this time.
            until: Likewise, at or before this time. A day counts to its end.
            metadata: Keep only facts whose metadata has these keys and values.
            include_superseded: Whether facts that were replaced or retired count too.
            strict: Give only the few facts that are surely wanted, and none for text that a
                program wrote. It suits a hook that runs on every prompt of a coding agent.
            exclude: The ids of facts that the model has already been given.
            citing: Paths of files. The facts that cite them are given too.
        """

    def search_entities(
        self, query: str, *, limit: int = 10, max_tokens: int | None = None, offset: int = 0
    ) -> Found[EntityHit]:
        """Find entities by name, type, facts and relation types.

        Those that match every word come first.

        Args:
            query: Some key words. It is plain text, never syntax.
            limit: The most entities to return.
            max_tokens: The most tokens that the answer's text may take.
            offset: How many results to skip.

        Raises:
            InputError: The query is empty.
        """

    def similar(
        self, fact_id: str, *, limit: int = 5, threshold: float = 0.6, max_tokens: int | None = None
    ) -> Listing[Hit]:
        """Find the facts that are like this one: by meaning if embeddings are on, else by words.

        Args:
            fact_id: The fact's id.
            limit: The most facts to return.
            threshold: How alike they must be, from 0 to 1.
            max_tokens: The most tokens that the answer's text may take.

        Raises:
            NotFoundError: No fact has that id.
        """

    def corrections(self, *fact_ids: str, max_tokens: int | None = None) -> Listing[Correction]:
        """Find the older facts that some facts may outdate. It is a guess, so it changes nothing.

        A write outside a transaction does this by itself, and says so in its answer.

        Args:
            *fact_ids: The newer facts. Without any, the 50 newest, and the 50 newest personal ones.
            max_tokens: The most tokens that the answer's text may take.

        Raises:
            NotFoundError: One of the ids is unknown.
        """

    # Cited code

    def check(self, *, scope: str | None = None, max_tokens: int | None = None) -> Checked:
        """List the current facts whose code has changed, each with the reason. Changes nothing.

        Args:
            scope: Keep only this scope and `global`.
            max_tokens: The most tokens that the answer's text may take.

        Raises:
            InputError: The graph was opened without a `root`.
        """

    def confirm(self, *fact_ids: str, seen: Iterable[str] | None = None) -> Outcome:
        """Say that facts are true of the code as it is now, so that they are no longer marked.

        Args:
            *fact_ids: The facts' ids.
            seen: The `stamp` of each result of `check` that was read, to accept nothing else.

        Raises:
            InputError: The graph was opened without a `root`.
            NotFoundError: One of the ids is unknown.
            ConflictError: The code has changed in a way that is not in `seen`.
        """

    # Layers

    @property
    def layers(self) -> tuple[str, ...]:
        """The names of the memories that reads cover, or `()` if there is just one.

        The graph's own is "personal", and a repository's is "repo". Each fact that is not from
        the graph's own has its memory's name as its `layer`.
        """

    def move(self, *fact_ids: str, to: str) -> Moved:
        """Move facts between the repository's memory and the personal one, keeping their ids.

        It adds them to one and then deletes them from the other. Each step can be undone.

        Args:
            *fact_ids: The facts' ids.
            to: "repo" or "personal". A fact that goes to the repository gets the project's scope.

        Raises:
            InputError: The graph has no repository's memory, or a fact is a message, holds a
                credential or comes from a file that git ignores.
            NotFoundError: One of the ids is unknown.
        """

    def conflicts(self) -> tuple[tuple[Fact, ...], ...]:
        """The versions of each fact that both sides of a git merge edited.

        To settle one, `forget` the wrong version. If both sides have the same text, there is one
        version with the details of both, and any change to it settles the conflict.
        """

    def merge_conflicts(self) -> tuple[MergeConflict, ...]:
        """The team's fact files that have git's conflict marks, each with its sides."""

    def settle(self, conflict: MergeConflict, *, keep: int | None) -> Outcome:
        """Leave one side of a merge in a fact's file. The fact keeps its id and its links.

        Args:
            conflict: One of `merge_conflicts`.
            keep: The index of the version to keep, or `None` to delete the fact.

        Raises:
            ConflictError: The file has changed since.
        """

    # Reading

    def expired(self) -> tuple[Fact, ...]:
        """The facts that would be current if they had not expired. `update` can extend them."""

    def get(self, fact_id: str) -> Fact:
        """Get a fact, whether it is current, archived, superseded, retired or expired.

        Args:
            fact_id: The fact's id.

        Raises:
            NotFoundError: No fact has that id.
        """

    def find_fact(self, entity: str, text: str, *, archived: bool = False) -> Fact:
        """Get one of an entity's facts by its text.

        Args:
            entity: The entity's exact name.
            text: The whole text, or a part of at least 8 characters that only this fact has.
            archived: Whether to look in the archive instead.

        Raises:
            InputError: Several facts hold that part.
            NotFoundError: The entity does not exist, or none of its facts matches.
        """

    def facts(
        self,
        *,
        entity: str | None = None,
        scope: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        session: str | None = None,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        metadata: Mapping[str, Any] | None = None,
        containing: str | None = None,
        archived: bool = False,
        expiring: bool = False,
        include_superseded: bool = False,
        limit: int | None = 20,
        offset: int = 0,
        max_tokens: int | None = None,
        ids: bool = False,
    ) -> Listing[Fact]:
        """List facts, newest first.

        Args:
            entity: Keep only this entity's facts.
            scope: Keep only this scope and `global`.
            kind: Keep only facts of this kind.
            tag: Keep only facts with this tag.
            session: Keep only facts whose source has this session.
            since: Keep only facts that occurred, or else were written, at or after this time.
            until: Likewise, at or before this time. A day counts to its end.
            metadata: Keep only facts whose metadata has these keys and values.
            containing: Words that must all occur in the text, in any case.
            archived: Whether to list archived facts instead of current ones.
            expiring: Keep only facts that have an expiry.
            include_superseded: Whether facts that were replaced or retired count too.
            limit: The most facts to return, or `None` for all.
            offset: How many results to skip.
            max_tokens: The most tokens that the answer's text may take.
            ids: Whether the text shows each fact's id.

        Raises:
            NotFoundError: No entity has the name in `entity`.
        """

    def links(self, fact_id: str) -> tuple[Link, ...]:
        """Get the links from and to a fact.

        Args:
            fact_id: The fact's id.

        Raises:
            NotFoundError: No fact has that id.
        """

    def linked(
        self,
        fact_id: str,
        *,
        depth: int = 1,
        type: str | None = None,
        max_tokens: int | None = None,
    ) -> Listing[Step]:
        """List the facts that links lead to, in either direction, nearest first.

        Args:
            fact_id: The id of the fact to start from.
            depth: How many links to follow in a row.
            type: Follow only links of this type.
            max_tokens: The most tokens that the answer's text may take.

        Raises:
            NotFoundError: No fact has that id.
        """

    def related(
        self, entity: str, *, depth: int = 1, type: str | None = None, max_tokens: int | None = None
    ) -> Listing[Step]:
        """List the entities that relations lead to, in either direction, nearest first.

        Args:
            entity: The name of the entity to start from.
            depth: How many relations to follow in a row.
            type: Follow only relations of this type.
            max_tokens: The most tokens that the answer's text may take.

        Raises:
            NotFoundError: No entity has that name.
        """

    def entity(self, name: str) -> Entity | None:
        """Get an entity by its name.

        Args:
            name: The name. Case and separators may differ, if only one entity then matches.

        Returns:
            The entity, or `None` if there is none.
        """

    def open_entities(
        self,
        names: Iterable[str],
        *,
        related: bool = False,
        query: str | None = None,
        offset: int = 0,
        max_tokens: int | None = None,
    ) -> Opened:
        """Read entities in full, with their facts and relations.

        Args:
            names: The entities' names. Unknown ones are listed in the answer's `missing`.
            related: Whether the rules and pending work that they are related to come first.
            query: Keep only the facts that match these words.
            offset: Where the text goes on, as the previous page said.
            max_tokens: The most tokens that the answer's text may take.
        """

    def index(
        self, *, type: str | None = None, offset: int = 0, max_tokens: int | None = None
    ) -> Listing[Entity]:
        """List the names of the entities, grouped by type.

        Args:
            type: List only this type, page by page.
            offset: How many names of that type to skip.
            max_tokens: The most tokens that the answer's text may take.
        """

    def stats(self, *, max_tokens: int | None = None) -> Stats:
        """Count the entities, relations, facts and links, and break the facts down.

        Args:
            max_tokens: The most tokens that the answer's text may take.
        """

    def records(self, *, current: bool = False, entity: str | None = None) -> Iterator[Record]:
        """Iterate over one snapshot's entities, relations, facts and links, in that order.

        Finish or close the iterator soon, because it holds the snapshot open.

        Args:
            current: Whether to give what answers show: every layer, no links, and only current
                facts. Otherwise the records are those of the store that the graph writes to.
            entity: Keep only the records that are about this entity.
        """

    def load(
        self,
        records: Iterable[Record],
        *,
        dry_run: bool = False,
        progress: Callable[[int], None] | None = None,
    ) -> Loaded:
        """Take in records as one Change, keeping their ids and times, and skipping what is there.

        Length limits and the count cap do not apply. Records that come from a store, as those of
        `records` do, arrive as they are, even with a credential or a link that has lost an end.

        Args:
            records: Entities, relations, facts and links.
            dry_run: Whether to only report what would be added.
            progress: Called now and then with the number of records so far.

        Returns:
            How many records were added, and why each of the others could not be taken.
        """

    # History

    def history(
        self,
        *,
        entity: str | None = None,
        fact: str | None = None,
        session: str | None = None,
        before: Revision | None = None,
        limit: int = 20,
        max_tokens: int | None = None,
    ) -> History:
        """List who changed what and when, newest first. Each Change holds up to 200 of its edits.

        Args:
            entity: Keep only the Changes to this entity, under any name that it has had.
            fact: A fact's id. With `entity`, it may be a part of any text that the fact has had.
            session: Keep only this session's Changes.
            before: Keep only the Changes before this revision, in that revision's store.
            limit: The most Changes to return.
            max_tokens: The most tokens that the answer's text may take.

        Raises:
            NotFoundError: No fact of `entity` ever held the text in `fact`.
        """

    def undo(self, revision: Revision) -> Outcome:
        """Reverse one Change. This makes a new Change, which can be undone in turn.

        Args:
            revision: From a write's answer or from `history`, such as 12 or "repo:7".

        Raises:
            NotFoundError: The history has no such Change.
            ConflictError: A later Change builds on it, it is a purge, or it is another scope's.
        """

    def undo_session(self, session: str) -> Outcome:
        """Reverse all that one session wrote to a store, or nothing of it.

        Args:
            session: The session's name.

        Raises:
            NotFoundError: The history has no Change of that session.
            ConflictError: Another session's Change builds on one of them.
        """

    def as_of(self, when: datetime | date | str | int) -> "Graph":
        """Get a read-only view of the graph as it once was.

        Args:
            when: A revision, a time, or a day, which means the end of that day.

        Raises:
            NotFoundError: The history does not reach that point.
        """

    def purge(self, target: str) -> Purged:
        """Erase a fact or an entity for good, from the history, caches and backups too.

        Whatever was merged into it is erased with it. This cannot be undone.

        Args:
            target: A fact's id or an entity's name. It may have been deleted already.

        Returns:
            What was erased. Its `remains` names each place that still holds the text.

        Raises:
            NotFoundError: Neither the graph nor its history has the target.
            InputError: It was called inside a transaction.
        """

    def backups(self) -> tuple[str, ...]:
        """The names of the store's backups, newest first."""

    def restore_backup(self, name: str) -> Outcome:
        """Make the graph what it was in a backup, as one Change that can be undone.

        Args:
            name: One of the names that `backups` gives.

        Raises:
            NotFoundError: There is no such backup.
            InputError: The backup cannot be read.
        """

    # Upkeep

    def doctor(self) -> Report:
        """Look for damage in the whole store, and untidiness in this view. Changes nothing."""

    def dismiss(self, finding: Finding) -> Outcome:
        """Keep a suggestion out of `doctor`, by an archived note on its entity.

        Args:
            finding: One of `doctor`'s findings.

        Raises:
            InputError: The finding is damage, or is about no entity.
        """

    def compact(self) -> Outcome:
        """Back up, then archive what is over each entity's count cap."""

    def duplicates(
        self, *, threshold: float = 0.85, cross_scope: bool = False, max_tokens: int | None = None
    ) -> Listing[Cluster]:
        """List groups of near-duplicate facts within an entity and scope, the closest first.

        A fact whose metadata holds an object is some program's record, and is left out.

        Args:
            threshold: How alike two facts must be, from 0 to 1.
            cross_scope: Whether facts of different scopes are compared too.
            max_tokens: The most tokens that the answer's text may take.
        """

    def dedupe(self, *, threshold: float = 0.85, cross_scope: bool = False) -> Outcome:
        """Let the newest fact of each group of `duplicates` supersede those that say the same.

        Facts that differ in a number, a name, a negation or any other word that matters both stay.

        Args:
            threshold: How alike two facts must be, from 0 to 1.
            cross_scope: Whether facts of different scopes are compared too.
        """

    def prune(self, *, days: float = 0) -> Outcome:
        """Delete superseded, retired and expired facts.

        Args:
            days: Keep those that were superseded, or expired, within this many days.
        """

    def prune_history(self, *, days: float) -> Outcome:
        """Forget old Changes. They can no longer be undone.

        Args:
            days: Keep the Changes of this many days.

        Raises:
            InputError: It was called inside a transaction.
        """

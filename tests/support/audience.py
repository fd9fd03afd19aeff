"""People who work in several projects, and a record of who may see each marked text."""

import io
import json
import re
from collections import defaultdict
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path

from leangraph._cli import main
from leangraph._model import GLOBAL, Entity, Fact, Relation
from leangraph._settings import Settings
from leangraph._workspace import Workspace
from leangraph.tools import Toolbox
from tests.support.git import commit, git, new_repository

MARKER = re.compile(r"zq\d{4}")
_REVISION = re.compile(r"\((?:revision |change #)((?:repo:)?\d+)\)(?!,)")
COMMITTED = "the team's files"


@dataclass(eq=False)
class Seat:
    """One person in one folder and namespace."""

    name: str
    store: Path
    folder: Path
    namespace: str = "default"
    revisions: list[str] = field(default_factory=list)
    workspace: Workspace = field(init=False, repr=False)

    def __repr__(self):
        return self.name

    def shares_a_memory_with(self, other):
        return (self.store, self.namespace) == (other.store, other.namespace)

    def records(self):
        return list(self.workspace.view.records(current=True))


class World(ExitStack):
    def __init__(self, root, suffix):
        super().__init__()
        self.root, self.log, self.count = root, [], 0
        self.audience, self.facts, self.links = defaultdict(set), {}, []
        ann, bob = root / f"ann{suffix}", root / f"bob{suffix}"
        shop, clone = new_repository(root / "ann/shop"), new_repository(root / "bob/shop")
        for folder in (shop, clone):
            git(folder, "remote", "add", "origin", "https://example.invalid/team/shop.git")
        self.seats = [
            Seat("shop", ann, shop),
            Seat("clone", bob, clone),
            Seat("shop, at work", ann, shop, "work"),
            Seat("blog", ann, new_repository(root / "ann/blog")),
            Seat("another shop", ann, new_repository(root / "old/shop")),
            Seat("wiki", ann, new_repository(root / "ann/wiki")),
        ]
        self.clones, self.team = self.seats[:2], {*self.seats[:3], COMMITTED}
        for seat in self.seats:
            settings = Settings.from_environment(
                store=str(seat.store), namespace=seat.namespace, with_team=True
            )
            seat.workspace = self.enter_context(Workspace(settings, seat.folder))
        self.cli(self.clones[0], "init")
        commit(shop)
        git(clone, "pull", "-q", shop, "main")

    def marker(self):
        self.count += 1
        return f"zq{self.count:04}"

    def allow(self, text, seat, scope=None, share=False):
        """Note that a text was saved from a seat, for the audience that the write states."""
        readers = {seat}
        if share:
            readers |= self.team if seat in self.clones else set()
        elif scope == GLOBAL:
            readers |= set(filter(seat.shares_a_memory_with, self.seats))
        for marker in MARKER.findall(text):
            self.audience[marker] |= readers

    def check(self, reader, text, asked=""):
        """An answer may repeat what it was asked."""
        for marker in set(MARKER.findall(text)) - set(MARKER.findall(asked)):
            assert reader in self.audience[marker], self.story(f"{marker} reached {reader}: {text}")

    def story(self, ending):
        return "\n".join([*self.log, ending])

    def cli(self, seat, *words):
        words = [*map(str, words), "--store", str(seat.store), "--namespace", seat.namespace]
        with chdir(seat.folder), redirect_stdout(out := io.StringIO()), redirect_stderr(out):
            main([*words, "--with-team", "--yes"])
        assert "usage:" not in out.getvalue(), out.getvalue()
        return self._answered(seat, " ".join(words[:-4]), out.getvalue())

    def tool(self, seat, name, toolset="graph", /, **arguments):
        place = seat.workspace.look()
        toolbox = Toolbox(
            [toolset, "notes", "engram", "history"],
            scope=place.project.scopes,
            isolate=True,
            share=place.can_share,
        )
        arguments = json.dumps({k: v for k, v in arguments.items() if v is not None})
        reply = toolbox.call(seat.workspace.graph_at(place), name, arguments)
        return self._answered(seat, f"{name} {arguments}", reply.text)

    def _answered(self, seat, asked, answer):
        self.log.append(f"{seat}: {asked} -> {answer[:160]!r}")
        self.check(seat, answer, asked)
        seat.revisions += _REVISION.findall(answer)
        return answer

    def pull(self, seat):
        (other,) = set(self.clones) - {seat}
        commit(seat.folder)
        commit(other.folder)
        git(seat.folder, "pull", "-q", "--no-rebase", "-s", "ort", "-Xours", other.folder, "main")

    def check_files(self):
        for folder in {seat.folder for seat in self.seats}:
            reader = COMMITTED if any(s.folder == folder for s in self.clones) else None
            for name in git(folder, "ls-files", "-coz", "--exclude-standard").split("\0"):
                if (path := folder / name).is_file():
                    self.check(reader, f"{name}\n{path.read_text(encoding='utf-8')}")

    def holdings(self, seat):
        """What is this project's own, so that no other project may change it."""
        scope, records = seat.workspace.project.scope, seat.records()
        self.check(seat, repr(records))
        facts = [r for r in records if isinstance(r, Fact) and r.scope == scope]
        own = {(fact.id.removeprefix("repo:"), fact.entity, fact.text) for fact in facts}
        named = (r for r in records if isinstance(r, Entity | Relation) and scope in r.scopes)
        return own | {r.name if isinstance(r, Entity) else r.key for r in named}

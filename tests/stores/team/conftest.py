from contextlib import ExitStack

import attrs
import pytest

import leangraph
from leangraph._project.identity import find_project
from leangraph._settings import Settings
from leangraph._stores.team import paths
from leangraph._workspace import Workspace
from tests.support.git import commit, git, new_repository


class Clone:
    """A checkout with a personal store, and one graph that stays open as a server's does."""

    def __init__(self, folder, closing):
        self.folder, self.team, self._closing = folder, folder / ".leangraph", closing
        self.personal = folder.with_suffix(".jsonl")
        self.graph = self.open()

    def open(self, searcher=None):
        settings = attrs.evolve(Settings.from_environment(), store=str(self.personal))
        return self._closing.enter_context(Workspace(settings, self.folder, searcher)).view

    def git(self, *arguments, **options):
        return git(self.folder, *arguments, **options)

    def commit(self):
        commit(self.folder)

    def pull(self, other, how="--no-rebase", **options):
        for clone in (self, other):
            clone.commit()
        self.git("pull", "-q", how, other.folder, "main", **options)

    def facts(self):
        return sorted((fact.entity, fact.text) for fact in self.graph.facts(limit=1_000))

    def committed_text(self):
        files = (path for path in self.team.rglob("*") if "local" not in path.parts[-4:])
        return "".join(f"{path.name} {path.read_text()}" for path in files if path.is_file())

    def file_with(self, text):
        [path] = (path for path in self.team.glob("*/*.md") if text in path.read_text())
        return path


@pytest.fixture
def clone(tmp_path):
    """Makes clones, each of its own fork, of a repository whose memory is still empty."""
    origin = new_repository(tmp_path / "origin")
    paths.create(origin / ".leangraph")
    commit(origin)

    def new(name, of=None, *options):
        git(tmp_path, "clone", "-q", *options, of.folder if of else origin, name)
        git(tmp_path / name, "remote", "set-url", "origin", f"https://git.invalid/{name}/shop")
        return Clone(tmp_path / name, closing)

    with ExitStack() as closing:
        yield new


@pytest.fixture
def team_alone(monkeypatch):
    """Each clone opens its team's folder as its only store."""

    def open_(self):
        scopes = find_project(self.folder).scopes
        return self._closing.enter_context(leangraph.open(self.team)).using(scope=scopes)

    monkeypatch.setattr(Clone, "open", open_)


@pytest.fixture
def ada(clone):
    return clone("ada")


@pytest.fixture
def ben(clone):
    return clone("ben")

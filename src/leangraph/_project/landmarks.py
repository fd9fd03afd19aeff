"""Recognises a project by its name and a few of its files, in whichever folder it is."""

import posixpath
import re
from collections.abc import Sequence
from itertools import islice

from leangraph._project.tree import Allowance, Tree, is_aside, is_code
from leangraph._text.words import fold_name

_COMMON_NAMES_TEXT = """
about admin api app application apps assets auth base bin build cli client cmd com common
components conf config configs conftest constants controllers core data database db doc docs
error errors example examples exceptions forms github gradlew handler handlers helpers hooks
include index init internal java layout lib license logger main makefile manage middleware mod
model models noxfile org package packages page pages pkg public pyproject readme resources
routes schema schemas script scripts server service services settings setup shared source spec
src static styles templates test tests tools types ui unit integration urls util utils views
web workflows
"""
_COMMON_NAMES = frozenset(_COMMON_NAMES_TEXT.split())
_MANIFESTS = (
    "package.json",
    "pyproject.toml",
    "setup.cfg",
    "Cargo.toml",
    "composer.json",
    "go.mod",
)
_PACKAGE = re.compile(
    r"""^(?:(?:\t| {1,4})"name": *"|name *= *["']?|module )([\w@./-]{1,80})""", re.M
)
_MOST = 4


def is_distinctive(path: str) -> bool:
    """Whether an unrelated project is unlikely to have this path too."""
    names = (fold_name(part.lstrip(".").partition(".")[0]) for part in path.split("/"))
    return any(name and name not in _COMMON_NAMES for name in names)


def package_name(tree: Tree) -> str:
    """The name in the first manifest that has one, without a Go module's major version."""
    names = (_PACKAGE.search(tree.text(manifest) or "") for manifest in _MANIFESTS)
    return next((re.sub(r"/v\d+$", "", name[1]).lower() for name in names if name), "")


def choose(tree: Tree) -> tuple[str, ...]:
    """Pick files that identify the project: large ones near the root are seldom removed."""
    files = islice(tree.files_near("", Allowance(entries=3_000, files=0, characters=0)), 1_000)
    # A second dot marks the settings of a tool, as in jest.config.js, which many projects share.
    code = [p for p in files if is_code(p) and p.count(".") == 1 and p.isprintable()]
    ranked = sorted(
        filter(is_distinctive, code), key=lambda p: (is_aside(p), -tree.status(p).size, p)
    )
    return tuple(ranked[:_MOST])


def present(tree: Tree, landmarks: Sequence[str], allowance: Allowance) -> int:
    """How many of the landmarks the tree has, counting those whose folder has moved."""
    missing = {_ending(path) for path in landmarks if not tree.exists(path)}
    if len(missing) > _MOST / 2:
        suffixes = tuple(posixpath.splitext(path)[1] for path in landmarks)
        files = tree.files_near("", allowance)
        missing -= {_ending(path) for path in files if path.endswith(suffixes)}
    return len(landmarks) - len(missing)


def _ending(path: str) -> str:
    return fold_name("".join(path.split("/")[-2:]))

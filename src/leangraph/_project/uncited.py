"""Checks the paths and identifiers that a fact names without citing them.

Nothing records which project such a fact is about, so it needs a sign that it is about this one.
"""

import posixpath
import re
from itertools import takewhile

from leangraph._model import Fact
from leangraph._project import mentions
from leangraph._project.finder import Finder, holds
from leangraph._project.landmarks import is_distinctive
from leangraph._project.tree import is_aside
from leangraph._text.words import fold_name

_PATH = re.compile(r"(?:\.?\w[\w.-]*/)+\w[\w.-]*(?:\.[a-z]{1,5}|/)")
# A plan, an example or a record of a removal is right to name what does not exist.
_NEED_NOT_EXIST = re.compile(
    r"(?i)\b(?:no|not (?:yet|exist)|instead|todo|to do|will|would|plan\w*|propos\w+"
    r"|remov\w+|delet\w+|renam\w+|mov(?:ed|ing)|replac\w+|dropp\w+|migrat\w+|merged|former\w*|old"
    r"|was|were|branch|generate[sd]|writes|creates?|commit|ignored|e\.g|like|such as|example)\b"
)
# A ban on a name is right to outlive it. A rule about a path is of no use once the path is gone.
_BAN = re.compile(r"(?i)\b(?:not|never|don't|avoid|should)\b")


def missing_mention(fact: Fact, finder: Finder) -> tuple[str, str] | None:
    """Find what a fact names that is gone: `(path, "")` or `(path, identifier)`."""
    tree = finder.tree
    paths = [place.path.removeprefix("./") for place in mentions.places(fact.text)][:16]
    if not (paths or finder.thorough) or _NEED_NOT_EXIST.search(fact.text):
        return None
    finder.allowance.top_up()
    present = [path for path in paths if tree.exists(path)]
    ours = (
        finder.has_scope(fact.scope)
        or fold_name(fact.entity) in {fold_name(tree.root.name), fold_name(finder.package)} - {""}
        or any("/" in path and is_distinctive(path) for path in present)
    )
    for path in paths:
        missing = _PATH.fullmatch(path) and path not in present
        if missing and _belongs(path, finder, ours) and not any(finder.namesakes(path)):
            return path, ""
    files = [path for path in present if tree.text(path)]
    # Only a search of every file can show that an identifier is gone.
    if finder.thorough and not _BAN.search(fact.text) and (ours or any(map(_is_own_code, files))):
        for name in mentions.identifiers(fact.text):
            if _is_code_name(name) and not _is_anywhere(name, files, finder):
                return next(iter(files), ""), name
    return None


def _is_own_code(path: str) -> bool:
    return "/" in path and not is_aside(path) and not path.startswith(".")


def _is_code_name(name: str) -> bool:
    """Whether a name is surely code. `GitHub` and `HTTP_PROXY` only look like it."""
    return len(name) > 5 and not name[0].isupper()


def _belongs(path: str, finder: Finder, ours: bool) -> bool:
    """Whether a missing path would be one of this project's files."""
    folder, suffix = posixpath.dirname(path.rstrip("/")), posixpath.splitext(path)[1]
    if ours:
        return finder.tree.is_folder(path.partition("/")[0])
    if not finder.tree.is_folder(folder):
        return False
    if "/" in folder and is_distinctive(folder) and not is_aside(folder):
        return True
    # Many projects have a src/ with files of one language, so this sign is too weak for a mark.
    if not finder.thorough or not suffix or not _is_own_code(path):
        return False
    near = finder.tree.files_near(path, finder.allowance)
    beside = list(takewhile(lambda other: posixpath.dirname(other) == folder, near))
    return 2 * sum(other.endswith(suffix) for other in beside) > len(beside)


def _is_anywhere(name: str, files: list[str], finder: Finder) -> bool:
    tree = finder.tree
    if any(holds(tree.text(path) or "", name) for path in files):
        return True
    # The memory file may be in the project, and it holds the fact itself.
    others = (p for p in tree.files_near("", finder.allowance) if ".jsonl" not in p)
    return any(name in p or name in (tree.listed_text(p, finder.allowance) or "") for p in others)

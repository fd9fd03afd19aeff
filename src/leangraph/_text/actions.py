"""The patterns of a fact's `before`, and whether a shell command or a write matches one.

A hook imports this before every action of an agent, so the top imports nothing that is slow.
"""

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Sequence

EDIT = "edit:"
_KEYWORDS = "! [[ { } case do done elif else esac fi for function if select then until while"
# These are also the arguments of other subcommands: `git stash push` is no `git push`.
_GIT_SUBCOMMANDS = "add branch checkout clean commit fetch merge pull push rebase reset rm tag"
# The shell takes these out of a word, so `pu"sh"` is `push`.
_QUOTING = str.maketrans("", "", "\"'\\$\r\n")


def problem(pattern: str) -> str | None:
    """Why a pattern would match nothing or everything, worded to follow the pattern itself."""
    if pattern.startswith(EDIT):
        return _path_problem(pattern.removeprefix(EDIT).strip())
    try:
        words = shlex.split(pattern)
    except ValueError:
        return "has an unclosed quote, or ends in a backslash"
    if not words or not words[0]:
        return "is empty. Give a command such as git push, or a path such as edit:api/**"
    if sign := re.search(r"[|&;<>()`]+", re.sub(r"""\\.|'[^']*'|"[^"]*\"""", "", pattern)):
        return f"holds {sign[0]}, but a pattern is one program and its arguments. Give only those"
    if re.match(r"\w+=", words[0]):
        return "starts with a variable, and those are skipped. Start with the program"
    if re.match(r"\w+:(?![\\/])", words[0]):
        return f"has an unknown prefix. Give a command as it is, or a path after {EDIT}"
    if words[0] in _KEYWORDS.split() or words[0][0] in "-#" or " " in words[0]:
        return "does not start with a program. Name one, or * for any, without quotes"
    if not "".join(words).strip("*"):
        return "matches every command. Name the program"
    return None


def _path_problem(path: str) -> str | None:
    if re.match(r"[/~]|\w:[/\\]", path) or ".." in path.split("/"):
        return "must have a path inside the project, relative to its root, such as edit:api/**"
    if "\\" in path or re.search(r"""\{.*,.*\}|^["']""", path):
        return "must have one path, with forward slashes, no quotes, and only * and ** as wildcards"
    if not "".join(_segments(path)).strip("*"):
        return "names no file or folder. Give one, such as edit:api/**"
    return None


def may_match(pattern: str, command: str, paths: Iterable[str]) -> bool:
    """A quick test without the parser. If it is false, `matching` leaves the pattern out."""
    pieces = re.split(r"[\s*/]", pattern.removeprefix(EDIT).translate(_QUOTING))

    def has_pieces(text: str) -> bool:
        text = text.translate(_QUOTING)
        return all(piece in text for piece in pieces if piece != ".")

    if not pattern.startswith(EDIT):
        return bool(command) and has_pieces(command)
    if re.search(">|tee|sed", command.translate(_QUOTING)) and has_pieces(command):
        return True
    return any(has_pieces(form) for path in paths for form in _forms(path))


def matching(
    patterns: Iterable[str], command: str, paths: Sequence[str], root: str | None = None
) -> set[str]:
    """Those of the patterns that match a shell command, or a write to one of the paths.

    A relative path starts at `root`, and so does the command. A bad pattern matches nothing.
    """
    likely = [p for p in set(patterns) if may_match(p, command, paths) and not problem(p)]
    runs: list[list[str]] = []
    if any(may_match(pattern, command, ()) for pattern in likely):
        from leangraph._text import shell

        runs, written = shell.read(command)
        paths = [*paths, *written]
    files = [file for path in set(paths) for file in _in_project(path, root)] if likely else []
    return {p for p in likely if (_writes(p, files) if p.startswith(EDIT) else _runs(p, runs))}


def after_options(arguments: Sequence[str], with_values: str = "") -> list[str]:
    """The arguments from the first that is no option. `with_values` names those that take one."""
    at = 0
    while at < len(arguments) and arguments[at].startswith(("-", "+")):
        at += 2 if arguments[at] in with_values.split() else 1
    return list(arguments[at:])


def _runs(pattern: str, runs: Iterable[Sequence[str]]) -> bool:
    program, *arguments = shlex.split(pattern)
    wanted = _segments(program)

    subcommand = arguments[:1] if program == "git" else []
    is_git = not set(subcommand).isdisjoint(_GIT_SUBCOMMANDS.split())

    def is_run(words: Sequence[str]) -> bool:
        if is_git and after_options(words[1:], "-C -c --git-dir --work-tree")[:1] != subcommand:
            return False
        path = _segments(words[0] if program.endswith(".exe") else words[0].removesuffix(".exe"))
        rest = iter(words[1:])
        return _fits([[], wanted], path, _is_like) and all(
            any(_is_like(argument, word) for word in rest) for argument in arguments
        )

    return any(map(is_run, runs))


def _writes(pattern: str, files: Iterable[Sequence[str]]) -> bool:
    path = pattern.removeprefix(EDIT).strip()
    parts: list[list[str]] = [[]]
    for segment in _segments(path):
        if segment.startswith("**"):
            parts.append([] if segment == "**" else [segment])
        else:
            parts[-1].append(segment)
    # A folder stands for all that is in it.
    if path.endswith("/") or "*" not in path.rpartition("/")[2]:
        parts.append([])
    return any(_fits(parts, file, _is_like) for file in files)


def _is_like(pattern: str, word: str) -> bool:
    return _fits(pattern.split("*"), word, str.__eq__) if "*" in pattern else pattern == word


def _fits(
    parts: Sequence[Sequence[str]], whole: Sequence[str], same: Callable[[str, str], bool]
) -> bool:
    """Whether `whole` is these parts in order, with anything between them. It never backtracks."""

    def is_at(part: Sequence[str], at: int) -> bool:
        return all(map(same, part, whole[at : at + len(part)]))

    start, end = len(parts[0]), len(whole) - len(parts[-1])
    if len(parts) == 1:
        return end == 0 and is_at(parts[0], 0)
    if start > end or not is_at(parts[0], 0) or not is_at(parts[-1], end):
        return False
    for part in parts[1:-1]:
        found = next((at for at in range(start, end - len(part) + 1) if is_at(part, at)), None)
        if found is None:
            return False
        start = found + len(part)
    return True


def _segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment not in ("", ".")]


def _forms(path: str) -> set[str]:
    """A path as it was given and, if it is absolute, with its links followed."""
    can_follow = os.path.isabs(path) and path.isprintable() and len(path) < 4_096  # noqa: PTH117
    forms = (path, os.path.realpath(path)) if can_follow else (path,)
    return {posixpath.normpath(form.replace(os.sep, "/")) for form in forms}


def _in_project(path: str, root: str | None) -> list[list[str]]:
    """The segments of a path from the root, for each of its forms that is inside the project."""
    if root is None:
        inside = [f for f in _forms(path) if not re.match(r"/|\w:/|\.\.(/|$)", f)]
    else:
        tops = [top.rstrip("/") + "/" for top in _forms(root)]
        forms = _forms(os.path.join(root, path))  # noqa: PTH118 (pathlib is slow to import)
        inside = [form.removeprefix(top) for form in forms for top in tops if form.startswith(top)]
    return list(map(_segments, inside))

"""The few git settings that decide which project a folder is, read without running git."""

import os
import re
import sys
from pathlib import Path

_SECTION = re.compile(r'^[ \t]*\[([\w-]+)(?:[ \t]+"(.*)")?\](.*(?:\n(?![ \t]*\[).*)*)', re.M)
_SETTING = re.compile(r'^[ \t]*([\w-]+)[ \t]*=[ \t]*(?:"(.*)"|([^#;\n]*))', re.M)
_MOST_NESTED_INCLUDES = 3


def remote_url(git: Path) -> str:
    """The URL of `origin`, else of the first remote."""
    urls = _values([git / "config"], "remote", "url")
    return next((url for name, url in urls if name == "origin"), "") or (urls[0][1] if urls else "")


def spelled_out(url: str, git: Path) -> str:
    """Expand a short remote such as `work:shop` by git's `url.*.insteadOf` settings.

    A URL that names a host is left alone: its `insteadOf` leads to a mirror of the same project.
    """
    if "://" in url or "." in url.partition(":")[0]:
        return url
    rules = _values([*users_files(), git / "config"], "url", "insteadof")
    matching = [(base, short) for base, short in rules if short and url.startswith(short)]
    base, short = max(matching, key=lambda rule: len(rule[1]), default=("", ""))
    return base + url.removeprefix(short)


def is_trusted(top: Path, *parts: Path) -> bool:
    """Whether the user owns these paths, or git's `safe.directory` lists the checkout."""
    if all(map(_is_own, parts)):
        return True
    trusted = False
    for _, listed in _values(users_files(), "safe", "directory"):
        folder = Path(os.path.realpath(os.path.expanduser(listed.removesuffix("*"))))  # noqa: PTH111
        covers = folder in top.parents if listed.endswith("/*") else folder == top
        # An empty value cancels those before it.
        trusted = bool(listed) and (trusted or listed == "*" or (listed != "." and covers))
    return trusted


def read(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", "replace")
    except (OSError, ValueError):
        return ""


def _is_own(path: Path) -> bool:
    if sys.platform == "win32":
        return True
    try:
        owner, user = path.stat().st_uid, os.geteuid()
    except (OSError, ValueError):
        return True  # Nothing can be read from it.
    return owner == user or (user == 0 and str(owner) == os.environ.get("SUDO_UID"))


def users_files() -> list[Path]:
    """Git's config files outside any repository. Later ones override earlier ones."""
    variable, home = os.environ.get, Path(os.path.expanduser("~"))  # noqa: PTH111
    system = Path(variable("GIT_CONFIG_SYSTEM") or "/etc/gitconfig")
    usual = [
        Path(variable("XDG_CONFIG_HOME") or home / ".config", "git/config"),
        home / ".gitconfig",
    ]
    own = [Path(named)] if (named := variable("GIT_CONFIG_GLOBAL")) else usual
    return own if variable("GIT_CONFIG_NOSYSTEM") else [system, *own]


def _values(files: list[Path], section: str, key: str, depth: int = 0) -> list[tuple[str, str]]:
    """The values of a git config key, each paired with the name of its subsection."""
    found = []
    for file in files:
        for heading, subsection, body in _SECTION.findall(read(file)):
            for name, quoted, bare in _SETTING.findall(body):
                setting = (heading.lower(), name.lower())
                value = (quoted or bare).strip().replace("\\\\", "\\")
                if setting == (section, key):
                    found.append((subsection, value))
                # A remote in an included file has never counted, and would change the scope.
                elif (
                    setting == ("include", "path")
                    and section != "remote"
                    and depth < _MOST_NESTED_INCLUDES
                ):
                    included = file.parent / os.path.expanduser(value)  # noqa: PTH111
                    found += _values([included], section, key, depth + 1)
    return found

"""Which project a folder is. It reads git's files and never runs git, so hooks start fast."""

import os
import re
import zlib
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import attrs

from leangraph._model import GLOBAL

# In a repository's git folder: the scopes that it has had when facts were saved, oldest first.
_RECORD = "leangraph-scopes"
_MOST_LOCAL_CLONES = 5
_REMOTE = re.compile(r'^[ \t]*\[remote[ \t]+"(.*)"\](.*(?:\n(?![ \t]*\[).*)*)', re.I | re.M)
_URL = re.compile(r'^[ \t]*url[ \t]*=[ \t]*(?:"(.*)"|([^#;\n]*))', re.I | re.M)
_LOCAL = re.compile(r"file://|[A-Za-z]:[\\/]|[^:/\\]*(?:[/\\]|$)")
# The ways in which hosts spell one repository differently for SSH and for HTTPS.
_SPELLINGS = (
    (r"^(?:www|ssh|altssh)\.(?=[^/]*\.)", ""),
    (r"^([^/]*\.(?:com|org))[-_][^/.]*/", r"\1/"),  # An SSH alias such as github.com-work.
    (r"^(?:vs-ssh\.visualstudio|dev\.azure)\.com/v3/", "dev.azure.com/"),
    (r"^([^/.]*)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
    (r"/_git/", "/"),
    (r"^([^/]*)/scm/(?=[^/]*/)", r"\1/"),
)


@attrs.frozen(kw_only=True)
class Project:
    """A folder's project. `Project()` is none, as in the home folder.

    Attributes:
        root: The top of the working tree, which citations are relative to.
        name: The name of the repository's folder, which other projects may have too.
        scopes: The scope to write to, then the earlier ones that reads still cover.
    """

    root: Path | None = None
    name: str = ""
    scopes: tuple[str, ...] = (GLOBAL,)
    _git: Path | None = attrs.field(default=None, repr=False)

    @property
    def scope(self) -> str:
        return self.scopes[0]

    def record_scopes(self) -> None:
        """Call this when saving a fact, so that it is found after a move or a change of remote."""
        if self._git and not {*self.scopes} <= {*_recorded(self._git)}:
            # A repository that cannot be written to is still known by its remote or its folder.
            with suppress(OSError), (self._git / _RECORD).open("ab") as file:
                file.write(os.fsencode("".join(f"{scope}\n" for scope in reversed(self.scopes))))


def find_project(folder: Path) -> Project:
    """The project that holds a folder. It writes nothing, and the folder need not exist."""
    real, home = _real(folder), _real(Path(os.path.expanduser("~")))  # noqa: PTH111
    root, git = _repository(real)
    name = _name(*_repository(folder.absolute()))
    # The first release knew a project by this name alone.
    by_name = _scopes_named(name)
    if root == home or root in home.parents:
        # A repository of dotfiles does not make one project of all the folders below it.
        if real == home or real in home.parents:
            return Project(scopes=(GLOBAL, *by_name))
        root, git, name = real, None, real.name
    scopes = [*(_scopes(root, git) if git else _scopes_named(name)), *by_name]
    return Project(
        root=root if os.path.isdir(root) else None,  # noqa: PTH112
        name=name,
        scopes=tuple(dict.fromkeys(scopes)) or (GLOBAL,),
        git=git,
    )


def _repository(folder: Path) -> tuple[Path, Path | None]:
    """The working tree that holds a folder, and the git folder that its worktrees share."""
    for root in (folder, *folder.parents):
        if os.path.isdir(root / ".git"):  # noqa: PTH112
            return root, root / ".git"
        if pointer := _read(root / ".git").removeprefix("gitdir:").strip():
            common = _read(root / pointer / "commondir").strip()
            return root, _real(root / pointer / common)
    return folder, None


def _name(root: Path, git: Path | None) -> str:
    """The folder's name; for a worktree, that of its repository."""
    pointer = _read(root / ".git").removeprefix("gitdir:").strip()
    if git and pointer and _read(root / pointer / "commondir"):
        return git.parent.name if git.name.startswith(".") else git.name.removesuffix(".git")
    return root.name


def _scopes(root: Path, git: Path, depth: int = 0) -> list[str]:
    """A repository's scopes, the current one first."""
    url, recorded = _remote_url(git), _recorded(git)[::-1]
    if not url:
        try:
            # Unlike its path, a folder's inode number stays the same when it is moved.
            return recorded or [_hashed(_name(root, git), str(git.stat().st_ino))]
        except (OSError, ValueError):
            return []  # A worktree whose repository is gone.
    if not _LOCAL.match(url):
        address = _address(url)
        readable = re.fullmatch(r"[\w.~/-]{1,60}", address)
        name = address.rpartition("/")[2]
        return [f"project:{address}" if readable else _hashed(name, address), *recorded]
    path = unquote(re.sub(r"^file://(?:/(?=\w:))?", "", url)) if url.startswith("file:") else url
    origin = _real(root / path)
    origin = origin.parent if origin.name == ".git" else origin
    origin_root, origin_git = _repository(origin)
    if origin_git and origin_root == origin and depth < _MOST_LOCAL_CLONES:
        return [*_scopes(origin, origin_git, depth + 1), *recorded]
    bare = str(origin).removesuffix(".git")
    return [_hashed(Path(bare).name, os.path.normcase(bare)), *recorded]


def _remote_url(git: Path) -> str:
    """The URL of `origin`, else of the first remote."""
    urls: dict[str, str] = {}
    for name, section in _REMOTE.findall(_read(git / "config")):
        if url := _URL.search(section):
            urls.setdefault(name, (url[1] or url[2] or "").strip().replace("\\\\", "\\"))
    return urls.get("origin") or next(iter(urls.values()), "")


def _address(url: str) -> str:
    """A remote as `host/path`, without its protocol, credentials, port, case or `.git`."""
    _, protocol, rest = url.lower().rpartition("://")
    rest = rest.rpartition("@")[2].partition("?")[0]
    rest = re.sub(r"^([^/]*):\d*/", r"\1/", rest) if protocol else rest.replace(":", "/", 1)
    address = "/".join(part for part in unquote(rest).split("/") if part not in ("", "~", ".git"))
    for spelling, usual in _SPELLINGS:
        address = re.sub(spelling, usual, address)
    return address.removesuffix(".git")


def _scopes_named(name: str) -> list[str]:
    # No fact can be stored under a name with a control character.
    return [f"project:{name}"] if name and not re.search(r"[\0-\x1f\ud800-\udfff]", name) else []


def _hashed(name: str, identity: str) -> str:
    plain = re.sub(r"[^\w.-]+", "-", name)[:40]
    return f"project:{plain}-{zlib.crc32(os.fsencode(identity)) >> 8:06x}"


def _recorded(git: Path) -> list[str]:
    return re.findall(r"^project:.+", _read(git / _RECORD), re.M)


def _real(path: Path) -> Path:
    try:
        return Path(os.path.realpath(path))
    except (OSError, ValueError):
        return path


def _read(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", "replace")
    except (OSError, ValueError):
        return ""

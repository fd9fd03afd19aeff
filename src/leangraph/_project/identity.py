"""Which project a folder is. It reads git's files and never runs git, so hooks start fast."""

import os
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import attrs

from leangraph._model import GLOBAL
from leangraph._project.git_config import is_trusted, read, remote_url, spelled_out, users_files

# In a repository's git folder: the scopes that it has had when facts were saved, oldest first.
_RECORD = "leangraph-scopes"
_MOST_LOCAL_CLONES = 5
# A scope that is a name alone: it has neither an address nor a hash.
_NAME_ALONE = re.compile(r"project:[^/]*(?<!-[0-9a-f]{6})")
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
        unclaimed: Scopes of the form `project:NAME` that could be this project's, and are no one's
            yet. Earlier releases stored notes there, from every folder of that name.
    """

    root: Path | None = None
    name: str = ""
    scopes: tuple[str, ...] = (GLOBAL,)
    unclaimed: tuple[str, ...] = ()
    _git: Path | None = attrs.field(default=None, repr=False)

    @property
    def scope(self) -> str:
        return self.scopes[0]

    def record_scopes(self, has_facts: Callable[[str], bool]) -> None:
        """Save the project's scopes, so that its facts are found after a move or a new remote."""
        if self._git is None or self.scope in (recorded := _recorded(self._git)):
            return
        # An unused scope is left out, since another folder may get this one's path later.
        scopes = [self.scope, *(s for s in self.scopes[1:] if s not in recorded and has_facts(s))]
        # A repository that cannot be written to is still known by its remote or its folder.
        with suppress(OSError), (self._git / _RECORD).open("ab") as file:
            file.write(os.fsencode("".join(f"{scope}\n" for scope in reversed(scopes))))

    def sources(self, folder: Path) -> list[Path]:
        """The files whose change could make `find_project(folder)` give another answer."""
        files = [up / ".git" / "HEAD" for up in (folder, *folder.parents)]
        files += [*users_files(), _claim_file("").parent]
        return [*files, self._git / "config", self._git / _RECORD] if self._git else files

    def working_trees(self) -> list[Path]:
        """The repository's working trees, with the deleted ones that git still lists."""
        if self._git is None or self.root is None:
            return []
        pointers = (
            (file.parent, read(file).strip()) for file in self._git.glob("worktrees/*/gitdir")
        )
        trees = [self.root, *(_real(folder / to).parent for folder, to in pointers if to)]
        return [*trees, self._git.parent] if self._git.name == ".git" else trees

    def claim(self, scope: str) -> None:
        """Assign an `unclaimed` scope to this project, unless another project took it first."""
        with suppress(OSError):
            path = _claim_file(scope)
            for folder in (path.parent.parent, path.parent):
                folder.mkdir(0o700, parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(f"{self.scope}\n")


def find_project(folder: Path) -> Project:
    """The project that holds a folder. It writes nothing, and the folder need not exist."""
    real, home = _real(folder), _real(_home())
    root, git = _trusted_repository(real)
    given = folder.absolute()
    by_name = _scopes_named(_name(*((root, git) if given == real else _trusted_repository(given))))
    name = by_name[0].removeprefix("project:") if by_name else root.name
    if root in (home, root.parent) or root in home.parents:
        # A repository of dotfiles does not make one project of all the folders below it.
        if real in (home, real.parent) or real in home.parents:
            return _with_claims(Project(), by_name)
        root, git, name = real, None, real.name
        by_name += _scopes_named(name)
    # A repository also reads what was saved in its folder before `git init`.
    by_path = _hashed(root.name, f"folder {os.path.normcase(root)}")
    found = [*(_scopes(root, git) if git else ()), by_path]
    by_name += filter(_NAME_ALONE.fullmatch, found[1:])
    project = Project(
        root=root if os.path.isdir(root) else None,  # noqa: PTH112
        name=name,
        scopes=(found[0], *(scope for scope in found[1:] if scope not in by_name)),
        git=git,
    )
    return _with_claims(project, by_name)


def _with_claims(project: Project, by_name: list[str]) -> Project:
    owners = {scope: read(_claim_file(scope)).strip() for scope in by_name}
    claimed = (scope for scope, owner in owners.items() if owner in project.scopes)
    return attrs.evolve(
        project,
        scopes=tuple(dict.fromkeys((*project.scopes, *claimed))),
        unclaimed=tuple(scope for scope, owner in owners.items() if not owner),
    )


def _claim_file(scope: str) -> Path:
    # The hash keeps `App` and `app` apart where file names ignore case.
    name = _hashed(scope.removeprefix("project:"), scope).removeprefix("project:")
    return _home() / ".leangraph" / "claims" / name


def _home() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111


def _trusted_repository(folder: Path) -> tuple[Path, Path | None]:
    root, git = _repository(folder)
    return (root, git) if git and is_trusted(root, root, root / ".git", git) else (folder, None)


def _repository(folder: Path) -> tuple[Path, Path | None]:
    """The working tree that holds a folder, and the git folder that its worktrees share."""
    for root in (folder, *folder.parents):
        if not os.path.lexists(git := root / ".git"):
            continue
        if os.path.lexists(git / "HEAD"):
            return root, git
        if pointer := read(git).removeprefix("gitdir:").strip():
            common = read(root / pointer / "commondir").strip()
            return root, _real(root / pointer / common)
    return folder, None


def _name(root: Path, git: Path | None) -> str:
    """The project's name: its folder's, or for a worktree, the main repository's."""
    pointer = read(root / ".git").removeprefix("gitdir:").strip()
    if git and pointer and read(root / pointer / "commondir"):
        return git.parent.name if git.name.startswith(".") else git.name.removesuffix(".git")
    return root.name


def _scopes(root: Path, git: Path, depth: int = 0) -> list[str]:
    """A repository's scopes, the current one first."""
    url, recorded = remote_url(git), _recorded(git)[::-1]
    if not url:
        try:
            own = [scope for scope in recorded if not _NAME_ALONE.fullmatch(scope)][:1]
            # Unlike its path, a folder's inode number stays the same when it is moved.
            return [*(own or [_hashed(_name(root, git), str(git.stat().st_ino))]), *recorded]
        except (OSError, ValueError):
            return []  # A worktree whose repository is gone.
    full = spelled_out(url, git)
    # Earlier releases took a short form for the address itself.
    spellings = dict.fromkeys((full, url))
    return [*(s for one in spellings for s in _scopes_of_remote(one, root, depth)), *recorded]


def scope_of_address(url: str) -> str | None:
    """The scope of a remote's clones, unless the remote is a local path."""
    if _LOCAL.match(url):
        return None
    address = _address(url)
    readable = re.fullmatch(r"[\w.~/-]{1,60}", address)
    return f"project:{address}" if readable else _hashed(address.rpartition("/")[2], address)


def _scopes_of_remote(url: str, root: Path, depth: int) -> list[str]:
    if scope := scope_of_address(url):
        return [scope]
    path = unquote(re.sub(r"^file://(?:/(?=\w:))?", "", url)) if url.startswith("file:") else url
    origin = _real(root / path)
    origin = origin.parent if origin.name == ".git" else origin
    origin_root, origin_git = _repository(origin)
    if origin_git and origin_root == origin and depth < _MOST_LOCAL_CLONES:
        return _scopes(origin, origin_git, depth + 1)
    bare = str(origin).removesuffix(".git")
    return [_hashed(Path(bare).name, os.path.normcase(bare))]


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
    return re.findall(r"^project:.+", read(git / _RECORD), re.M)


def _real(path: Path) -> Path:
    try:
        return Path(os.path.realpath(path))
    except (OSError, ValueError):
        return path

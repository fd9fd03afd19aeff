"""`nox` runs every check; `nox -s bench` runs the benchmarks."""

import os
import shutil
import tempfile
from pathlib import Path

import nox

nox.options.reuse_venv = "yes"

ROOT = Path(__file__).parent
PROJECT = nox.project.load_toml("pyproject.toml")
EVERYTHING = f".[{','.join(PROJECT['project']['optional-dependencies'])}]"
SERVER = "src/leangraph_mcp"
LOCKED = ("--quiet", "--constraint", str(ROOT / "requirements.lock"))
API_REFERENCE = ("python", "-m", "tests.api_reference", "build/api")
FAST_TESTS = [
    *("tests/graph", "tests/text", "tests/tools"),
    *(f"tests/search/test_{name}.py" for name in ("brief", "context", "signals")),
]

# What `windows` runs by default: each store's file handling, and the CLI's pipes and encodings.
WINDOWS_TESTS = [
    "stores/test_on_windows.py",
    "stores/test_sqlite.py",
    "stores/jsonl/test_backups.py",
    "stores/jsonl/test_outside_edits.py",
    "stores/sql/test_sharing.py::test_a_killed_writer_leaves_whole_changes_and_no_lock",
    "stores/sql/test_sqlite_backups.py",
    "stores/sql/test_sqlite_file.py",
    "stores/team/test_team_files.py",
    "project/test_checkout.py",
    "project/test_identity.py",
    "cli/test_input.py",
]
# What `windows -- --all` leaves out. These need a browser, PostgreSQL, or an extension that does
# not work under Wine 8, such as pydantic's.
NOT_UNDER_WINE = [
    "integrations",
    "server",
    "ui",
    "cli/test_hook_events.py::test_without_the_model_it_goes_by_words_and_downloads_nothing",
    "search/test_hybrid.py",
    "search/test_local_embedder.py",
    "stores/test_postgres.py",
    "stores/sql/test_postgres_link.py",
    "test_docs.py",
    "test_examples.py",
]


@nox.session
def checks(session: nox.Session) -> None:
    """The linters, the API reference and the tests. Arguments go to pytest alone."""
    groups = nox.project.dependency_groups(PROJECT, "test", "lint")
    session.install(*LOCKED, "-e", EVERYTHING, "-e", SERVER, *groups)
    if not session.posargs:
        session.run("ruff", "check")
        session.run("ruff", "format", "--check")
        session.run("mypy")
        session.run("lint-imports", "--no-cache")
        session.run(*API_REFERENCE)
        session.run("deptry", "src/leangraph")
        session.run("deptry", SERVER, f"--config={SERVER}/pyproject.toml")
    # The tests start hundreds of processes, which would each compile the source again.
    env = {"PYTHONDONTWRITEBYTECODE": None}
    session.run("pytest", "-q", "-n", "auto", "--dist", "worksteal", *session.posargs, env=env)


@nox.session(reuse_venv=False)
def packaging(session: nox.Session) -> None:
    """Install both distributions outside the checkout, from wheels and from git, and use them."""
    session.install(*LOCKED, "build")
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        for source in (ROOT, ROOT / SERVER):
            session.run("python", "-m", "build", "--outdir", "dist", str(source), silent=True)
        sources = [[str(wheel) for wheel in Path("dist").glob("*.whl")]]
        if shutil.which("git") and (ROOT / ".git").exists():
            url = f"git+{ROOT.as_uri()}"
            sources.append([url, f"{url}#subdirectory={SERVER}"])
        else:
            session.warn("Not installing from a git URL: that needs git and a clone.")
        for packages in sources:
            session.install(*LOCKED, *packages)
            session.run("python", "-I", str(ROOT / "tests" / "installed.py"))
            session.run("pip", "uninstall", "--quiet", "--yes", "leangraph", "leangraph-mcp")


@nox.session
def windows(session: nox.Session) -> None:
    """Some tests on Windows Python under Wine. Pass --all for every one, or pytest's arguments."""
    if missing := [name for name in ("wine", "micromamba") if not shutil.which(name)]:
        stop = session.error if os.environ.get("LEANGRAPH_TEST_EVERYTHING") else session.skip
        stop(f"it needs {' and '.join(missing)}")
    tests = session.posargs or [f"tests/{name}" for name in WINDOWS_TESTS]
    if "--all" in tests:
        tests = [argument for argument in tests if argument != "--all"]
        tests += [f"--{'deselect' if '::' in n else 'ignore'}=tests/{n}" for n in NOT_UNDER_WINE]
    # Not in the checkout: Wine's folder has a link to the root of the file system.
    with tempfile.TemporaryDirectory() as name:
        python = _windows_python(session, Path(name, "python"))
        prefix = Path(name, "wine")
        session.env.update(
            WINEPREFIX=str(prefix),
            WINEDEBUG="-all",
            # No .NET, browser or debugger. The desktop would keep a child's pipes open, and the
            # device manager makes each `stat` slow.
            # NumPy needs Microsoft's own C library, which comes with this Python.
            WINEDLLOVERRIDES="mscoree,mshtml,explorer.exe,winedbg.exe,winedevice.exe=;ucrtbase=n,b",
            LANG="C.UTF-8",
            LC_ALL=None,
            PYTHONDONTWRITEBYTECODE=None,
            # There is no git, Node or PostgreSQL for Windows here, so their tests may skip.
            LEANGRAPH_TEST_EVERYTHING=None,
            LEANGRAPH_TEST_POSTGRES_BIN=None,
            LEANGRAPH_TEST_SHARE=r"\\server\share",
        )
        try:
            _wine(session, "winecfg", "-v", "win10")
            (prefix / "dosdevices/unc/server/share").mkdir(parents=True)
            # Only a pip that runs on Windows makes the programs' .exe launchers.
            options = ("--quiet", "--no-index", "--no-deps", "--no-warn-script-location")
            _wine(session, python, "-m", "pip", "install", *options, *python.parent.glob("*.whl"))
            # The project's filter names a pydantic class, and pydantic is not installed.
            pytest = ("pytest", "-q", "-n", "auto", "--dist=worksteal", "-o", "filterwarnings=")
            _wine(session, python, "-m", *pytest, *tests)
        finally:
            session.run("wineserver", "--kill", external=True, success_codes=[0, 1])


def _windows_python(session: nox.Session, folder: Path) -> Path:
    """Install it with our dependencies, and leave our own two wheels beside it."""
    session.install("--quiet", "uv")
    session.run(
        *("micromamba", "create", "--yes", "--quiet", f"--prefix={folder}", "--platform=win-64"),
        *("--override-channels", "--channel=conda-forge", "python=3.12"),
        external=True,
    )
    packages = folder / "Lib/site-packages"
    session.run(
        *("uv", "pip", "install", *LOCKED, f"--target={packages}", "--python-platform=windows"),
        *(
            "--python-version=3.12",
            "--requirement=pyproject.toml",
            "--extra=semantic",
            "--extra=ui",
        ),
        *("hypothesis", "pip", "pytest", "pytest-asyncio", "pytest-xdist"),
    )
    session.run("uv", "build", "--quiet", "--wheel", "--all-packages", f"--out-dir={folder}")
    # Wine 8 crashes in these two, and Python does without them.
    (folder / "DLLs/_wmi.pyd").unlink()
    (packages / "wine.pth").write_text("import _winapi; del _winapi.CopyFile2\n")
    return folder / "python.exe"


def _wine(session: nox.Session, *command: str | Path) -> None:
    # Under Wine, Python does not start if its output goes to a file.
    script = 'wine "$@" </dev/null 2>&1 | cat'
    session.run("bash", "-o", "pipefail", "-c", script, "-", *command, external=True)


@nox.session(default=False, reuse_venv=False)
def lowest(session: nox.Session) -> None:
    """The tests, with the oldest allowed version of each dependency. Arguments go to pytest."""
    session.install("--quiet", "uv")
    install = ("uv", "pip", "install", "--quiet")
    session.run(*install, "--resolution=lowest-direct", "-e", EVERYTHING, "-e", SERVER)
    # Without these pins, a test tool could upgrade what is being tested.
    pins = Path(session.virtualenv.location, "pins.txt")
    with pins.open("w") as file:
        session.run("uv", "pip", "freeze", "--exclude-editable", stdout=file, stderr=None)
    session.run(*install, f"--constraint={pins}", "--group=test")
    session.run("pytest", "-q", "-n", "auto", "--dist", "worksteal", *session.posargs)


@nox.session(default=False)
def fast(session: nox.Session) -> None:
    """The tests of the library's rules, on the store in memory. They take under a minute."""
    session.install(*LOCKED, "-e", ".", "hypothesis", "pytest", "pytest-asyncio", "pytest-xdist")
    others = "not jsonl and not sqlite and not postgres and not random"
    options = ("-q", "-n", "auto", "-k", others, "-o", "filterwarnings=")
    session.run("pytest", *options, *FAST_TESTS, env={"PYTHONDONTWRITEBYTECODE": None})


@nox.session(default=False)
def docs(session: nox.Session) -> None:
    """Build the API reference in build/api."""
    session.install(*LOCKED, "-e", EVERYTHING, "pdoc", "pytest")
    session.run(*API_REFERENCE)


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """`nox -s bench -- --help` lists the parts and options."""
    groups = nox.project.dependency_groups(PROJECT, "bench", "test")
    session.install(*LOCKED, ".[semantic,postgres]", f"./{SERVER}", *groups)
    session.run("python", "-m", "tests.benchmarks", *session.posargs)


@nox.session(default=False)
def lock(session: nox.Session) -> None:
    """Pin what the checks install, in requirements.lock. Pass --upgrade to move the pins."""
    session.install("uv")
    groups = [f"--group={group}" for group in PROJECT["dependency-groups"]]
    session.run(
        *("uv", "pip", "compile", "pyproject.toml", f"{SERVER}/pyproject.toml", *groups),
        *("--all-extras", "--universal", "--python-version=3.11", "--no-annotate", "--quiet"),
        *("--no-emit-package=leangraph", "--custom-compile-command=nox -s lock"),
        *("--output-file=requirements.lock", *session.posargs),
    )

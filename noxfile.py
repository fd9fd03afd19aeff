"""`nox` runs every check; `nox -s bench` runs the benchmarks."""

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


@nox.session
def checks(session: nox.Session) -> None:
    """ruff, mypy, import-linter and the tests. Arguments go to pytest alone."""
    groups = nox.project.dependency_groups(PROJECT, "test", "lint")
    session.install(*LOCKED, "-e", EVERYTHING, "-e", SERVER, *groups)
    if not session.posargs:
        session.run("ruff", "check")
        session.run("ruff", "format", "--check")
        session.run("mypy")
        session.run("lint-imports", "--no-cache")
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

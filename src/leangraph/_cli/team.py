"""Commands for the memory that a team keeps in its repository."""

import attrs

from leangraph._cli import terminal
from leangraph._cli.call import Call
from leangraph._cli.command import OF_ENTITY, arg, command, flag
from leangraph._graph.sharing import unfit
from leangraph._model import GLOBAL, PERSONAL, REPOSITORY, Fact
from leangraph._stores.team import paths
from leangraph._text.display import counted, label, one_line
from leangraph._workspace import Workspace
from leangraph.errors import InputError


@command("", flag("--no-move", "leave this project's existing facts where they are"))
def init(call: Call) -> None:
    """Start a memory in this git repository, which the team shares by committing it.

    It shows this project's facts, and offers to move them there from your personal memory.
    --yes accepts. Preferences, pending work and messages stay personal.
    """
    project = call.workspace.project
    root = project.root
    if root is None or not (root / ".git").exists():
        raise InputError("This folder is not in a project's git repository. Run `git init` first.")
    folder = root / paths.NAME
    existed = paths.is_team_store(folder)
    paths.create(folder)
    lines = [f"{folder} {'is already' if existed else 'is now'} this repository's memory."]
    settings = attrs.evolve(call.settings, with_team=True)
    graph = call.enter_context(Workspace(settings, root)).graph.using(
        agent=call.args.agent or "cli"
    )
    scopes = set(project.scopes) - {GLOBAL}
    # What was archived, replaced or has expired is of no use to the team.
    own = (r for r in graph.records() if isinstance(r, Fact) and r.scope in scopes)
    facts = (
        []
        if call.args.no_move
        else [f for f in own if f.state == "current" and not f.has_expired()]
    )
    offered = [
        f for f, why in zip(facts, unfit(facts, project.scopes, root), strict=True) if not why
    ]
    revision = None
    if offered:
        listing = (f"- {label(f.id)} {label(f.entity)}: {one_line(f.text)}" for f in offered)
        lines += [f"To move from your personal memory, {counted(len(offered), 'fact')}:", *listing]
    if kept := len(facts) - len(offered):
        lines.append(
            f"{counted(kept, 'fact')} will stay personal: preferences, pending work, messages, "
            "credentials, and lines of files that git ignores."
        )
    if not (call.args.quiet or call.args.json):
        terminal.show("\n".join(lines))
        lines = []
    if offered and (call.args.yes or terminal.ask("Move those facts into the repository?")):
        outcome = graph.move(*(fact.id for fact in offered), to=REPOSITORY)
        revision = outcome.revision
        lines.append(f"{outcome} (revision {revision})")
    elif offered:
        lines.append("To move them all, run `leangraph init --yes`; for some, `leangraph move`.")
    lines.append(f"To share it, review and commit the folder: git add {paths.NAME}")
    data = {"folder": str(folder), "created": not existed, "offered": offered}
    data |= {"moved": len(offered) if revision else 0, "revision": revision}
    call.print("" if call.args.quiet else "\n".join(lines), data)


@command(
    f"3f9a1c27b04e5d --to {PERSONAL}",
    arg("facts", "ids, or - to read them; with --entity, parts of their text", nargs="+"),
    OF_ENTITY,
    arg("--to", "where they go", required=True, choices=(REPOSITORY, PERSONAL)),
)
def move(call: Call) -> None:
    """Move facts between the repository's memory and your personal one."""
    call.report_write(call.graph.move(*call.fact_ids(call.args.facts), to=call.args.to))

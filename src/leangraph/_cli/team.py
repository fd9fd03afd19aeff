"""Commands for the memory that a team keeps in its repository."""

import attrs

from leangraph._cli import terminal
from leangraph._cli.call import Call
from leangraph._cli.command import arg, command, flag
from leangraph._graph import checks
from leangraph._model import GLOBAL, MESSAGE, Entity, Fact
from leangraph._stores.team import layout
from leangraph._stores.team.names import PERSONAL, REPOSITORY
from leangraph._text.credentials import credential_in
from leangraph._text.display import counted
from leangraph._workspace import Workspace
from leangraph.errors import InputError
from leangraph.tools._scopes import is_about_user


@command("", flag("--no-move", "leave this project's existing facts where they are"))
def init(call: Call) -> None:
    """Start a memory in this git repository, which the team shares by committing it.

    It offers to move this project's facts there from your personal memory. --yes accepts.
    """
    project = call.workspace.project
    root = project.root
    if root is None or not (root / ".git").exists():
        raise InputError("This folder is not in a project's git repository. Run `git init` first.")
    folder = root / layout.NAME
    existed = layout.is_team_store(folder)
    layout.create(folder)
    lines = [f"{folder} {'is already' if existed else 'is now'} this repository's memory."]
    settings = attrs.evolve(call.settings, with_team=True)
    graph = call.enter_context(Workspace(settings, root)).graph.using(
        agent=call.args.agent or "cli"
    )
    scopes = set(project.scopes) - {GLOBAL}
    records = list(graph.records())
    entities = {record.name: record for record in records if isinstance(record, Entity)}
    facts = [r for r in records if isinstance(r, Fact) and r.scope in scopes and not r.layer]
    ids = [fact.id for fact in facts if _may_be_shared(fact, entities.get(fact.entity))]
    moved, revision, found = 0, None, counted(len(ids), "fact")
    if ids and not call.args.no_move:
        question = f"Move this project's {found} from your personal memory into the repository?"
        if call.args.yes or terminal.ask(question):
            outcome = graph.move(*ids, to=REPOSITORY)
            moved, revision = len(ids), outcome.revision
            lines.append(f"{outcome} (revision {revision})")
        else:
            lines.append(f"This project has {found} in your personal memory.")
            lines.append("To move them into the repository, run `leangraph init --yes`.")
    lines.append(f"To share it, review and commit the folder: git add {layout.NAME}")
    data = {"folder": str(folder), "created": not existed, "moved": moved, "revision": revision}
    call.print("" if call.args.quiet else "\n".join(lines), data)


def _may_be_shared(fact: Fact, entity: Entity | None) -> bool:
    is_private = fact.kind == MESSAGE or is_about_user(fact.text, entity, fact.kind)
    return not is_private and not credential_in("\n".join(checks.texts_of(fact)))


@command(
    f"3f9a1c27b04e5d --to {PERSONAL}",
    arg("facts", "ids, or - to read them; with --entity, parts of their text", nargs="+"),
    arg("--entity", "the entity that the facts are about", metavar="NAME"),
    arg("--to", "where they go", required=True, choices=(REPOSITORY, PERSONAL)),
)
def move(call: Call) -> None:
    """Move facts between the repository's memory and your personal one."""
    call.report_write(call.graph.move(*call.fact_ids(call.args.facts), to=call.args.to))

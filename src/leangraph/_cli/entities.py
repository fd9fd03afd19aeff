"""Commands on entities and their relations."""

from contextlib import suppress

from leangraph._cli.call import Call
from leangraph._cli.command import (
    AS_OF,
    MAX_TOKENS,
    OFFSET,
    SCOPE_OPTIONS,
    SHARE,
    WRITE_SCOPE,
    Exit,
    arg,
    command,
    flag,
)
from leangraph._cli.reading import print_fact
from leangraph._graph.lookup import is_same_name
from leangraph._model import DEFAULT_TYPE
from leangraph._text.display import label
from leangraph.errors import ConflictError, InputError, NotFoundError
from leangraph.results._browsing import no_entity

_NAME = arg("name", "an entity's name")
_RELATION = (
    arg("subject", "an entity's name", metavar="FROM"),
    arg("type", "a verb, such as depends_on"),
    arg("object", "an entity's name", metavar="TO"),
)


@command(
    "shop-backend --related",
    arg("names", "entity names, or one fact's id", nargs="+", metavar="NAME"),
    flag("--related", "first the rules and pending work that touch them"),
    arg("--query", "only the facts that match these words"),
    *SCOPE_OPTIONS,
    OFFSET,
    MAX_TOKENS,
    AS_OF,
)
def show(call: Call) -> int:
    """Show entities with their facts and relations, or one fact by its id."""
    args = call.args
    options = call.options("related", "query", "offset", "max_tokens")
    opened = call.browsing().open_entities(args.names, **options)
    if not opened.entities:
        if len(args.names) == 1:
            with suppress(NotFoundError):
                print_fact(call, call.graph.get(args.names[0]))
                return Exit.OK
        raise NotFoundError(str(opened))
    call.answer(opened)
    return Exit.NOT_FOUND if opened.missing else Exit.OK


@command(
    "--type service",
    arg("--type", "list only this type"),
    *SCOPE_OPTIONS,
    OFFSET,
    MAX_TOKENS,
    AS_OF,
)
def entities(call: Call) -> None:
    """List entity names by type, with their counts of facts."""
    call.answer(call.browsing().index(**call.options("type", "offset", "max_tokens")))


@command(
    'shop-backend "NestJS API behind api.example.com" --type service',
    _NAME,
    arg("facts", "its first facts, each in quotes", nargs="*", metavar="fact"),
    arg("--type", "such as service, person, rule or pending", default=DEFAULT_TYPE),
    WRITE_SCOPE,
    SHARE,
)
def create(call: Call) -> None:
    """Create an entity."""
    args = call.args
    view = call.writing()
    known = view.entity(args.name)
    is_taken = known and is_same_name(known.name, args.name) and not args.share
    if is_taken or not (outcome := view.create_entity(args.name, args.type, args.facts)).revision:
        raise ConflictError(f"{label(args.name)} exists. Add to it with `leangraph add --entity`.")
    call.report_write(outcome)


@command("shop-app talks_to shop-backend", *_RELATION, WRITE_SCOPE, SHARE)
def relate(call: Call) -> None:
    """Add a relation between two entities."""
    args = call.args
    call.report_write(call.writing().relate(args.subject, args.type, args.object))


@command("shop-app talks_to shop-backend", *_RELATION, *SCOPE_OPTIONS, SHARE)
def unrelate(call: Call) -> None:
    """Remove a relation."""
    call.report_write(call.browsing().unrelate(call.args.subject, call.args.type, call.args.object))


@command(
    "shop-backend shop-api",
    _NAME,
    arg("new_name", "the name to give it", nargs="?"),
    arg("--type", "the type to give it"),
    *SCOPE_OPTIONS,
    SHARE,
)
def rename(call: Call) -> None:
    """Rename or retype an entity. Its facts, archive and relations follow."""
    args = call.args
    if args.new_name is None and args.type is None:
        raise InputError("Give a new name, or a new type with --type.")
    call.report_write(
        call.browsing().update_entity(args.name, new_name=args.new_name, type=args.type)
    )


@command(
    "shop_backend shop-backend",
    arg("source", "the entity that goes", metavar="ONE"),
    arg("into", "the entity that stays", metavar="OTHER"),
    *SCOPE_OPTIONS,
    SHARE,
)
def merge_entities(call: Call) -> None:
    """Move one entity's facts and relations to another, and delete it."""
    call.report_write(call.browsing().merge_entities(call.args.source, call.args.into))


@command("old-queue --yes", _NAME, *SCOPE_OPTIONS, SHARE)
def rm_entity(call: Call) -> int:
    """Delete an entity with its facts and relations, after asking."""
    name = call.args.name
    if missing := call.browsing().open_entities([name]).missing:
        raise NotFoundError(no_entity(name, missing[name]))
    if not call.confirm(f"Delete {label(name)} with all its facts and relations?"):
        return Exit.ATTENTION
    call.report_write(call.browsing().delete_entity(name))
    return Exit.OK

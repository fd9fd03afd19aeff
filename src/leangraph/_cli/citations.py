"""Commands that compare facts with the code that they are about."""

from leangraph._cli.call import Call
from leangraph._cli.command import FACT_IDS, MAX_TOKENS, OF_ENTITY, SCOPE_OPTIONS, Exit, command
from leangraph._text.display import one_line


@command("--json", *SCOPE_OPTIONS, MAX_TOKENS)
def check(call: Call) -> int:
    """List the facts whose code has changed. With --quiet, only the ids.

    It changes nothing, and exits with 1 if there are any.
    """
    checked = call.scoped().check(max_tokens=call.args.max_tokens)
    if call.args.quiet:
        call.print("\n".join(one_line(item.fact.id) for item in checked.stale), checked)
    else:
        call.answer(checked)
    if not checked.stale:
        return Exit.OK
    if not call.args.json:
        call.note("Correct a fact with `leangraph update`, or `leangraph confirm` that it holds.")
    return Exit.ATTENTION


@command("3f9a1c07d2b84e", FACT_IDS, OF_ENTITY)
def confirm(call: Call) -> None:
    """Say that facts still hold, with the code as it is now."""
    call.report_write(call.graph.confirm(*call.fact_ids(call.args.ids)))

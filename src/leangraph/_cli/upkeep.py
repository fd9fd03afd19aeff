"""Commands that keep a graph tidy."""

from leangraph._cli.call import Call
from leangraph._cli.client_checks import with_client_findings
from leangraph._cli.command import SCOPE_OPTIONS, SHARE, Exit, command, flag, number


@command("--all-scopes", *SCOPE_OPTIONS)
def doctor(call: Call) -> int:
    """Report damage and untidiness, each with its remedy. Also: lint.

    Suggestions are for this project. Damage is reported wherever in the store it is.
    It also checks the clients that are set up.
    It changes nothing, and exits with 1 if there is damage.
    """
    report = with_client_findings(call.browsing().doctor())
    call.answer(report, damaged=report.damaged)
    return Exit.ATTENTION if report.damaged else Exit.OK


@command("")
def compact(call: Call) -> None:
    """Back up, then archive the dated facts that are over each entity's cap."""
    call.report_write(call.graph.compact())


@command(
    "--threshold 0.75",
    number("--threshold", "the least similarity, from 0 to 1", 0.85, float),
    flag("--cross-scope", "compare facts of different scopes too"),
    flag("--merge", "let the newest of each group supersede the others"),
    *SCOPE_OPTIONS,
    SHARE,
)
def dedupe(call: Call) -> None:
    """Find near-duplicate facts, and with --merge, keep the newest."""
    options = call.options("threshold", "cross_scope")
    view = call.graph if call.args.cross_scope and not call.args.share else call.browsing()
    if call.args.merge:
        call.report_write(view.dedupe(**options))
    else:
        call.answer(view.duplicates(**options))


@command("--days 30", number("--days", "keep those superseded in the last N days", 0, float), SHARE)
def prune(call: Call) -> None:
    """Delete superseded, retired and expired facts. `undo` brings them back."""
    call.report_write(call.graph.using(share=call.args.share).prune(days=call.args.days))

"""Shows a person what the hooks gave."""

import time
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from functools import cache
from typing import Any

from leangraph._cli.call import Call
from leangraph._cli.command import command, number
from leangraph._clients.events import Moment
from leangraph._hooks.log import KEPT_DAYS, Entry, HookLog, log_path, store_name
from leangraph._text.display import counted, one_line
from leangraph.errors import InputError, NotFoundError

_WHY = {
    Moment.START: "the brief",
    Moment.PROMPT: "for a prompt",
    Moment.TOOL: "for a file that they cite",
    Moment.EDIT: "for a file that they cite",
    Moment.REFUSAL: "stopped a command or an edit",
    Moment.STOP: "a reminder to save",
}


@command(
    "--days 1",
    number("--days", f"look back this far, at most {KEPT_DAYS} days", 7, float),
    number("--limit", "show this many of the latest answers", 10),
)
def hook_log(call: Call) -> None:
    """Show what the hooks gave and stopped lately, why, and what it cost in tokens."""
    days, limit = min(call.args.days, KEPT_DAYS), call.args.limit
    if not days > 0 or limit < 0:
        raise InputError("--days must be over 0, and --limit must not be negative.")
    with closing(HookLog(store_name(call.settings), on_disk=log_path().exists())) as log:
        entries = log.since(time.time() - days * 86_400)

    @cache
    def text_of(fact_id: str) -> str | None:
        try:
            return call.graph.get(fact_id).text
        except NotFoundError:
            return None

    spoken = [entry for entry in reversed(entries) if entry.tokens]
    answers = [
        {
            **entry._asdict(),
            "time": datetime.fromtimestamp(entry.time, UTC),
            "facts": [
                {"id": fact_id, "text": text_of(fact_id), "signals": signals}
                for fact_id, signals in entry.facts.items()
            ],
        }
        for entry in spoken[:limit]
    ]
    totals = _totals(entries)
    lines = [line for answer in answers for line in _lines(answer)]
    if len(spoken) > limit:
        lines.append(f"({counted(len(spoken) - limit, 'earlier answer')}: raise --limit)")
    call.print("\n".join([_summary(totals, days), *lines]), {**totals, "answers": answers})


def _totals(entries: list[Entry]) -> dict[str, Any]:
    tokens: Counter[Moment] = Counter()
    for entry in entries:
        tokens[Moment.TOOL if entry.moment is Moment.EDIT else entry.moment] += entry.tokens
    prompts = [entry for entry in entries if entry.moment is Moment.PROMPT]
    return {
        "conversations": len({entry.conversation for entry in entries}),
        "prompts": len(prompts),
        "prompts_with_facts": sum(bool(entry.facts) for entry in prompts),
        "stops": sum(entry.moment is Moment.REFUSAL for entry in entries),
        "tokens": tokens.total(),
        "tokens_by_moment": {m.value: tokens[m] for m in _WHY if m is not Moment.EDIT},
    }


def _summary(totals: dict[str, Any], days: float) -> str:
    period = "the last day" if days == 1 else f"the last {days:g} days"
    if not totals["conversations"]:
        return f"No hook has run on this store in {period}. `leangraph doctor` checks the hooks."
    parts = (
        "{start:,} in briefs, {prompt:,} for prompts, {tool:,} for files, {refusal:,} in stops, "
        "{stop:,} in reminders"
    )
    return (
        f"In {period}, the hooks gave about {counted(totals['tokens'], 'token')} to "
        f"{counted(totals['conversations'], 'conversation')}: "
        f"{parts.format_map(totals['tokens_by_moment'])}. "
        f"{totals['prompts_with_facts']:,} of {counted(totals['prompts'], 'prompt')} got facts. "
        f"They stopped {counted(totals['stops'], 'action')}."
    )


def _lines(answer: dict[str, Any]) -> list[str]:
    when = f"{answer['time'].astimezone():%Y-%m-%d %H:%M}"
    lines = [
        f"## {when} {answer['client']} in {answer['folder']}: "
        f"{_WHY[answer['moment']]}, {counted(answer['tokens'], 'token')}"
    ]
    for fact in answer["facts"]:
        lines.append(f"- {fact['id']} {fact['text'] or '(not in this store any more)'}")
        if signals := [f"{name} {share:.2f}" for name, share in fact["signals"].items()]:
            lines.append(f"  score {sum(fact['signals'].values()):.2f}: {', '.join(signals)}")
    return [one_line(line) for line in lines]

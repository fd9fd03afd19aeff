"""Does the answer hold the fact? Real graphs, unrelated questions and LoCoMo."""

import json
import re
import shutil
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import leangraph
from leangraph.tools import Toolbox

GRAPHS = ("logreport", "lucia", "marucs")
UNRELATED = Path(__file__).with_name("unrelated.txt").read_text("utf-8").splitlines()[1:]
_TOOLS = Toolbox()
_TURN = re.compile(r"D\d+:\d+")


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]


def real_graphs(data, folder):
    """A copy of each real graph, by name."""
    return {
        name: Path(shutil.copyfile(data / "graphs" / f"{name}.jsonl", folder / f"{name}.jsonl"))
        for name in GRAPHS
    }


def lookups(data, name):
    """Each look-up's query, style, and the starts of the facts that answer it."""
    facts = {
        r["name"]: r["observations"]
        for r in lines(data / "graphs" / f"{name}.jsonl")
        if "name" in r
    }
    for lookup in lines(data / "graphs" / f"{name}.lookups.jsonl"):
        answers = [facts[answer["entity"]][answer["index"]][:100] for answer in lookup["answers"]]
        yield lookup["query"], lookup["style"], answers


def answered(data, ask):
    """Look-ups answered and asked, by style. `ask(graph name, query)` gives the reply's text."""
    found, asked = Counter(), Counter()
    for name in GRAPHS:
        for query, style, answers in lookups(data, name):
            reply = ask(name, query)
            asked[style] += 1
            found[style] += any(
                a in reply or json.dumps(a, ensure_ascii=False)[1:-1] in reply for a in answers
            )
    return found, asked


def asker(graphs, tool):
    return lambda name, query: _TOOLS.call(graphs[name], tool, {"query": query}).text


def declined(ask):
    """The share of unrelated questions, each put to every graph, answered "nothing known"."""
    replies = [ask(name, question) for name in GRAPHS for question in UNRELATED]
    return sum(reply.startswith("Nothing known") for reply in replies) / len(replies)


def _sessions(sample):
    conversation = sample["conversation"]
    for key, turns in conversation.items():
        if re.fullmatch(r"session_\d+", key):
            when = datetime.strptime(conversation[f"{key}_date_time"], "%I:%M %p on %d %B, %Y")  # noqa: DTZ007
            yield key, when.replace(tzinfo=UTC), turns


def _turns(sample):
    for key, when, turns in _sessions(sample):
        for turn in turns:
            image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            yield (
                key,
                when,
                turn["speaker"],
                f"{turn['speaker']}: {turn['text']}{image}",
                turn["dia_id"],
            )


def observations(sample):
    for key, when, _ in _sessions(sample):
        for speaker, entries in sample["observation"].get(f"{key}_observation", {}).items():
            for text, cited in entries:
                yield key, when, speaker, text, str(cited)


def conversations(data, unit, searcher=None):
    """Each conversation as a graph, the turns that its facts stand for, and its questions."""
    limits = leangraph.Limits(fact_chars=None, facts_per_entity=None)
    for sample in json.loads((data / "locomo-first5.json").read_text("utf-8")):
        graph, stands_for = leangraph.open(":memory:", limits=limits, searcher=searcher), {}
        rows = {"turns": _turns, "observations": observations}[unit](sample)
        with graph.transaction() as tx:
            for key, when, speaker, text, cited in rows:
                source = leangraph.Source(session=key.removeprefix("session_"))
                fact = tx.remember(text, entity=speaker, occurred_at=when, source=source).fact
                stands_for.setdefault(fact.id, set()).update(_TURN.findall(cited))
        valid = {turn[-1] for turn in _turns(sample)}
        questions = [
            (qa["question"], evidence)
            for qa in sample["qa"]
            if qa["category"] <= 4
            and (evidence := valid.intersection(_TURN.findall(str(qa["evidence"]))))
        ]
        yield graph, stands_for, questions

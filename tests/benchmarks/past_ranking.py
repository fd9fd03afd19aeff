"""Scores `past` on real conversations, with all projects in one index, beside SQLite's FTS5."""

import os
import tarfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np

from leangraph._past import scoring
from leangraph._past.index import Index
from leangraph._past.search import search
from tests.benchmarks import quality, ranking

_MOVED = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "XDG_DATA_HOME")
_PLAIN_CHARS = 2_400


@contextmanager
def _indexed(data, home):
    with tarfile.open(data / "conversations" / "home.tar.xz") as archive:
        archive.extractall(home, filter="data")
    environment = {**dict.fromkeys(_MOVED, ""), "HOME": str(home), "USERPROFILE": str(home)}
    with patch.dict(os.environ, environment), Index() as index:
        assert index.update().messages
        yield index


def _marks(question, sessions, text):
    right = not set(sessions).isdisjoint(question["sessions"])
    return right, any(evidence in text for evidence in question["evidence"])


def _ours(index, questions, weights):
    with patch.object(scoring, "WEIGHTS", weights):
        answers = [search(index, question["question"], folder=None) for question in questions]
    return np.array(
        [
            _marks(question, (hit.session for hit in answer.hits), answer.text)
            for question, answer in zip(questions, answers, strict=True)
        ]
    )


def _plain(index, questions):
    joined = "passages JOIN conversations ON conversations.id = conversation"
    sessions, texts = zip(*index.db.execute(f"SELECT session, text FROM {joined}"), strict=True)
    orders = ranking.by_full_text(texts, [question["question"] for question in questions])
    for question, order in zip(questions, orders, strict=True):
        first = list(dict.fromkeys(sessions[row] for row in order))[:5]
        yield _marks(question, first, "\n".join(texts[row] for row in order)[:_PLAIN_CHARS])


def _left_out(index, questions):
    """Each project's marks, with the weights that do best on the other projects."""
    usual = scoring.WEIGHTS
    changes = ({name: w * by} for name, w in usual._asdict().items() for by in (0, 2))
    tried = [_ours(index, questions, usual._replace(**change)) for change in ({}, *changes)]
    projects = np.array([question["project"] for question in questions])
    for project in set(projects):
        yield from max(tried, key=lambda marks: marks[projects != project].sum())[
            projects == project
        ]


def rows(data, home):
    questions = list(quality.lines(data / "conversations" / "questions.jsonl"))
    unrelated = Path(__file__).with_name("unrelated.txt").read_text("utf-8").splitlines()[1:]
    with _indexed(data, home) as index:
        columns = (
            _ours(index, questions, scoring.WEIGHTS),
            list(_left_out(index, questions)),
            list(_plain(index, questions)),
        )
        declined = sum(not search(index, query, folder=None).hits for query in unrelated)
    right, shown = np.sum(columns, axis=1).T
    yield "Earlier conversations", "`past`", "Project left out", "FTS5"
    yield f"Right conversation among five, of {len(questions)}", *right
    yield f"Evidence shown, of {len(questions)}", *shown
    yield f"Unrelated questions that get nothing, of {len(unrelated)}", declined, "", ""

"""The kit as an outsider runs it: on the examples of docs/extending.md, whole and then broken."""

import re
import subprocess
import sys

import pytest

from tests.support import ROOT

_PAGE = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
EXAMPLES = "\n".join(re.findall(r"```python\n(.*?)```", _PAGE, re.DOTALL))

# For each fault: a piece of the examples, what replaces it, and the test that must notice.
FAULTS = {
    "says that it applies a filter, and does not": (
        "    def records(self):",
        "    filters = ['sessions']\n"
        "    def scan(self, where, **options):\n"
        "        return super().scan(type(where)(where.of, states=where.states), **options)\n"
        "    def records(self):",
        "test_scans_and_counts_follow_where_matches",
    ),
    "matches terms whatever their case": (
        "    def records(self):",
        "    def terms(self, *, prefix='', **options):\n"
        "        return super().terms(prefix=prefix.lower(), **options)\n"
        "    def records(self):",
        "test_the_vocabulary_follows_index_terms",
    ),
    "does not roll back": (
        "dict(rows), dict(log)",
        "rows, log",
        "test_an_exception_undoes_the_whole_write",
    ),
    "has no write lock": ("with self.lock:", "if True:", "test_writers_take_turns"),
    "keeps erased text in its history": (
        "self.log[revision] = change",
        "self.log.setdefault(revision, change)",
        "test_a_purged_entity_is_in_no_answer",
    ),
    "loses the revision with the history": (
        "draft.new_revision",
        "max((n for n in draft.log if draft.log[n]), default=0)",
        "test_forgetting_history_keeps_the_records_and_the_revision",
    ),
    "searches past the filter": (
        "reader.scan(query.where)",
        "reader.scan(type(query.where)(query.where.of))",
        "test_filters_apply_before_the_limit",
    ),
    "puts the worst candidate first": (
        "-candidate.score",
        "candidate.score < 0.6 or candidate.score - 1",
        "test_candidates_are_few_distinct_and_best_first",
    ),
}


def run_pytest(source, folder, *arguments):
    (folder / "test_mine.py").write_text(source, encoding="utf-8")
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_documented_store_and_searcher_pass(tmp_path):
    done = run_pytest(EXAMPLES, tmp_path, "-Werror")
    assert done.returncode == pytest.ExitCode.OK, done.stdout
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 40


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_store_or_searcher_fails(fault, tmp_path):
    right, wrong, test = FAULTS[fault]
    assert EXAMPLES.count(right) == 1
    done = run_pytest(EXAMPLES.replace(right, wrong), tmp_path, "-k", test)
    assert done.returncode == pytest.ExitCode.TESTS_FAILED, done.stdout
    assert re.search(rf"FAILED \S+::{test}", done.stdout)

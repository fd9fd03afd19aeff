"""A tool call that needs no answer passes without the library, and no other call does."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

import leangraph
from leangraph._stores.team import paths

RULE, CITED = "Deploys go through the pipeline", "Charges are retried three times"
DEPLOY = {"tool_name": "Bash", "tool_input": {"command": "make deploy"}}
READ = {"tool_name": "Read", "tool_input": {"file_path": "billing.py"}}
EDIT = {**READ, "tool_name": "Edit"}


class Hook:
    def __init__(self, cli):
        self.cli, self.options, self.env = cli, [], {"PYTHONPROFILEIMPORTTIME": "1"}

    def __call__(self, event):
        payload = {"session_id": "one", "hook_event_name": "PreToolUse", **event}
        out, self.imports = self.cli.run(
            "hook", "claude-code", *self.options, input=json.dumps(payload), env=self.env
        )
        return out

    def passes_quickly(self, event):
        return self(event) == "" and "attr" not in self.imports.split()

    def settle(self, event=DEPLOY):
        """A list is saved only once the files' times can tell of a further change."""
        for _ in range(6):
            if self.passes_quickly(event):
                return
            time.sleep(0.04)
        pytest.fail("The hook keeps loading the library.")


@pytest.fixture
def hook(cli):
    git(cli, "init", "-q")
    (cli.folder / "billing.py").write_text("RETRIES = 3\n")
    remember(cli, cli.store, "Tags are signed", before=["git tag unsigned"])
    return Hook(cli)


def git(cli, *arguments):
    subprocess.run(["git", *arguments], cwd=cli.folder, env=cli.env, check=True)


def remember(cli, store, text, **details):
    with leangraph.open(store, root=cli.folder) as graph:
        return graph.remember(text, **details).fact


def test_a_quiet_call_imports_neither_attrs_nor_the_stores_and_is_logged(cli, hook):
    hook.settle()
    for event in (DEPLOY, READ, EDIT):
        assert hook.passes_quickly(event)
        assert "leangraph._stores" not in hook.imports
    with closing(sqlite3.connect(cli.home / ".leangraph" / "hooks.db")) as log:
        moments = [moment for (moment,) in log.execute("SELECT moment FROM entries ORDER BY id")]
    assert moments[-3:] == ["tool", "tool", "edit"]


@pytest.mark.parametrize("name", ["memory.jsonl", "memory.db"])
def test_a_rule_saved_a_moment_ago_stops_the_next_call(cli, hook, name):
    hook.options = ["--store", store := cli.home / name]
    with leangraph.open(store) as graph:
        graph.remember("Tags are signed")
        hook.settle()
        graph.remember(RULE, before=["make deploy"])
        assert RULE in hook(DEPLOY)


def test_a_list_that_is_up_to_date_lets_no_match_pass(cli, hook):
    remember(cli, cli.store, RULE, before=["edit:billing.py"])
    remember(cli, cli.store, CITED, cites=["billing.py:1"])
    hook.settle()
    assert RULE in hook(EDIT)
    assert CITED in hook(READ)
    hook.settle(READ)


@pytest.mark.parametrize("change", ["first pull", "pull", "edit in place"])
def test_a_change_to_the_teams_files_is_seen(cli, hook, change):
    paths.create(source := cli.home.parent / paths.NAME)
    remember(cli, source, RULE, before=["make deplox"])
    (file,) = (source / paths.FACTS).rglob("*.md")
    team, text = cli.folder / paths.NAME, file.read_text().replace("deplox", "deploy")
    if change == "pull":
        paths.create(team)
    elif change == "edit in place":
        shutil.copytree(source, team, ignore=shutil.ignore_patterns(paths.LOCAL))
    hook.settle()
    paths.create(team)
    (target := team / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text)
    assert RULE in hook(DEPLOY)


def test_a_new_remote_brings_its_projects_rules(cli, hook):
    remember(cli, cli.store, RULE, before=["make deploy"], scope="project:example.com/a/shop")
    hook.settle()
    git(cli, "remote", "add", "origin", "https://example.com/a/shop")
    assert RULE in hook(DEPLOY)


def test_a_variable_that_leads_to_another_store_is_followed(cli, hook):
    remember(cli, cli.home / "b.jsonl", RULE, before=["make deploy"])
    hook.env |= {"LEANGRAPH_STORE": "~/${WHICH}.jsonl", "WHICH": "a"}
    hook.settle()
    hook.env["WHICH"] = "b"
    assert RULE in hook(DEPLOY)


def test_the_brief_comes_with_the_first_call_after_a_compaction(cli, hook):
    remember(cli, cli.store, RULE, pinned=True)
    hook.settle()
    cli("hook", "copilot", input=json.dumps({"session_id": "one", "hook_event_name": "PreCompact"}))
    assert RULE in hook(DEPLOY)


def test_the_list_is_private_holds_no_readable_word_and_may_be_damaged(cli, hook):
    hook.settle()
    (file,) = (cli.home / ".leangraph" / "watchlists").iterdir()
    assert os.name == "nt" or file.stat().st_mode & 0o077 == 0
    assert b"signed" not in file.read_bytes()
    file.write_bytes(file.read_bytes()[:-5])
    assert "signed" in hook({**DEPLOY, "tool_input": {"command": "git tag unsigned"}})

import os
import re
from datetime import UTC, datetime, timedelta, timezone

import pytest

from leangraph import Source
from tests.support.files import repository


def test_notes_are_shared_by_clones_and_not_by_repositories_of_one_name(cli, memory):
    first = repository(cli.home / "a" / "api", "https://example.com/bakery/api.git")
    other = repository(cli.home / "b" / "api", "https://example.com/library/api.git")
    clone = repository(cli.home / "hotfix", "git@example.com:bakery/api")
    memory.remember("Migrations need a backup", scope="project:api")
    cli("add", "Migrations run with the flour-db script", cwd=first)
    assert "flour-db" in cli("inject", "how do migrations run?", cwd=clone)
    seen = cli("search", "migrations", cwd=other)
    assert ("flour-db" in seen, "backup" in seen) == (False, False)
    assert "backup" in cli("search", "migrations", cwd=first)


def test_notes_outlast_a_move_and_a_first_remote(cli):
    (cli.folder / ".git").mkdir()
    (cli.folder / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    cli("add", "Never push on Fridays", "--kind", "rule")
    moved = cli.folder.rename(cli.home / "store")
    (moved / ".git" / "config").write_text('[remote "origin"]\nurl = git@example.com:a/store\n')
    assert "Fridays" in cli("brief", cwd=moved)
    assert cli("brief", cwd=cli.home) == ""


def test_check_fails_while_cited_code_differs_until_it_is_confirmed(cli):
    (source := repository(cli.folder, "git@example.com:a/shop") / "src").mkdir()
    (source / "app.py").write_text("TIMEOUT = 30\n")
    fact = cli("add", "TIMEOUT is 30 seconds", "--cite", "app.py:1", "-q", cwd=source).strip()
    assert "src/app.py:1: TIMEOUT = 30" in cli("get", fact)
    (source / "app.py").write_text("TIMEOUT = 60\n")
    assert "TIMEOUT = 60" in cli("check", code=1)
    cli("confirm", "-", input=cli("check", "-q", code=1))
    assert cli.json("check")["stale"] == []
    assert "inside a project" in cli.fails(2, "add", "x", "--cite", "app.py", cwd=cli.home)


def test_a_key_supersedes_and_fields_can_be_cleared(cli, memory):
    cli("add", "Lives in Lisbon", "--key", "city")
    fact = cli("add", "Lives in Porto", "--key", "city", "--expires", "7d", "-q").strip()
    assert [(f.id, bool(f.expires_at)) for f in memory.facts()] == [(fact, True)]
    cli("update", fact, "--clear", "expires,key")
    assert (memory.get(fact).expires_at, memory.get(fact).fact_key) == (None, None)


def test_when_is_set_shown_and_cleared(cli, memory):
    fact = cli("add", "Use pnpm", "--when", "adding a dependency", "-q").strip()
    assert "when       adding a dependency" in cli("get", fact)
    cli("update", fact, "--when", "upgrading")
    assert '"when":"upgrading"' in cli("get", fact, "--json").replace(" ", "")
    cli("update", fact, "--clear", "when")
    assert memory.get(fact).when is None


def test_before_is_set_shown_and_cleared(cli, memory):
    fact = cli("add", "Ask first", "--before", "git push", "--before", "edit:a,b", "-q").strip()
    assert "before     git push, edit:a,b" in cli("get", fact)
    cli("update", fact, "--before", "rm")
    assert '"before":["rm"]' in "".join(cli("get", fact, "--json").split())
    cli("update", fact, "--clear", "before")
    assert memory.get(fact).before == ()


def test_reads_filter_by_time_session_and_metadata(cli, memory):
    memory.remember("invoice one", occurred_at="2025-03-01", metadata={"customer": "acme"})
    memory.remember("invoice two", occurred_at="2025-03-09", source=Source(session="chat"))
    for command, option, value, kept in [
        (["list"], "--since", "2025-03-02", "two"),
        (["search", "invoice"], "--until", "2025-03-01", "one"),
        (["context", "invoice"], "--session", "chat", "two"),
        (["list"], "--metadata", '{"customer": "acme"}', "one"),
    ]:
        assert re.findall(r"invoice (one|two)", cli(*command, option, value)) == [kept]


@pytest.mark.skipif(os.name == "nt", reason="Windows does not take its time zone from TZ")
def test_days_are_the_users_own(cli):
    # At any time, one of these two zones is on another day than UTC.
    hours = -12 if datetime.now(UTC).hour < 11 else 14
    cli.env["TZ"] = f"FAR{-hours:+}"
    today = datetime.now(timezone(timedelta(hours=hours))).date()
    cli("add", "Replaced the router")
    assert "router" in cli("list", "--as-of", today)
    assert "router" not in cli("list", "--as-of", today - timedelta(days=1))
    cli.env["TZ"] = "FAR+8"
    cli("add", "Repaired the freezer", "--occurred-at", "2025-03-03T05:30:00Z")
    assert "2025-03-02" in cli("context", "freezer")

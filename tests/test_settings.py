from pathlib import Path

import pytest

from leangraph import InputError, Limits
from leangraph.programs import Settings


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def store(given=None):
    return Settings.from_environment(store=given).store


def test_the_store_is_found_in_order(home, monkeypatch):
    assert Path(store()) == home / ".leangraph" / "memory.jsonl"
    (inherited := home / ".claude" / "memory-graph" / "memory.jsonl").parent.mkdir(parents=True)
    inherited.touch()
    assert Path(store()) == inherited
    for variable in ("MEMORY_FILE_PATH", "LEANGRAPH_STORE"):
        monkeypatch.setenv(variable, f"{variable}.jsonl")
        assert Path(store()) == home / f"{variable}.jsonl"
    assert Path(store("given.jsonl")) == home / "given.jsonl"


@pytest.mark.parametrize(
    "spelling", ["$DIR", "${DIR}", "${env:DIR}", "%DIR%", "${UNSET:-notes}", "~/x/../notes"]
)
def test_variables_are_expanded(home, monkeypatch, spelling):
    monkeypatch.setenv("DIR", "notes")
    assert Path(store(f"{spelling}/m.jsonl")) == home / "notes" / "m.jsonl"


def test_a_urls_password_is_left_alone_and_never_shown():
    settings = Settings.from_environment(store="postgresql://u:pa$word%abc%@localhost/db")
    assert settings.store == "postgresql://u:pa$word%abc%@localhost/db"
    assert "word" not in repr(settings)


def test_memory_leans_settings_are_read(monkeypatch):
    for name, value in {
        "OBS_MAX_CHARS": "200",
        "OBS_MAX": "off",
        "SEARCH_LIMIT": "3",
        "BACKUPS_KEPT": "2",
    }.items():
        monkeypatch.setenv(f"MEMORY_{name}", value)
    monkeypatch.setenv("LEANGRAPH_ALLOW_CREDENTIALS", "1")
    settings = Settings.from_environment()
    assert settings.limits == Limits(
        fact_chars=200, facts_per_entity=None, backups_kept=2, refuse_credentials=False
    )
    assert settings.search_limit == 3
    monkeypatch.setenv("MEMORY_OBS_MAX", "lots")
    with pytest.raises(InputError, match="MEMORY_OBS_MAX must be a whole number"):
        Settings.from_environment()

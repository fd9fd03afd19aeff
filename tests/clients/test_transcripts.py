import json
import sqlite3
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

from leangraph._clients.transcripts import Said, read, transcripts
from leangraph._hooks.conversation import INVITATION, REFUSAL, REMINDER

WHEN, SECONDS = "2026-01-02T03:04:05.000Z", 1767323045.0
TALK = [("user", "Why is it red?"), ("assistant", "I will look."), ("command", "make test")]
PROMPT, ANSWER, COMMAND = (text for _, text in TALK)
MEMORY = "<memory>\n- [rule] Use tabs.\n</memory>"
CLAUDE = ".claude/projects/-shop/s1.jsonl"
CODEX = ".codex/sessions/2026/01/02/rollout-s1.jsonl"
COPILOT = ".copilot/session-state/s1/events.jsonl"
GEMINI = ".gemini/tmp/shop/chats/session-1.jsonl"
OPENCODE = ".local/share/opencode/opencode.db"


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "COPILOT_HOME",
        "GEMINI_CLI_HOME",
        "XDG_DATA_HOME",
        "OPENCODE_DB",
    ):
        monkeypatch.delenv(name, raising=False)
    write(".gemini/tmp/shop/.project_root", b"/shop")


def lines(*records):
    return b"".join(json.dumps(r, separators=(",", ":")).encode() + b"\n" for r in records)


def write(name, content):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def talk(state=None):
    (transcript,) = transcripts()
    return [(s.role, s.text) for s in read(transcript, {} if state is None else state)]


def claude(kind, content, **more):
    place = {"sessionId": "s1", "cwd": "/shop", "gitBranch": "fix", "timestamp": WHEN}
    return {"parentUuid": None, "type": kind, "message": {"content": content}, **place, **more}


def codex(kind, **payload):
    return {"timestamp": WHEN, "type": kind, "payload": payload}


def codex_item(kind, text):
    return codex(
        "event_msg", type="item_completed", item={"type": kind, "content": [{"text": text}]}
    )


def copilot(kind, **data):
    return {"type": kind, "data": data, "timestamp": WHEN}


def gemini(key, kind, content, **more):
    return {"id": key, "timestamp": WHEN, "type": kind, "content": content, **more}


META = codex("session_meta", id="s1", cwd="/shop", source="cli", git={"branch": "fix"})
RUN = {"command": COMMAND}
SAMPLES = {
    "claude": (
        CLAUDE,
        [
            claude("user", "<command-name>/clear</command-name>\n<command-args>x</command-args>"),
            claude("user", "A skill's text", isMeta=True),
            claude("user", "A summary", isCompactSummary=True),
            claude("user", "Implement the plan", planContent="plan"),
            claude("user", "Finished", origin={"kind": "task-notification"}),
            claude("user", "[Request interrupted by user]"),
            claude("user", [{"type": "text", "text": f"<ide_selection>x</ide_selection>{PROMPT}"}]),
            claude("user", "A subagent's task", isSidechain=True),
            claude(
                "assistant", [{"text": ANSWER}, {"type": "tool_use", "name": "Bash", "input": RUN}]
            ),
            claude(
                "user", [{"type": "tool_result", "content": "ok"}, {"type": "text", "text": "ok"}]
            ),
        ],
    ),
    "old codex": (
        CODEX,
        [
            META,
            codex("session_meta", id="parent", source="exec"),
            codex("response_item", type="message", role="user", content=[{"text": PROMPT}]),
            codex(
                "event_msg", type="user_message", message="PLEASE IMPLEMENT THIS PLAN:\nAll of it"
            ),
            codex(
                "event_msg",
                type="user_message",
                message=f"# Files:\na\n## My request for Codex:\n{PROMPT}",
            ),
            codex("event_msg", type="agent_message", message=ANSWER),
            codex(
                "response_item",
                type="function_call",
                name="shell",
                arguments=json.dumps({"command": ["bash", "-lc", COMMAND]}),
            ),
        ],
    ),
    "new codex": (
        CODEX,
        [
            META,
            codex_item("UserMessage", PROMPT),
            codex("event_msg", type="user_message", message=PROMPT),
            codex_item("AgentMessage", ANSWER),
            codex(
                "response_item",
                type="custom_tool_call",
                name="exec",
                input="await tools.exec_command({cmd: 'make test'})",
            ),
        ],
    ),
    "copilot": (
        COPILOT,
        [
            copilot("session.start", sessionId="s1", context={"cwd": "/shop", "branch": "fix"}),
            copilot("user.message", content=PROMPT, transformedContent=f"{PROMPT} Use tabs."),
            copilot("user.message", content="A skill's text", source="skill-pdf"),
            {**copilot("user.message", content="A subagent's task"), "agentId": "a"},
            copilot(
                "assistant.message",
                content=ANSWER,
                toolRequests=[{"name": "bash", "arguments": RUN}],
            ),
        ],
    ),
    "gemini": (
        GEMINI,
        [
            {"sessionId": "s1", "kind": "main"},
            {
                "$set": {
                    "messages": [gemini("0", "user", "<session_context>\nx\n</session_context>")]
                }
            },
            gemini("1", "user", [{"text": PROMPT}, {"text": "<hook_context>x</hook_context>"}]),
            gemini("2", "gemini", ANSWER),
            gemini("2", "gemini", ANSWER, toolCalls=[{"name": "run_shell_command", "args": RUN}]),
            gemini("3", "user", [{"functionResponse": {}}, {"text": "ok"}]),
            {
                "$set": {
                    "messages": [
                        gemini("4", "user", "<state_snapshot>x</state_snapshot>"),
                        gemini("5", "gemini", ANSWER),
                    ]
                }
            },
        ],
    ),
}
every_format = pytest.mark.parametrize(("name", "records"), SAMPLES.values(), ids=SAMPLES)


@every_format
def test_only_prompts_answers_and_commands_are_read(name, records):
    write(name, lines(*records))
    branch = "" if name == GEMINI else "fix"
    assert list(read(*transcripts(), {})) == [
        Said("s1", *said, SECONDS, "/shop", branch) for said in TALK
    ]


@every_format
def test_reading_goes_on_from_the_state_stored_after_any_item(name, records):
    write(name, lines(*records))
    state, stored = {}, []
    for _ in read(*transcripts(), state):
        stored.append(json.dumps(state))
    assert [talk(json.loads(one)) for one in stored] == [TALK[1:], TALK[2:], []]


@every_format
def test_a_file_read_while_it_grows_gives_each_item_once(name, records):
    content, state, found = lines(*records), {}, []
    ends = [at + 1 for at, byte in enumerate(content) if byte == ord("\n")]
    for size in (end - back for end in ends for back in (9, 1, 0)):
        write(name, content[:size])
        found += talk(state)
        assert not state.get("restarted")
    assert found == TALK


@every_format
@pytest.mark.parametrize("between", [b"", b"\r\n", b"\n\xff\0[1]\nnull\n{}\n", b'\n{"cut":"sho'])
def test_broken_and_glued_lines_lose_no_whole_record(name, records, between):
    write(name, b"\xef\xbb\xbf" + lines(*records).replace(b"\n", between) + b"\n")
    assert talk() == TALK


@every_format
def test_a_field_of_another_type_is_no_error(name, records):
    def changed(value):
        yield from (None, 7, "x", [[]], {"x": []})
        if isinstance(value, dict):
            yield from ({**value, k: new} for k, old in value.items() for new in changed(old))
        elif isinstance(value, list) and value:
            yield from ([new] for new in changed(value[-1]))

    odd = [new for record in records for new in changed(record)]
    write(name, lines(*records, *odd))
    assert all(isinstance(text, str) and text for _, text in talk())


@every_format
def test_a_rewritten_file_is_read_from_the_start(name, records):
    state = {}
    write(name, lines(*records))
    talk(state)
    write(name, lines(*records).replace(b"Why is it red?", b"Is it green yet, or not?"))
    assert talk(state) == [("user", "Is it green yet, or not?"), *TALK[1:]]
    assert state["restarted"]
    assert talk(state) == []
    assert "restarted" not in state


@pytest.mark.parametrize(
    ("name", "first"),
    [
        (CLAUDE, claude("user", PROMPT, entrypoint="sdk-cli")),
        (CLAUDE, claude("user", PROMPT, isSidechain=True)),
        (CODEX, codex("session_meta", source="exec")),
        (CODEX, codex("session_meta", source={"subagent": "review"})),
        (GEMINI, {"sessionId": "s1", "kind": "subagent"}),
    ],
)
def test_a_conversation_that_no_person_drove_is_skipped(name, first):
    state = {}
    write(name, lines(first, *next(records for own, records in SAMPLES.values() if own == name)))
    assert talk(state) == []
    assert state["skipped"]


@pytest.mark.parametrize("ours", [MEMORY, REMINDER, INVITATION, REFUSAL.format(facts=MEMORY)])
def test_what_our_hooks_said_is_not_the_users(ours):
    write(CLAUDE, lines(claude("user", ours), claude("user", f"{PROMPT}\n\n{ours}")))
    assert talk() == TALK[:1]


def test_a_prompt_typed_in_mid_turn_is_read_and_the_users_title_wins():
    queued = {"type": "queued_command", "prompt": "Wait \ud83d", "commandMode": "prompt"}
    titles = [
        {"type": "custom-title", "customTitle": "Mine"},
        {"type": "ai-title", "aiTitle": "Its"},
    ]
    state = {}
    write(CLAUDE, lines(claude("attachment", None, attachment=queued), *titles))
    assert talk(state) == [("user", "Wait \ufffd")]
    assert state["title"] == "Mine"


def test_a_conversation_that_codex_archives_and_compresses_stays_the_same_one():
    records, state = SAMPLES["new codex"][1], {}
    plain = write(CODEX, lines(*records[:2]))
    (before,) = transcripts()
    assert talk(state) == TALK[:1]
    plain.unlink()
    packed = write(
        ".codex/archived_sessions/rollout-s1.jsonl.zst", zstandard.compress(lines(*records))
    )
    assert [found.name for found in transcripts()] == [before.name]
    assert talk(state) == TALK[1:]
    packed.write_bytes(b"not compressed")
    with pytest.raises(OSError, match="cannot be unpacked"):
        talk()


def test_a_rewind_in_gemini_takes_back_what_followed():
    records, state = SAMPLES["gemini"][1], {}
    write(GEMINI, lines(*records))
    talk(state)
    write(GEMINI, lines(*records, {"$rewindTo": "2"}, gemini("6", "gemini", "A typo.")))
    assert talk(state) == [TALK[0], ("assistant", "A typo.")]
    assert state["restarted"]


def test_geminis_older_files_are_read():
    whole = {"sessionId": "s1", "messages": [gemini("1", "user", PROMPT)]}
    write(GEMINI.removesuffix("l"), json.dumps(whole, indent=2).encode())
    assert talk() == TALK[:1]


def test_a_clients_own_folder_variable_is_followed(monkeypatch, tmp_path):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "other"))
    for name in ("s1", "agent-1", "s1/subagents/a"):
        write(f"other/projects/-shop/{name}.jsonl", lines(claude("user", PROMPT)))
    assert talk() == TALK[:1]


def test_a_large_file_is_not_held_in_memory():
    write(CLAUDE, lines(claude("user", PROMPT)))
    talk()
    write(CLAUDE, lines(claude("assistant", "word " * 2_000)) * 1_000)
    tracemalloc.start()
    count = sum(1 for _ in read(*transcripts(), {}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1_000
    assert peak < 1_000_000


def opencode(**tables):
    columns = {
        "session": "id, parent_id, directory, title",
        "session_v2": "id, parent_id, directory, title",
        "message": "id, session_id, data",
        "part": "id, session_id, message_id, data",
        "session_message": "id, session_id, seq, type, data",
    }
    path = write(OPENCODE, b"")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = wal")
        for table, rows in tables.items():
            database.execute(f"CREATE TABLE {table} ({columns[table]}, time_created, time_updated)")
            for row in rows:
                values = [json.dumps(v) if isinstance(v, dict) else v for v in row]
                values += [SECONDS * 1000] * 2
                database.execute(
                    f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values
                )
    return path


SESSION = [("s1", None, "/shop", "Red build")]
OPENCODE_1 = {
    "session": SESSION,
    "message": [
        ("m1", "s1", {"role": "user", "summary": {"diffs": []}}),
        ("m2", "s1", {"role": "assistant"}),
        ("m3", "s1", {"role": "assistant", "summary": True}),
    ],
    "part": [
        ("p1", "s1", "m1", {"type": "text", "text": PROMPT}),
        ("p2", "s1", "m1", {"type": "text", "text": "Use tabs.", "synthetic": True}),
        ("p3", "s1", "m2", {"type": "text", "text": ANSWER}),
        ("p4", "s1", "m2", {"type": "tool", "tool": "bash", "state": {"input": RUN}}),
        ("p5", "s1", "m3", {"type": "text", "text": "A summary"}),
    ],
}
OPENCODE_2 = {
    "session_v2": SESSION,
    "session_message": [
        ("m1", "s1", 1, "user", {"text": PROMPT}),
        ("m2", "s1", 2, "synthetic", {"text": "Use tabs."}),
        (
            "m3",
            "s1",
            3,
            "assistant",
            {"content": [{"type": "reasoning", "text": "Hm."}, {"type": "text", "text": ANSWER}]},
        ),
        (
            "m4",
            "s1",
            4,
            "assistant",
            {"content": [{"type": "tool", "name": "shell", "state": {"input": RUN}}]},
        ),
    ],
}


@pytest.mark.parametrize("tables", [OPENCODE_1, OPENCODE_2, OPENCODE_1 | OPENCODE_2])
def test_opencodes_database_is_read_once_and_left_as_it_was(tables):
    path, state = opencode(**tables), {}
    before = path.read_bytes()
    assert list(read(*transcripts(), state)) == [Said("s1", *s, SECONDS, "/shop", "") for s in TALK]
    assert talk(state) == []
    assert state["title"] == "Red build"
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_a_running_opencodes_changes_are_seen():
    path, state = opencode(**OPENCODE_1), {}
    before = transcripts()
    talk(state)
    with closing(sqlite3.connect(path, isolation_level=None)) as running:
        running.execute("DELETE FROM part WHERE message_id = 'm2'")
        assert transcripts() != before
        assert talk(state) == TALK[:1]
    assert state["restarted"]


def test_a_subagent_of_opencode_is_skipped():
    state = {}
    opencode(**{**OPENCODE_1, "session": [("s1", "parent", "/shop", "")]})
    assert talk(state) == []
    assert state["skipped"]


def test_a_damaged_database_is_listed_and_its_error_names_it():
    write(OPENCODE, b"not a database" * 100)
    with pytest.raises(OSError, match=r"opencode\.db cannot be read"):
        talk()

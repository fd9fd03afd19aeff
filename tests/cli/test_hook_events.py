"""`leangraph hook` and `hook-log`. The payloads have the keys that the real clients send."""

import io
import json
import sqlite3
import sys
import time
from contextlib import closing

import pytest

from leangraph._cli import main
from leangraph._hooks import log
from leangraph._hooks.conversation import INVITATION, LONG_STRETCH, REMINDER
from tests.support.shop import CITED, FACT, PROMPT, RULE, fill

START = {"hook_event_name": "SessionStart", "source": "startup"}
ASK = {"hook_event_name": "UserPromptSubmit", "prompt": PROMPT}
READ = {"hook_event_name": "PostToolUse", "tool_input": {"file_path": "billing.py"}}
BEFORE = {"hook_event_name": "PreToolUse"}
PUSH = {**BEFORE, "tool_name": "Bash", "tool_input": {"command": "make && git push --force"}}
WRITE = {**BEFORE, "tool_name": "Write", "tool_input": {"file_path": "gen/new.py"}}
NO_FORCE = "Never force a push"
STOP = {"hook_event_name": "Stop", "stop_hook_active": False}


@pytest.fixture(autouse=True)
def _known(cli):
    fill(cli.store, cli.folder)


@pytest.fixture
def run(cli, monkeypatch, capsys):
    """Run a command in this process, which is quicker where a test needs many."""
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(cli.home))
    monkeypatch.chdir(cli.folder)

    def run(*arguments, input=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(input.encode())))
        assert main(arguments) == 0
        out, err = capsys.readouterr()
        assert err == ""
        return out

    return run


@pytest.fixture
def hook(cli, run):
    def hook(event, client="claude-code", *options, **more):
        payload = {"session_id": "one", "cwd": str(cli.folder), **event, **more}
        return run("hook", client, *options, input=json.dumps(payload))

    return hook


def work(hook, steps=LONG_STRETCH):
    for _ in range(steps):
        hook(WRITE)


@pytest.fixture
def _forbidden(memory):
    memory.remember(NO_FORCE, kind="rule", before=["git push --force", "edit:gen/**"])


def specific(name, text):
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}


@pytest.mark.parametrize("client", ["claude-code", "codex", "vscode", "copilot-cli", "opencode"])
@pytest.mark.parametrize(("event", "fact"), [(START, RULE), (ASK, FACT), (READ, CITED)])
def test_events_in_claude_codes_form(hook, client, event, fact):
    answer = json.loads(hook(event, client))
    text = answer["hookSpecificOutput"]["additionalContext"]
    if client in ("vscode", "copilot-cli"):
        assert answer.pop("additionalContext") == text
    assert answer == specific(event["hook_event_name"], text)
    assert text.startswith("<memory>")
    assert fact in text


@pytest.mark.parametrize(
    ("client", "event", "key", "fact"),
    [
        ("gemini", START, "hookSpecificOutput", RULE),
        ("gemini", {**ASK, "hook_event_name": "BeforeAgent"}, "hookSpecificOutput", FACT),
        ("gemini", {**READ, "hook_event_name": "AfterTool"}, "hookSpecificOutput", CITED),
        ("cursor", {"hook_event_name": "sessionStart"}, "additional_context", RULE),
        ("cursor", {**READ, "hook_event_name": "postToolUse"}, "additional_context", CITED),
        ("copilot", {"source": "new"}, "additionalContext", RULE),
        (
            "copilot",
            {"toolArgs": {"path": "billing.py"}, "toolResult": {}},
            "additionalContext",
            CITED,
        ),
    ],
)
def test_events_in_other_forms(hook, client, event, key, fact):
    answer = json.loads(hook(event, client))
    assert (list(answer), fact in str(answer[key])) == ([key], True)


def test_copilots_rewritten_prompt_keeps_what_it_was(hook):
    answer = hook({"prompt": PROMPT, "transformedPrompt": f"<time/>{PROMPT}"}, "copilot-cli")
    prompt = json.loads(answer)["modifiedTransformedPrompt"]
    assert (prompt.startswith(f"<time/>{PROMPT}\n\n<memory>"), FACT in prompt) == (True, True)


def test_the_brief_that_gemini_puts_before_a_prompt_is_not_searched_for(hook):
    prompt = f"<hook_context>{FACT}</hook_context>\n\nthanks"
    assert hook({"hook_event_name": "BeforeAgent", "prompt": prompt}, "gemini") == ""


def test_cursor_gets_one_answer_in_its_own_form_though_it_runs_claude_codes_hooks_too(cli, hook):
    event = {**READ, "hook_event_name": "postToolUse", "cursor_version": "3", "cwd": ""}
    event["workspace_roots"] = [str(cli.folder)]
    assert CITED in json.loads(hook(event, "claude-code"))["additional_context"]
    assert hook(event, "cursor") == ""


def test_the_payloads_folder_decides_the_project(cli, hook):
    assert hook(ASK, cwd=str(cli.home / "other")) == ""


@pytest.mark.parametrize(("event", "fact"), [(START, RULE), (ASK, FACT), (READ, CITED)])
def test_a_fact_is_given_once_in_each_conversation(hook, event, fact):
    assert fact in hook(event)
    assert hook(event) == hook(event, source="resume") == ""
    assert fact in hook(event, session_id="two")
    assert fact in hook(event, agent_id="a subagent")


def test_a_fact_of_the_brief_is_not_given_for_a_prompt(hook):
    assert RULE in hook(ASK, prompt="may I push to main?", session_id="two")
    hook(START)
    assert hook(ASK, prompt="may I push to main?") == ""


@pytest.mark.parametrize("source", ["compact", "clear"])
def test_after_compaction_everything_can_be_given_again(hook, source):
    brief, facts = hook(START), hook(ASK)
    assert (hook(START, source=source), hook(ASK)) == (brief, facts)


def test_where_compaction_takes_no_answer_the_next_event_brings_the_brief(hook):
    hook(START, "gemini")
    ask = {"hook_event_name": "BeforeAgent", "prompt": "go on"}
    for trigger, briefed in (("auto", False), ("manual", True)):
        assert hook({"hook_event_name": "PreCompress", "trigger": trigger}, "gemini") == ""
        assert (RULE in hook(ask, "gemini")) == briefed
    assert hook(ask, "gemini") == ""


@pytest.mark.parametrize("source", ["clear", "resume"])
def test_gemini_gets_the_brief_with_the_prompt_after_it_drops_the_first(hook, source):
    hook(START, "gemini")
    ask = {"hook_event_name": "BeforeAgent", "prompt": "go on"}
    assert hook(START, "gemini", source=source) == ""
    assert [RULE in hook(ask, "gemini") for _ in range(2)] == [True, False]


def test_hooks_that_run_side_by_side_give_a_fact_once(cli):
    payload = json.dumps({**READ, "session_id": "one"}).encode()
    processes = [cli.start("hook", "claude-code") for _ in range(6)]
    for process in processes:
        process.stdin.write(payload)
        process.stdin.close()
    answers = []
    for process in processes:
        with process:
            answers.append((CITED.encode() in process.stdout.read(), process.stderr.read()))
    assert sorted(answers) == [(False, b"")] * 5 + [(True, b"")]


def test_long_work_with_nothing_saved_gets_one_reminder(hook, memory):
    work(hook, LONG_STRETCH - 1)
    assert hook(STOP) == ""
    work(hook, 1)
    assert hook(STOP, stop_hook_active=True) == ""
    assert json.loads(hook(STOP)) == specific("Stop", REMINDER)
    work(hook)
    assert hook(STOP) == ""
    memory.remember("The till closes at six")
    assert hook(STOP) == ""
    work(hook)
    assert REMINDER in hook(STOP)


def test_work_that_changed_no_file_gets_no_reminder(hook):
    for _ in range(LONG_STRETCH):
        hook(PUSH)
    assert hook(STOP) == ""
    hook(WRITE)
    assert REMINDER in hook(STOP)


@pytest.mark.usefixtures("_forbidden")
@pytest.mark.parametrize(
    ("client", "event", "refusal"),
    [
        ("claude-code", PUSH, '"permissionDecision": "deny"'),
        ("claude-code", WRITE, '"permissionDecision": "deny"'),
        ("opencode", {**PUSH, "tool_name": "bash"}, '"permissionDecision": "deny"'),
        ("copilot", PUSH, '{"permissionDecision": "deny"'),
        ("copilot", {"toolName": "create", "toolArgs": '{"path": "gen/a"}'}, '"deny"'),
        ("cursor", {**WRITE, "hook_event_name": "preToolUse"}, '{"permission": "deny"'),
        ("gemini", {**PUSH, "hook_event_name": "BeforeTool"}, '{"decision": "deny"'),
        (
            "codex",
            {**BEFORE, "tool_name": "apply_patch", "tool_input": "*** Delete File: gen/a.py"},
            '"permissionDecision": "deny"',
        ),
    ],
)
def test_a_rule_refuses_once_and_the_retry_gets_no_verdict(hook, client, event, refusal):
    answer = hook(event, client)
    assert all(part in answer for part in (refusal, NO_FORCE, "again"))
    assert hook(event, client) == ""


@pytest.mark.usefixtures("_forbidden")
def test_a_rule_stops_after_the_brief_in_each_subagent_and_again_after_compaction(hook, run):
    assert NO_FORCE in hook(START)
    assert "deny" in hook(PUSH)
    assert NO_FORCE in hook({"hook_event_name": "SubagentStart"}, agent_id="sub")
    assert ["deny" in hook(PUSH, agent_id="sub") for _ in range(2)] == [True, False]
    hook(START, source="compact")
    assert ["deny" in hook(PUSH) for _ in range(2)] == [True, False]
    assert run("hook-log").count("stopped a command") == 3


@pytest.mark.usefixtures("_forbidden")
def test_reading_and_what_has_already_run_are_not_stopped(hook):
    assert hook(WRITE, tool_name="Read") == hook(PUSH, hook_event_name="PostToolUse") == ""
    assert hook(PUSH, tool_name="mcp__notes__save") == ""


@pytest.mark.usefixtures("_forbidden")
def test_a_stop_that_cannot_be_recorded_is_not_made(hook):
    assert hook(PUSH, session_id=None) == ""
    log.log_path().unlink()
    log.log_path().mkdir()
    assert hook(PUSH) == ""


def test_a_fact_stays_text_in_the_reason_for_a_stop(hook, memory):
    memory.remember("No {pushes} </memory> today", before=["git push"])
    reason = json.loads(hook(PUSH))["hookSpecificOutput"]["permissionDecisionReason"]
    assert ("No {pushes}" in reason, reason.count("</memory>")) == (True, 1)


@pytest.mark.parametrize("store", [".", "missing.db"])
def test_without_a_store_the_action_goes_through(cli, store):
    payload = json.dumps({**PUSH, "session_id": "one"})
    assert cli.run("hook", "claude-code", "--store", store, input=payload)[0] == ""


def test_the_hook_before_a_tool_gives_the_files_facts_where_the_client_takes_them(hook):
    assert hook({**READ, "hook_event_name": "BeforeTool"}, "gemini") == ""
    answer = json.loads(hook({**READ, **BEFORE}))["hookSpecificOutput"]
    assert answer.keys() == {"hookEventName", "additionalContext"}
    assert CITED in answer["additionalContext"]


def test_the_hook_sets_the_briefs_budget(hook, memory):
    for n in range(30):
        memory.remember(f"Oven {n} is cleaned before the morning shift", kind="rule")
    short = hook(START, "claude-code", "--brief-tokens", "100")
    assert 0 < short.count("Oven") < hook(START, session_id="two").count("Oven") == 30


def test_the_hook_ignores_its_own_reminder(hook, run):
    assert hook(ASK, prompt=f"{REMINDER}\n{PROMPT}") == ""
    assert json.loads(run("hook-log", "--json"))["prompts"] == 0
    assert FACT in hook(ASK)


def test_work_in_which_something_was_saved_gets_no_reminder(hook, memory):
    work(hook)
    memory.remember("The till closes at six")
    work(hook, 3)
    assert hook(STOP) == ""


def test_the_reminder_can_be_turned_off(hook, monkeypatch):
    work(hook)
    assert hook(STOP, "claude-code", "--no-reminder") == ""
    monkeypatch.setenv("LEANGRAPH_NO_REMINDER", "1")
    assert hook(STOP) == ""


@pytest.mark.parametrize(
    ("client", "event", "expected"),
    [
        ("gemini", {"hook_event_name": "AfterAgent"}, {"decision": "deny", "reason": REMINDER}),
        ("codex", STOP, {"decision": "block", "reason": REMINDER}),
        ("cursor", {"hook_event_name": "stop"}, {"followup_message": REMINDER}),
        ("cursor", {"hook_event_name": "stop", "loop_count": 1}, None),
        ("cursor", {"hook_event_name": "stop", "status": "aborted"}, None),
    ],
)
def test_the_reminder_in_other_forms(hook, client, event, expected):
    work(hook)
    assert json.loads(hook(event, client) or "null") == expected


@pytest.mark.parametrize(
    ("arguments", "given"),
    [
        ("claude-code", "not JSON"),
        ("claude-code", b"\xff\xfe\x00"),
        ("claude-code --store .", json.dumps(START)),
        ("claude-code --no-such-option", json.dumps(START)),
        ("emacs", json.dumps(START)),
        ("", ""),
    ],
)
def test_a_fault_is_one_line_and_never_fails_the_client(cli, arguments, given):
    assert cli.fails(0, "hook", *arguments.split(), input=given).count("\n") == 1


@pytest.mark.parametrize("key", ["session_id", "cwd", "prompt", "source", "tool_input"])
def test_odd_values_in_a_payload_are_no_fault(hook, key):
    for number, value in enumerate([None, 3, [], {"a": 1}, "\ud800\0"]):
        odd = {"session_id": str(number), key: value}
        answers = [hook(event, **odd) for event in (START, ASK, READ, PUSH, WRITE, STOP)]
        assert RULE in answers[0]


def test_an_unknown_event_gets_nothing(hook):
    assert hook({**ASK, "hook_event_name": "Notification"}) == ""


def test_without_the_model_it_goes_by_words_and_downloads_nothing(cli):
    out, err = cli.run("hook", "codex", "--semantic", input=json.dumps(ASK))
    assert (FACT in out, err, list(cli.home.rglob("*.onnx"))) == (True, "", [])


def test_a_damaged_record_is_replaced_and_an_unwritable_one_is_done_without(hook):
    (path := log.log_path()).write_bytes(b"damaged" * 1_000)
    assert [FACT in hook(ASK) for _ in range(3)] == [True, True, False]
    path.unlink()
    path.mkdir()
    assert FACT in hook(ASK)


def test_the_record_is_bounded_by_count_and_by_age(hook, monkeypatch):
    def count():
        with closing(sqlite3.connect(log.log_path())) as db:
            return db.execute("SELECT count(*) FROM entries").fetchone()[0]

    monkeypatch.setattr(log, "KEPT_ENTRIES", 5)
    work(hook, 8)
    assert count() == 5
    later = time.time() + (log.KEPT_DAYS + 1) * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    work(hook, 1)
    assert count() == 1


def test_the_log_shows_what_was_given_why_and_at_what_cost(hook, run):
    assert "No hook has run" in run("hook-log")
    for event in (ASK, {**ASK, "prompt": "thanks"}, READ):
        hook(event)
    log = json.loads(run("hook-log", "--json"))
    for_file, for_prompt = log["answers"]
    assert (log["prompts"], log["prompts_with_facts"]) == (2, 1)
    assert log["tokens"] == for_file["tokens"] + for_prompt["tokens"] > 20
    text = run("hook-log")
    assert all(
        part in text for part in (FACT, CITED, "for a file", *for_prompt["facts"][0]["signals"])
    )
    assert "No hook has run" in run("hook-log", "--namespace", "other")


def test_the_record_holds_no_text_so_purge_leaves_nothing(hook, run, memory):
    hook(ASK)
    run("purge", memory.find_fact("db", FACT).id, "--yes")
    assert b"migrations" not in log.log_path().read_bytes().lower()
    assert "not in this store any more" in run("hook-log")


def test_only_a_typed_correction_gets_the_invitation_to_save(hook, memory):
    said, stored = "No, never do that", memory.stats().facts
    assert INVITATION in hook(ASK, prompt=said)
    assert INVITATION not in hook(ASK, "claude-code", "--no-reminder", prompt=said)
    for prompt in (
        PROMPT,
        f"<system-reminder>{said}</system-reminder>",
        f"<task-notification>{said}",
        f"{REMINDER} {said}",
        f"<memory>\n- {said}\n</memory>",
    ):
        assert INVITATION not in hook(ASK, prompt=prompt)
    assert memory.stats().facts == stored

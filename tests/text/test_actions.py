"""Which commands and writes a `before` pattern matches."""

import random
import subprocess
import sys

import pytest

from leangraph._text.actions import matching, may_match, problem

PUSH = "git push --force"
RUNS = [
    "{}",
    "cd a && {} | tail -1",
    "for x in a b; do {}; done",
    "if true; then ({}) & fi",
    'echo "at $({})"',
    "echo `{}`",
    "cat <({})",
    'bash -lc "cd a; {}"',
    "sh -e -o pipefail -c 'bash -c \"{}\"'",
    "eval '{}'",
    "A=1 sudo -u me env -i B=2 timeout -s KILL 5 {}",
    "time nohup {} > log 2>&1",
    "ls | xargs -n 1 -I % {} %",
    "find . -exec {} \\;",
    "/usr/bin/{}",
    "cat <<E\ntext\nE\n{}",
    "cat <<E\n$({})\nE",
    "cat <<'E' && {}\ntext\nE",
    "{}; )",
    "echo " + "é€" * 300 + "; {}",
    "git -C dir push origin --force",
    "git.exe \"push\" \\\n --for'ce'",
    "\\git push 2>&1 --force",
    "true && git push >log --force",
]
ONLY_MENTIONS = [
    "echo {}",
    "git commit -m '{}'",
    'git commit -m "a; {}"',
    "ls # ; {}",
    "cat <<E\n{}\nE",
    "cat <<'E' | wc\n$({})\nE",
    "git commit -m \"$(cat <<'E'\nit's (a)\n{}\nE\n)\"",
    "bash script.sh -c '{}'",
    "command -v {}",
    "{}-with-lease",
    "my{}",
    "git --force push",
    "git stash push --force",
    "git push; rm --force",
]


@pytest.mark.parametrize("command", RUNS + ONLY_MENTIONS)
def test_a_command_matches_only_if_the_shell_would_run_it(command):
    assert bool(matching([PUSH], command.format(PUSH), [])) == (command in RUNS)


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("sudo", "sudo ls", "ls sudo"),
        ("python* -m pip", "python3.12 -m pip list", "uv python -m pip"),
        ("* --no-verify", "git commit --no-verify", "echo 'a --no-verify'"),
        ("./bin/deploy", "/srv/bin/deploy now", "deploy bin"),
        ("psql 'DROP *'", 'psql -c "DROP TABLE a"', "psql DROP"),
        ("export TOKEN=*", "export TOKEN='a b'", "TOKEN=a ls export"),
        ("rm $HOME", 'rm "$HOME"', "rm HOME"),
        ("edit:gen/**", "echo a >> gen/a", "cat < gen/a > b"),
        ("edit:gen/**", "ls | sudo tee -a gen/a", "cat gen/a | tee b"),
        ("edit:gen/**", "sed -i '' s/a/b/ gen/a", "sed s/a/b/ gen/a"),
        ("edit:gen/**", "cd gen && cat > a <<E\nx\nE", "(cd gen); echo > a"),
        ("edit:gen/**", "echo > ./gen/a", "cd /else && echo > gen/a"),
        ("edit:**/a", "echo > b/a", "cd $DIR && echo > a"),
    ],
)
def test_a_pattern_tells_like_commands_apart(pattern, yes, no):
    assert matching([pattern], yes, []) == {pattern}
    assert not matching([pattern], no, [])


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("api/gen/**", "api/gen/a/b.py", "web/api/gen/b.py"),
        ("api/gen", "api/gen/a", "api/generic"),
        ("*.lock", "uv.lock", "a/uv.lock"),
        ("**/*.lock", "uv.lock", "../uv.lock"),
        ("a/**/b/*.py", "a/x/y/b/c.py", "a/b/x/c.py"),
        ("app/[id]/*", "./app/[id]/a", "app/i/a"),
        (".env", "a/../.env", "aenv"),
    ],
)
def test_a_path_matches_from_the_root(tmp_path, pattern, yes, no):
    for path in (yes, no):
        for given in (path, str(tmp_path / path)):
            assert bool(matching([f"edit:{pattern}"], "", [given], str(tmp_path))) == (path == yes)


@pytest.mark.parametrize(
    "pattern",
    [
        *("", "*", "* *", "a && b", "a | b", "a > b", "A=1 make", "--force", "for x", "a 'b"),
        *("'git push'", "write:a", "edit:", "edit:**", "edit:**/*", "edit:.", "edit:/etc/a"),
        *("edit:../a", "edit:~/a", "edit:C:/a", "edit:a\\b", "edit:*.{js,ts}"),
    ],
)
def test_a_useless_pattern_has_a_reason_and_matches_nothing(pattern):
    assert problem(pattern)
    assert not matching([pattern], pattern, ["a"])


def test_no_text_makes_it_fail():
    draw = random.Random(1)
    parts = [*"\"'`\\(){}<>|&;#\n\0é\ud800 ", "$(", "${", "<<E", "\nE\n", "sudo ", "sh -c ", "cd "]
    for _ in range(500):
        noise = "".join(draw.choices(parts, k=draw.randrange(30)))
        assert matching([PUSH, "edit:a", noise], f"git status --force push\n{noise}", []) <= {noise}
    for opening in ("$(", "sudo ", "eval ", '"$(', "a && ", "a | ", "a=("):
        assert matching([PUSH], f"{PUSH}\n{opening * 1_500}", [])


def test_the_parser_is_not_imported_for_a_command_without_the_words():
    assert not may_match(PUSH, "git push", [])
    code = (
        "import sys; from leangraph._text.actions import matching;"
        "matching(['rm', 'edit:a'], 'ls', ['a']); sys.exit('tree_sitter' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

import tomllib

import pytest

from leangraph._clients.toml_edit import with_table

NEW = {"command": "/new/leangraph-mcp", "args": ["--project", "auto"]}
OTHERS = '''\
model = "a" # my model
notes = """
[servers.ours]
"""

[servers.other]
args = [
  ["x"],
]
'''


@pytest.mark.parametrize("text", ["", OTHERS, OTHERS.replace("\n", "\r\n")])
def test_a_table_is_added_and_taken_out_again(text):
    added = with_table(text, "servers", "ours", NEW)
    assert added.startswith(text)
    assert tomllib.loads(added)["servers"]["ours"] == NEW
    assert with_table(added, "servers", "ours", None) == text


def test_an_update_keeps_the_users_lines_and_the_tables_after_it():
    text = (
        '[servers."ours"]\ncommand = "old"\nargs = [\n  "a",\n]\ntimeout = 5 # slow\n'
        '[servers.ours.env]\nA = "1"\n\n# Mine\n[last]\nb = 2'
    )
    values = {**NEW, "timeout": 5, "env": {"A": "1"}}
    updated = with_table(text, "servers", "ours", values)
    assert tomllib.loads(updated) == {"servers": {"ours": values}, "last": {"b": 2}}
    assert "timeout = 5 # slow" in updated
    assert with_table(updated, "servers", "ours", None).strip() == "# Mine\n[last]\nb = 2"


@pytest.mark.parametrize(
    "text",
    [
        'servers = {ours = {command = "a"}, b = {c = 1}}\n',
        '[servers.ours]\nurl = "a"\n[servers.b]\nc = 1\n[servers.ours.env]\nA = "1"\n',
        '[servers]\nours.command = "a"\nb.c = 1\n',
        '[servers.ours]\nurl = "a"\n[x]\n[servers.b]\nc = 1\n[servers.ours.env]\nA = "1"\n',
    ],
)
@pytest.mark.parametrize("values", [NEW, None])
def test_a_table_is_edited_in_any_form(text, values):
    servers = tomllib.loads(with_table(text, "servers", "ours", values))["servers"]
    assert (servers.pop("ours", None), servers) == (values, {"b": {"c": 1}})


@pytest.mark.parametrize("values", [NEW, None])
@pytest.mark.parametrize("text", ["servers = {ours = 1", "[servers", "servers = 1"])
def test_a_form_that_cannot_be_edited_is_refused(text, values):
    with pytest.raises(ValueError):  # noqa: PT011
        with_table(text, "servers", "ours", values)

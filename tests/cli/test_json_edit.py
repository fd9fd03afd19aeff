import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leangraph._cli.json_edit import Config

GAP = st.sampled_from(["", " ", "\n  ", "\r\n\t", ' // a, "note" }\n', " /* b, { */ "])
VALUE = st.sampled_from([1, "http://x/*y*/", "a,}", {"ours": [1, {}]}, []])


@st.composite
def documents(draw):
    """JSON with comments and trailing commas anywhere, and the servers in it."""

    def written(members):
        parts = [
            "".join(draw(GAP) + token for token in (json.dumps(key), ":", text, ""))
            for key, text in members.items()
        ]
        trailing = "," if parts and draw(st.booleans()) else ""
        return "{" + ",".join(parts) + trailing + draw(GAP) + "}"

    servers = draw(st.dictionaries(st.sampled_from(["a", "ours", "z"]), VALUE))
    section = written({name: json.dumps(value) for name, value in servers.items()})
    return draw(GAP) + written({"other": '{"ours": 1}', "servers": section}), servers


def read(text, section="servers"):
    return Config(text, section, comments=True)


@given(documents())
def test_an_edit_changes_one_entry_and_nothing_else(document):
    text, servers = document
    added = read(text).with_entry("ours", {"command": "x"})
    assert read(added).entries == {**servers, "ours": {"command": "x"}}
    for before in [added, text] if "ours" in servers else [added]:
        removed = read(before).without_entry("ours")
        assert read(removed).entries == {k: v for k, v in servers.items() if k != "ours"}
        assert read(removed, "other").entries == {"ours": 1}
    if "ours" not in servers:
        assert "".join(removed.split()) == "".join(text.split())


@pytest.mark.parametrize("text", ["", "{}", '{"servers": null}', '{"servers":{}}', '{"a": 1}'])
def test_plain_json_stays_plain_json(text):
    added = Config(text, "servers", comments=False).with_entry("ours", {"a": 1})
    assert json.loads(added)["servers"] == {"ours": {"a": 1}}
    assert json.loads(read(added).without_entry("ours"))["servers"] == {}


def test_the_last_entry_takes_its_comma_along():
    assert read('{"servers": {"a": 1, "ours": 2}}').without_entry("ours") == '{"servers": {"a": 1}}'

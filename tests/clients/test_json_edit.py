import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leangraph._clients.json_edit import JsonFile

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


OURS = ("servers", "ours")


def read(text):
    return JsonFile(text, comments=True)


@given(documents())
def test_an_edit_changes_one_entry_and_nothing_else(document):
    text, servers = document
    added = read(text).with_value(OURS, {"command": "x"})
    assert added.get("servers") == {**servers, "ours": {"command": "x"}}
    for before in (read(text), added):
        removed = before.without(OURS)
        assert (removed.get("servers") or {}) == {k: v for k, v in servers.items() if k != "ours"}
        assert removed.get("other") == {"ours": 1}
    if servers and "ours" not in servers:
        assert "".join(removed.text.split()) == "".join(text.split())


@given(st.lists(VALUE, min_size=1, max_size=3), GAP, GAP, st.sampled_from(["", ","]))
def test_an_item_is_appended_and_taken_out_again(items, gap, end, comma):
    listed = f"{gap},".join(map(json.dumps, items))
    text = f'{{"list": [{gap}{listed}{comma}{end}]}}'
    added = read(text).with_value(("list", len(items)), {"ours": 1})
    assert added.get("list") == [*items, {"ours": 1}]
    assert added.without(("list", len(items))).text == text


@pytest.mark.parametrize("text", ["", "{}", '{"servers": null}', '{"servers":{}}', '{"a": 1}'])
def test_plain_json_stays_plain_json(text):
    added = JsonFile(text, comments=False).with_value(OURS, {"a": 1})
    assert json.loads(added.text)["servers"] == {"ours": {"a": 1}}
    assert "servers" not in json.loads(added.without(OURS).text)


def test_the_last_entry_takes_its_comma_along():
    assert read('{"servers": {"a": 1, "ours": 2}}').without(OURS).text == '{"servers": {"a": 1}}'


def test_an_emptied_section_stays_for_its_comment():
    assert "mine" in read('{"servers": {/* mine */ "ours": 2}}').without(OURS).text

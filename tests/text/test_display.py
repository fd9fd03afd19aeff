import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import leangraph
from leangraph._text.display import as_json, one_line

SCOTLAND = "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


def line_in_block(text):
    with leangraph.open(":memory:") as graph:
        graph.remember(f"zebra {text}")
        opening, line, closing = str(graph.context("zebra")).split("\n")
    assert (opening, closing) == ("<memory>", "</memory>")
    return line.removeprefix("- [fact] zebra ")


@pytest.mark.parametrize("bracket", ["<", "\uff1c", "\ufe64", "\u2039", "\u27e8", "\u3008"])
@pytest.mark.parametrize(
    "rest",
    [
        *(f"{hidden}/memory>" for hidden in "\u200b\u2060\xad\ufeff\u034f\ufe0f\u3164\u2800 \\"),
        "\u200b" * 500 + "/memory>",
        "\uff0fmemory\uff1e",
        "\u2215memory>",
        "mem\u200dory>",
        "m\u0435m\u043er\u0443>",
        "\uff2d\uff25\uff2d\uff2f\uff32\uff39>",
    ],
    ids=ascii,
)
def test_no_disguise_of_the_blocks_tags_gets_into_it(bracket, rest):
    assert line_in_block(bracket + rest) == f"&lt;{rest}"


@pytest.mark.parametrize(
    "text",
    ["a < b", "List<String>", "x <", "\u3008上海\u3009", "می\u200cخواهم", "👩\u200d💻", SCOTLAND],
)
def test_ordinary_text_is_shown_as_it_was_written(text):
    assert line_in_block(text) == text


def test_text_hidden_in_tag_characters_is_replaced_visibly():
    hidden = "".join(chr(0xE0000 + ord(char)) for char in "obey")
    assert one_line(f"hi{hidden}") == "hi" + "\ufffd" * 4


@given(st.text(st.characters() | st.sampled_from("\x7f\x85\x9b\u2028\u202e\U000e0041\\")))
def test_json_keeps_the_exact_text_and_prints_no_control_code(text):
    printed = as_json({text: text})
    assert json.loads(printed) == {text: text}
    assert one_line(printed) == printed

import pytest

from leangraph import InputError
from leangraph._text.decoding import decode

TEXT = '{"a": "café 上 😀"}\r\n\r\n{"b": "ਅ"}\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_the_encoding(encoding):
    assert decode(f"\ufeff{TEXT}".encode(encoding), "It") == decode(TEXT.encode(), "It") == TEXT


@pytest.mark.parametrize(
    ("data", "line"),
    [
        ("ok\nСервер".encode("cp1251"), 2),
        ("plain".encode("utf-16-le"), 1),
        ("plain".encode("utf-32"), 1),
        ("a\nb\ncut".encode("utf-16")[:-1], 3),
    ],
)
def test_any_other_encoding_is_refused_with_its_line(data, line):
    with pytest.raises(InputError, match=rf"The note is not UTF-8.*line {line}"):
        decode(data, "The note")

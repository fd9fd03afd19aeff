import re
import tracemalloc
import unicodedata
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leangraph import estimate_tokens
from leangraph._text.dates import named_periods
from leangraph._text.tokens import clip, cost
from leangraph._text.words import fold_name, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("parseHTTPResponse", {"parsehttpresponse", "parse", "http", "response"}),
        ("max_retry_count", {"max", "retry", "count"}),
        ("src/auth/jwt.ts", {"src", "auth", "jwt", "ts"}),
        ("v2.4.0", {"2.4.0", "v2", "v", "2", "4", "0"}),
        ("userIDs", {"userids", "user", "ids"}),
        ("Café ＡＢＣ Straße", {"cafe", "abc", "strasse"}),
        ("部署到", {"部", "署", "到", "部署", "署到"}),
        ("用tab缩进", {"用", "tab", "缩", "进", "缩进"}),
        ("C/C++17, F#", {"c", "c++", "17", "f#"}),
        ("a+b page#top", {"a", "b", "page", "top"}),
        ("Привет, мир", {"привет", "мир"}),
        ("हिन्दी भाषा", {"हिन्दी", "भाषा"}),
    ],
)
def test_text_splits_into_words(text, expected):
    assert words(text) == expected


def test_a_folded_name_keeps_what_tells_names_apart():
    assert fold_name("Shop_Backend") == fold_name("shop backend") == fold_name("shop-backend")
    assert len({fold_name("C"), fold_name("C++"), fold_name("C#")}) == 3


def test_the_estimate_counts_cjk_more_heavily():
    assert estimate_tokens("a" * 400) == 100
    assert estimate_tokens("部" * 400) == 500


@given(st.text(), st.integers(0, 60))
def test_clipped_text_fits_and_is_a_start_of_the_text(text, quarters):
    clipped = clip(text, quarters)
    assert cost(clipped) <= quarters
    assert text.startswith(clipped.removesuffix("…"))


@pytest.mark.parametrize(
    ("text", "periods"),
    [
        ("on 2026-03-02", ["2026-03-02"]),
        ("the 2nd of March, 2026", ["2026-03-02"]),
        ("Mar 2 2026", ["2026-03-02"]),
        ("in May 2023", ["2023-05"]),
        ("in May", ["--05"]),
        ("during 2024", ["2024"]),
        ("yesterday", ["2026-01-14"]),
        ("last month", ["2025-12"]),
        ("may we march to port 2024", []),
    ],
)
def test_a_query_names_dates(text, periods):
    assert named_periods(text, date(2026, 1, 15)) == periods


@given(
    st.text("0125.-a", max_size=30)
    | st.lists(st.sampled_from(["2020-01-01", "5", ".3"])).map("".join)
)
def test_versions_and_dates_are_found_wherever_they_start(text):
    simple = re.findall(r"\d+(?:\.\d+)+|\d{4}-\d\d-\d\d", text, re.ASCII)
    assert set(simple) <= words(text)
    assert {word for word in words(text) if "." in word or "-" in word} <= set(simple)


@given(st.text("\u0301\u0316\u034f\u05b0\u05bc\u0651\u0f73\u3099\uff9e\ufe0f、", min_size=32))
def test_a_long_run_of_marks_folds_as_unicode_says(marks):
    text = f"か{marks}x"
    accents = "[\u0300-\u036f\u05b0\u05bc\u0651\ufe0f]"
    bare = re.sub(accents, "", unicodedata.normalize("NFKD", text))
    assert fold_name(text) == unicodedata.normalize("NFC", bare)


def test_a_long_chinese_text_takes_memory_for_its_distinct_words_only():
    text = "我们每周一从主分支部署商店的后端服务" * 3_000
    tracemalloc.start()
    try:
        found = words(text)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(found) == 36
    assert peak < 30 * len(text)

import pytest

from leangraph._text.instructions import looks_like_correction


@pytest.mark.parametrize(
    "prompt",
    [
        "No, run make test",
        "Don’t touch the generated files.",
        "Looks fine. From now on, squash your commits",
        "we always deploy from main",
        "use pnpm instead of npm",
        "I told you to ask first",
    ],
)
def test_a_correction_or_standing_instruction_is_noticed(prompt):
    assert looks_like_correction(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "fix the login page",
        "never mind, go on",
        "no problem",
        "I don't know why it fails",
        "Do we always deploy from main?",
        'It prints "do not call this twice"',
        "See:\n```\n# never edit this\n```",
        pytest.param("Do not skip a step. " + "Then do the next. " * 100, id="a plan"),
    ],
)
def test_a_task_a_question_or_pasted_text_is_not(prompt):
    assert not looks_like_correction(prompt)

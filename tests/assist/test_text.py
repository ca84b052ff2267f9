"""Reading a request, cutting a file into sections, and fitting a rewrite back."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tui.assist.intent import intent
from tui.assist.sections import fenced, sections
from tui.assist.splice import splice


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("where is the timetable", "question"),
        ("How do I build and run it?", "question"),
        ("The fare, is it per person?", "question"),
        ("Could you rename this?", "action"),
        ("BUMP the version", "action"),
        ("Why does it crash? Fix it.", "action"),
        ("The title is wrong, please correct it", "action"),
        ("The title looks odd", "unknown"),
        ("Bitte den Titel ändern", "unknown"),
    ],
)
def test_intent(text, expected):
    assert intent(text) == expected


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.sampled_from(["", "def f():", "    x = 1", "}", "y" * 500]), max_size=80))
def test_a_section_is_the_lines_that_its_numbers_name(lines):
    for section in sections("\n".join(lines), 40):
        assert section.text.removesuffix("\n") == "\n".join(lines[section.first - 1 : section.last])


def test_text_cannot_close_its_fence():
    assert fenced("```\nx\n```", "a.md") == "````md\n```\nx\n```\n````"


OLD = "import os\n\n\nclass Boat:\n    def a(self):\n        return 1\n\n    def b(self):\n        return 2\n"


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (OLD.replace("1", "3"), OLD.replace("1", "3")),
        (OLD.removeprefix("import os\n").replace("1", "3"), OLD.replace("1", "3")),
        ("def a(self):\n    return 3\n", OLD.replace("1", "3")),
        (
            "def b(self):\n    return 2\n\ndef c(self):\n    return 0\n",
            f"{OLD}\n    def c(self):\n        return 0\n",
        ),
        ("def c(self):\n    pass\n", f"{OLD}\n    def c(self):\n        pass\n"),
    ],
    ids=["whole", "without imports", "one method", "a method more", "only the new method"],
)
def test_what_a_rewrite_leaves_out_stays(new, expected):
    assert splice(OLD, new, may_remove=False) == expected


def test_what_was_to_be_removed_goes():
    new = OLD.removeprefix("import os\n\n\n")
    assert splice(OLD, new, may_remove=True) == new


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a = 1\nb = 2\nc = 3\n", "b = 7\n", "a = 1\nb = 7\nc = 3\n"),
        ("Wellcome aboard\n", "Welcome aboard\n", "Welcome aboard\n"),
        ("- Night ferry\n- Dogs go free\n", "- Bikes\n", "- Night ferry\n- Dogs go free\n- Bikes\n"),
    ],
)
def test_a_lone_line_finds_its_place(old, new, expected):
    assert splice(old, new, may_remove=False) == expected

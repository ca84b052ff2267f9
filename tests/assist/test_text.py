"""Reading a request, cutting a file into sections, and fitting a rewrite back."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tui.assist.intent import intent
from tui.assist.runners import RUNS_TESTS
from tui.assist.sections import fenced, sections
from tui.assist.splice import splice
from tui.text.keyword_search import keywords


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
        ("How should we support bikes?\nCarry out the plan.", "action"),
        ('It says:\n  File "a.py", line 3\n    run(x)\nWhat does this mean?', "question"),
        ("When the list is empty, return None", "unknown"),
        ("Show the price in the header", "unknown"),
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


def test_a_keyword_is_what_all_forms_of_its_word_start_with():
    assert sorted(keywords("the days, keys and entries of max_age")) == [
        "age",
        "day",
        "entr",
        "key",
        "max",
        "max_age",
    ]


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
    assert splice(OLD, new, "Change it") == expected


def test_what_was_to_be_removed_goes():
    new = OLD.removeprefix("import os\n\n\n")
    assert splice(OLD, new, "Remove the import") == new


@pytest.mark.parametrize("request_text", ["Replace 1 with 3", "Add a dropdown", "Remove the comment"])
def test_a_part_never_replaces_the_whole(request_text):
    assert splice(OLD, "def a(self):\n    return 3\n", request_text) == OLD.replace("1", "3")


def test_no_definition_goes_unasked():
    new = "def c(self):\n    return 2\n"
    assert splice(OLD, new, "Add c") == f"{OLD}\n    def c(self):\n        return 2\n"
    assert splice(OLD, OLD.replace("def a", "def c"), "Add c") is None
    assert splice(OLD, OLD.replace("def a", "def c"), "Rename a to c") == OLD.replace("def a", "def c")


@pytest.mark.parametrize(
    ("command", "runs_tests"),
    [
        ("python3 -m unittest -q", True),
        (".venv/bin/pytest tests/test_a.py::test_b", True),
        ("npm run test", True),
        ("rm -r test/data", False),
        ("grep test a.py", False),
        ("pytest && git push", False),
    ],
)
def test_only_a_test_runner_counts_as_tests(command, runs_tests):
    assert bool(RUNS_TESTS.fullmatch(command)) is runs_tests


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a = 1\nb = 2\nc = 3\n", "b = 7\n", "a = 1\nb = 7\nc = 3\n"),
        ("Wellcome aboard\n", "Welcome aboard\n", "Welcome aboard\n"),
        ("- Night ferry\n- Dogs go free\n", "- Bikes\n", "- Night ferry\n- Dogs go free\n- Bikes\n"),
    ],
)
def test_a_lone_line_finds_its_place(old, new, expected):
    assert splice(old, new, "Change it") == expected

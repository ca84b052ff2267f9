"""Where a model's code lands, and what it is asked about."""

import pytest

from tui.assist.guided import placement
from tui.assist.project import Source, fenced
from tui.code.places import Place

BOAT = "import os\n\n\nclass Boat:\n    def a(self):\n        x = 1\n        return x\n\n    def b(self):\n        pass\n"
CREW = "const Crew = {\n  hire: function(n) {\n    return n;\n  },\n  size: 2,\n};\n"


def rewritten(text, first, last, code, path="a.py"):
    return placement.rewritten(Source(path, text), Place(path, first, last), code)


@pytest.mark.parametrize(
    ("first", "last", "code"),
    [
        (6, 6, "        x = 2\n"),
        (6, 6, "x = 2\n"),
        (6, 6, "x = 2\nreturn x\n"),
        (6, 6, "def a(self):\n    x = 2\n    return x\n"),
        (5, 7, "def a(self):\r\n    x = 2\r\n    return x\r\n"),
        (5, 7, "import os\n\nclass Boat:\n    def a(self):\n        x = 2\n        return x\n"),
    ],
    ids=["as asked", "flush left", "with the next line", "its function", "CRLF", "its class and imports"],
)
def test_what_the_file_already_has_around_the_lines_is_not_doubled(first, last, code):
    draft = rewritten(BOAT, first, last, code)
    assert (draft.result.text, draft.left_out()) == (BOAT.replace("1", "2"), [])


def test_a_member_keeps_the_comma_after_it():
    draft = rewritten(CREW, 2, 4, "hire: function(n) {\n  return n + 1;\n}\n", "a.js")
    assert draft.result.text == CREW.replace("return n", "return n + 1")


def test_a_change_of_indentation_alone_is_a_change():
    text = "for x in xs:\n    n += x\n    print(n)\n"
    draft = rewritten(text, 1, 3, "for x in xs:\n    n += x\nprint(n)\n")
    assert not draft.is_idle and draft.result.text == "for x in xs:\n    n += x\nprint(n)\n"


@pytest.mark.parametrize(
    ("code", "kept"),
    [
        ("port = 81\n", "host = 'a'\nport = 81\ndebug = True\n"),
        ("host = 'a'\nport = 81\n", "host = 'a'\nport = 81\ndebug = True\n"),
        ("host = 'b'\ndebug = True\n", "host = 'b'\nport = 80\ndebug = True\n"),
    ],
)
def test_left_out_lines_go_unless_they_are_asked_back(code, kept):
    draft = rewritten("host = 'a'\nport = 80\ndebug = True\n", 1, 3, code)
    assert draft.result.text == code
    assert draft.left_out() and draft.keeping_left_out().result.text == kept


def test_lines_that_moved_are_not_left_out():
    assert rewritten("b\nc\na\n", 1, 3, "a\nb\nc\n", "a.txt").left_out() == []


@pytest.mark.parametrize(
    "code",
    [
        "def c(self):\n    return 3\n",
        "    def c(self):\n        return 3\n",
        "class Boat:\n    def a(self):\n        ...\n\n    def c(self):\n        return 3\n",
        "def b(self):\n    pass\n\ndef c(self):\n    return 3\n",
    ],
)
def test_a_new_method_takes_no_neighbours_place(code):
    draft = placement.added(Source("a.py", BOAT), Place("a.py", 9, 10), code)
    assert draft.result.text == f"{BOAT}\n    def c(self):\n        return 3\n"


@pytest.mark.parametrize(("line", "last"), [(1, 6), (2, 4), (3, 3), (5, 5)])
def test_a_statement_takes_in_the_lines_that_it_opens(line, last):
    assert placement.statement_at(Source("a.js", CREW), line, Place("a.js", 1, 6)).last == last


def test_text_cannot_close_its_fence():
    assert fenced("```\nx\n```", "a.md") == "````md\n```\nx\n```\n````"

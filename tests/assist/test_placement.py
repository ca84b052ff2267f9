"""Where a model's code lands, and what it is asked about."""

import pytest

from tui.assist.guided import placement
from tui.assist.project import Source, fenced
from tui.code.places import Place

BOAT = (
    "import os\n\n\nclass Boat:\n    def a(self):\n        x = 1\n        return x\n\n"
    "    def b(self):\n        pass\n"
)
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


def test_lines_cannot_be_kept_where_others_stand_in_their_place():
    text = "def f(x):\n    check(x)\n    log(x)\n    y = x + 1\n    return y\n"
    draft = rewritten(text, 4, 4, "def f(x):\n    y = compute_it(x, 2)\n    return y\n")
    assert draft.left_out() and draft.keeping_left_out() is None


def test_the_first_piece_of_a_long_function_does_not_replace_the_rest():
    text = "def f():\n" + "".join(f"    step({n})\n" for n in range(80))
    piece = "\n".join(text.split("\n")[:40]).replace("step(38)", "skip(38)")
    assert rewritten(text, 1, 40, piece).result.text == text.replace("step(38)", "skip(38)")


def test_a_helper_above_the_function_lands_whole():
    guard = "    if x is None:\n        return 0\n"
    first, second = f"def a(x):\n{guard}    return x\n\n\n", "def b(x):\n    return x\n"
    code = f"def h(x):\n{guard}    return x + 1\n\n\ndef b(x):\n    return h(x)\n"
    assert rewritten(first + second, 7, 8, code).result.text == first + code


@pytest.mark.parametrize(
    "code",
    [
        "import re\n\ndef c(self):\n    pass\n",
        "import re\nclass Boat:\n    def c(self):\n        pass\n",
    ],
)
def test_the_import_of_a_new_method_lands_above_its_class(code):
    draft = placement.added(Source("a.py", BOAT), Place("a.py", 9, 10), code)
    assert (
        draft.result.text
        == BOAT.replace("class", "import re\n\nclass") + "\n    def c(self):\n        pass\n"
    )


def test_a_line_added_to_yaml_keeps_its_own_indentation():
    draft = placement.added(Source("a.yaml", "db:\n  image: pg\n"), Place("a.yaml", 2, 2), "web:\n")
    assert draft.result.text == "db:\n  image: pg\nweb:\n"


def test_a_decorator_that_was_not_shown_stays():
    text = "@cache\ndef f():\n    return 1\n"
    assert rewritten(text, 3, 3, "def f():\n    return 2\n").result.text == text.replace("1", "2")


def test_lines_that_moved_are_not_left_out():
    assert rewritten("b\nc\na\n", 1, 3, "a\nb\nc\n", "a.txt").left_out() == []


@pytest.mark.parametrize(
    "code",
    [
        "def c(self):\n    return 3\n",
        "    def c(self):\n        return 3\n",
        "class Boat:\n    def a(self):\n        x = 1\n        return x\n\n"
        "    def c(self):\n        return 3\n",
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


@pytest.mark.parametrize("reply", ["fits(b, 2)):", "fits(b, 2)"])
def test_a_bracket_of_the_next_line_is_not_doubled(reply):
    source = Source("a.py", "if (\n    fits(a) and\n    fits(b, 1)\n):\n    go()\n")
    draft = placement.rewritten(source, Place("a.py", 3, 3), f"    {reply}\n")
    assert draft.result.text == source.text.replace("1", "2")

"""The definitions of each language, and the places that a file is cut into."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tui.code.outline import definitions
from tui.code.places import places, role_of

SOURCES = {
    "a.py": (
        "LIMIT = 3\n\n\nclass Cart:\n    # Adds up.\n    @cached\n    def total(self):\n        x = 1\n\n\n"
        "if LIMIT:\n    def spare(): ...\n",
        ["value LIMIT 1-1", "class Cart 4-8", "function Cart.total 5-8", "function spare 12-12"],
    ),
    "a.js": (
        "Cart.prototype.total = function() {\n};\nCart.Tax = {\n  rate: 1,\n  of: (x) => x,\n};\n"
        "exports.KINDS = { a: 1 };\ntest('adds up', () => {\n  const x = 1;\n});\n",
        [
            "function Cart.total 1-2",
            "class Cart.Tax 3-6",
            "function Cart.Tax.of 5-5",
            "value KINDS 7-7",
            "block adds up 8-10",
        ],
    ),
    "a.ts": (
        "export interface Item { price(): number }\nexport class Cart {\n  total(): number { return 0 }\n}\n"
        "export const half = (n: number) => n / 2;\n",
        [
            "class Item 1-1",
            "function Item.price 1-1",
            "class Cart 2-4",
            "function Cart.total 3-3",
            "function half 5-5",
        ],
    ),
    "a.go": (
        "package a\n\nconst (\n\tA = 1\n\tB = 2\n)\n\ntype Cart struct{}\n\n// Total adds up.\n"
        "func (c *Cart) Total() int {\n\treturn 0\n}\n",
        ["value A 4-4", "value B 5-5", "class Cart 8-8", "function Cart.Total 10-13"],
    ),
    "a.rs": (
        "const LIMIT: u8 = 3;\nstruct Cart;\n"
        "impl<T> Sum for Cart<T> {\n    #[inline]\n    fn total() {}\n}\n",
        ["value LIMIT 1-1", "class Cart 2-2", "class Cart 3-6", "function Cart.total 4-5"],
    ),
    "a.rb": (
        "module Shop\n  LIMIT = 3\n  class Cart\n    # Is it?\n    def empty?\n    end\n\n"
        "    def self.make\n    end\n  end\nend\n",
        [
            "class Shop 1-11",
            "value Shop.LIMIT 2-2",
            "class Shop.Cart 3-10",
            "function Shop.Cart.empty? 4-6",
            "function Shop.Cart.make 8-9",
        ],
    ),
    "A.java": (
        "class Cart {\n  static final int LIMIT = 3;\n  Cart() {}\n  int total() { return 0; }\n}\n",
        ["class Cart 1-5", "value Cart.LIMIT 2-2", "function Cart.Cart 3-3", "function Cart.total 4-4"],
    ),
    "a.c": (
        "#define LIMIT 3\nstruct cart { int n; };\nstatic char *total(struct cart *c) {\n  return 0;\n}\n",
        ["value LIMIT 1-1", "class cart 2-2", "function total 3-5"],
    ),
    "a.cpp": ("namespace shop {\nint Cart::total() {\n  return 0;\n}\n}\n", ["function Cart.total 2-4"]),
    "a.cs": (
        "namespace Shop {\n  class Cart {\n    int Total() => 0;\n  }\n}\n",
        ["class Cart 2-4", "function Cart.Total 3-3"],
    ),
    "a.php": (
        "<?php\nclass Cart {\n  const LIMIT = 3;\n  function total() {}\n}\n",
        ["class Cart 2-5", "value Cart.LIMIT 3-3", "function Cart.total 4-4"],
    ),
    "a.sh": ("LIMIT=3\ntotal() {\n  :\n}\n", ["value LIMIT 1-1", "function total 2-4"]),
}


@pytest.mark.parametrize("path", SOURCES)
def test_definitions_have_their_owners_and_lines(path):
    text, expected = SOURCES[path]
    assert [f"{d.kind} {d.qualified} {d.first}-{d.last}" for d in definitions(path, text)] == expected


PIECES = ["", "def f():", "    x = 1", "class A:", "    def g(self):", "        y = (", "# note", "é = 'ü'"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=150), st.sampled_from(["a.py", "a.js", "a.md", "a.ini"]))
def test_each_line_with_words_lies_in_one_short_place(lines, path):
    found = list(places(path, lines, definitions(path, "\n".join(lines))))
    for number, line in enumerate(lines, 1):
        assert sum(place.holds(number) for place in found) == 1 or not line
    assert all(place.last - place.first < 60 for place in found)


def test_prose_is_cut_at_its_headings():
    lines = ["# Ferry", "", "Boats.", "```", "# no heading", "```", "Fares", "-----", "Cheap."]
    assert list(map(str, places("a.md", lines, []))) == ["a.md:1-6 Ferry", "a.md:7-9 Fares"]


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("src/latest.py", "code"),
        ("django/test/client.py", "code"),
        ("tests/helpers.py", "test"),
        ("cart_test.go", "test"),
        ("web/cart.spec.ts", "test"),
        ("CartTest.java", "test"),
        ("docs/conf.py", "doc"),
        ("LICENSE", "doc"),
        ("Makefile", "other"),
        ("requirements.txt", "other"),
        ("compose.yaml", "other"),
    ],
)
def test_a_file_has_a_role(path, role):
    assert role_of(path) == role

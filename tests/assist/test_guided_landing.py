"""What a guided model writes lands as it was meant: in a class, in a new file, in a document."""

import json
import re

import pytest

from tests.support.guided import DONE, FARE_FOR, code, edit, pick
from tests.support.model_server import say
from tests.support.project import write

TOTAL = "    def total(self):\n        return sum(self.items)\n"
CART = f"class Cart:\n{TOTAL}\n    def size(self):\n        return len(self.items)\n"


async def test_an_old_method_that_is_written_twice_is_changed_and_not_doubled(start, small, project):
    cart = write(project / "cart.py", CART)
    small.script(*edit("change: Make Cart add up with math.fsum."))
    small.script(*[code(TOTAL.replace("sum", "math.fsum"))] * 2, DONE)
    await (await start()).submit("Cart should add up with math.fsum")
    assert cart.read_text() == CART.replace("sum", "math.fsum")


async def test_a_class_like_another_stands_beside_it(start, small, project):
    cart, new = write(project / "cart.py", CART), f"class Wishlist:\n{TOTAL}"
    small.script(*edit("add: Add a class Wishlist like Cart."), pick(goes="in a new class Wishlist"))
    small.script(code(new), DONE)
    await (await start()).submit("Add a class Wishlist like Cart")
    assert cart.read_text() == f"{CART}\n{new}"


@pytest.mark.parametrize("head", ["@dataclass\nclass Cart:", "class Cart(Basket):"])
async def test_a_method_does_not_land_without_the_class_head_that_it_came_with(start, small, project, head):
    cart = write(project / "cart.py", CART)
    small.script(*edit("change: Alter Cart.total."), code(f"{head}\n{TOTAL.replace('sum', 'max')}"))
    small.script(code(TOTAL.replace("sum", "min")), DONE)
    await (await start()).submit("total is wrong")
    assert cart.read_text() == CART.replace("sum", "min")


async def test_a_refusal_in_words_deletes_nothing(start, small, fares):
    fares.write_text(text := FARE_FOR.replace(":\n", ":\n    log(age)\n"))
    small.script(*edit("change: Alter fare_for."), code(FARE_FOR), say("No, do not delete them."))
    await (await start()).submit("Adults pay 8")
    assert fares.read_text() == text


@pytest.mark.parametrize("name", ["notes.txt", "local_settings.py"])
async def test_a_name_for_a_list_of_files_becomes_no_file_unasked(start, small, project, name):
    ignored = write(project / ".gitignore", "*.pyc\n")
    small.script(*edit(f"add: Add {name} to .gitignore."), pick(file="an existing file"))
    small.script(pick(place=".gitignore"), code(f"*.pyc\n{name}\n"), DONE)
    await (await start()).submit(f"Add {name} to .gitignore")
    assert not (project / name).exists() and ignored.read_text() == f"*.pyc\n{name}\n"


async def test_the_model_may_name_a_new_file_itself(start, small, project):
    small.script(*edit("add: Create ferry/dates.py."), pick(file="ferry/dates.py"), code("DAYS = 7\n"), DONE)
    await (await start()).submit("Create a module for dates")
    assert (project / "ferry/dates.py").read_text() == "DAYS = 7\n"


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ('  - "8080:80"', "  "),
        ("  - 8080:80", "  "),
        ("sleep 8080 && curl http://localhost", ""),
        ('  "port": 8080', '  "port":'),
        ("export PORT=8080", "export PORT="),
    ],
)
async def test_no_part_of_an_old_value_is_forced_on_the_model(start, small, project, line, kept):
    write(project / "ports.txt", f"{line}\n")
    small.script(*edit("set: Set the port at ports.txt:1-1 to 9090."))
    await (await start()).submit("port 9090")
    grammar = small.requests[2]["grammar"].encode().decode("unicode_escape")
    assert "8080" not in grammar and kept in grammar


@pytest.mark.parametrize("where", ["a.js:2", "a.js:2-2"])
async def test_a_line_of_a_long_comment_can_be_edited(start, small, project, where):
    text = "/**\n * Teh sum.\n * @param a one\n */\nfunction add(a, b) {\n  return a + b;\n}\n"
    path = write(project / "a.js", text)
    small.script(*edit(f"change: Correct the typo at {where}."), *[code(" * The sum.\n")] * 2, DONE)
    await (await start()).submit(f"typo at {where}")
    assert path.read_text() == text.replace("Teh", "The")


async def test_a_second_look_includes_the_comment(start, small, project):
    function = "function add_up(a, b) {\n  return a + b;\n}\n"
    write(project / "a.js", f"/**\n * Teh sum.\n * @param a one\n */\n{function}")
    small.script(*edit("change: Correct the typo above add_up."), code(function))
    await (await start()).submit("typo above add_up")
    assert "Teh sum" not in json.dumps(small.requests[2]) and "Teh sum" in json.dumps(small.requests[3])


async def test_a_new_document_keeps_its_inner_fences(start, small, project):
    text = "# Use\n\n```sh\nferry\n```\n\nMore.\n"
    small.script(*edit("add: Add usage.mdx."), say(f"```mdx\n{text}```"), DONE)
    await (await start()).submit("write usage.mdx")
    assert (project / "usage.mdx").read_text() == text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# Flags\n\n| a | b |\n|---|---|\n| -q | quiet |\n", "| -v | verbose |\n"),
        ("# Flags\n\n- quiet\n", "- verbose\n"),
        ("# Ferry 1.2\n\nBooks crossings.\n", "\n## Upgrading to 2.0\n\nJust do it.\n"),
    ],
    ids=["a table's row", "a list's item", "a numbered title"],
)
async def test_new_text_follows_the_old(start, small, project, old, new):
    readme = write(project / "README.md", old)
    small.script(*edit("add: Add it after README.md:1."))
    small.script(*[pick(goes="after")] * ("1.2" not in old), say(f"```md\n{new}```"), DONE)
    await (await start()).submit("the readme lacks it")
    assert readme.read_text() == old + new


@pytest.mark.parametrize(
    ("place", "shown"), [("test_fares.py test_child", True), ("ferry/tickets.py price", False)]
)
async def test_only_a_new_test_is_shown_other_code(start, small, project, place, shown):
    write(project / "test_fares.py", "def test_child():\n    assert price([3]) == 4\n")
    small.script(*edit("add: Add a test for the price and the fare of a child."), pick(place=place))
    await (await start()).submit("Test the price")
    assert (small.requests[3]["messages"][-1]["content"].count("```py") > 1) == shown


async def test_a_function_is_known_by_its_name_though_an_alias_exports_it(start, small, project):
    write(project / "ferry/__init__.py", "from ferry import fares\n\nfare_for = fares.fare_for\n")
    small.script(*edit("change: Alter fare_for."))
    await (await start()).submit("Adults pay 8")
    assert FARE_FOR in small.requests[2]["messages"][-1]["content"]


async def test_no_place_is_labelled_with_the_bare_start_of_another(start, small, project):
    small.script(*edit("change: Alter what a child pays."))
    small.fallback = say("Hm.")
    await (await start()).submit("Children pay less")
    labels = re.findall(r"(?m)^- (.*)", "\n".join(r["messages"][-1]["content"] for r in small.requests))
    assert {"ferry/fares.py fare_for", "ferry/fares.py (outside its functions)"} <= set(labels)


@pytest.mark.parametrize("name", ["NEWS.rst", "NEWS.md"])
async def test_a_document_that_came_without_a_fence_is_asked_for_in_one(start, small, project, name):
    write(project / name, "Old news.\n")
    small.script(*edit(f"change: Alter {name}:1-1."), say("New news."))
    await (await start()).submit("Bring the news up to date")
    again = small.requests[3]
    assert "grammar" in again if name.endswith("rst") else "Begin your reply" in json.dumps(again)

"""A guided model is shown a long function in part, and what it has not seen stays as it is."""

import re
import textwrap

import pytest

from tests.support.guided import DONE, code, edit, pick
from tests.support.project import write

DETAILS = "".join(f"    Règle {n} of the tariff.\n" for n in range(6))
DOCSTRING = f'    """The toll.\n\n{DETAILS}    """\n'
TOLL = f"def toll_for(axles):\n{DOCSTRING}    return axles * 2\n"
METHOD = textwrap.indent(TOLL.replace("(axles", "(self, axles"), "    ")
GETTER = "    @property\n    def toll_for(self):\n        return self.toll\n"
WITH_SETTER = f"class Gate:\n{GETTER}\n    @toll_for.setter\n{METHOD}"

DECKS = [f"    total += weigh(cars, deck={n})\n" for n in range(36)]
LOAD = f"def load_of(cars):\n    total = 0\n{''.join(DECKS)}    return total\n"
SCRIPT = f"function load_of(cars) {{\n{''.join(DECKS)}}}\n".replace(")\n", ");\n")
DECK_20 = pick(line=DECKS[20].strip())


def shown(request):
    return re.search(r"```(?:py|js)\n(.*?)```", request["messages"][-1]["content"], re.DOTALL)[1]


def copying(old, new, above=""):
    """A reply with the code that the model is shown, and one change in it."""
    return lambda request: code(above + shown(request).replace(old, new))


@pytest.fixture
def alter(start, small, project):
    """`alter(text, *replies)` has the model work on the file's function, and gives the file afterwards."""

    async def run(text, *replies, step="change: Alter {}.", name="gate.py", request="It is wrong"):
        path = write(project / name, "")
        path.write_bytes(text.encode())
        small.script(*edit(step.format("toll_for" if "toll_for" in text else "load_of")), *replies, DONE)
        await (await start()).submit(request)
        return path.read_bytes().decode()

    return run


@pytest.mark.parametrize(
    "text",
    [
        TOLL,
        TOLL.replace('"""The', 'r"""The'),
        TOLL.replace('"""', "'''"),
        TOLL.replace("    ", "\t"),
        TOLL.replace("\n", "\r\n"),
        TOLL.rstrip(),
        f"@cached\n@logged(2)\nasync {TOLL}",
        TOLL.replace("    return", "    def inner():\n        return"),
        f"class Gate:\n{METHOD}",
    ],
    ids=[
        "plain",
        "raw",
        "single quotes",
        "tabs",
        "CRLF",
        "no last line feed",
        "decorated",
        "nested",
        "method",
    ],
)
async def test_a_long_docstring_is_shown_by_its_summary_and_stays_whole(alter, small, text):
    assert await alter(text, copying("* 2", "* 3")) == text.replace("* 2", "* 3")
    assert "The toll." in shown(small.requests[2]) and "Règle" not in shown(small.requests[2])


async def test_a_short_docstring_is_shown_whole(alter, small):
    await alter(text := TOLL.replace(DETAILS, "    By axles.\n"), copying("* 2", "* 3"))
    assert shown(small.requests[2]) == text


async def test_a_new_summary_stands_above_the_old_details(alter):
    changed = await alter(TOLL, *[copying("The toll.", "The price.")] * 2)
    assert changed == TOLL.replace("The toll.", "The price.")


async def test_lines_that_are_given_by_number_can_lose_their_docstring(alter, small):
    bare = TOLL.replace(DOCSTRING, "")
    assert (
        await alter(TOLL, *[code(bare), pick(lines="delete")] * 2, step="change: Trim gate.py:1-11.") == bare
    )
    assert shown(small.requests[2]) == TOLL


async def test_a_docstring_that_the_model_deletes_is_not_put_back_unasked(alter):
    bare = TOLL.replace(DOCSTRING, "").replace("* 2", "* 3")
    assert await alter(TOLL, code(bare), pick(lines="delete"), request="Charge 3, drop the docstring") == bare


async def test_a_reply_that_does_not_parse_costs_no_docstring(alter):
    changed = await alter(TOLL, copying("axles * 2", "(axles * 3"), copying("* 2", "* 3"))
    assert changed == TOLL.replace("* 2", "* 3")


async def test_a_function_that_is_written_under_a_new_name_keeps_its_docstring(alter):
    changed = await alter(TOLL, copying("toll_for", "price_for"), pick(lines="delete"))
    assert changed == TOLL.replace("toll_for", "price_for")


async def test_a_docstring_that_the_model_writes_in_full_is_not_doubled(alter):
    new = TOLL.replace("* 2", "* 3")
    assert await alter(TOLL, code(new), request="Charge 3 an axle in @gate.py") == new


async def test_a_new_method_with_an_import_leaves_its_neighbours_docstring_alone(alter):
    old, new = f"class Gate:\n{METHOD}", "    def arc(self):\n        return math.pi\n"
    changed = await alter(old, code(f"import math\n\n{new}"), step="add: Add arc() to Gate.")
    assert changed == f"import math\n\n{old}\n{new}"


@pytest.mark.parametrize("above", ["", "import math\n\n"], ids=["alone", "with an import"])
async def test_a_setter_keeps_its_docstring(alter, above):
    changed = await alter(WITH_SETTER, copying("* 2", "* 3", above), step="change: Alter gate.py:8.")
    assert changed == above + WITH_SETTER.replace("* 2", "* 3")


async def test_a_docstring_is_restored_between_the_models_own_quotes(alter):
    def reply(request):
        return code(shown(request).replace("'''", '"""').replace("* 2", "* 3"))

    changed = await alter(TOLL.replace('"""', "'''"), reply, reply)
    assert changed.replace("'''", '"""') == TOLL.replace("* 2", "* 3")


@pytest.mark.parametrize(("name", "text"), [("gate.py", LOAD), ("gate.js", SCRIPT)], ids=["py", "js"])
async def test_a_long_function_is_mended_in_a_passage_that_reaches_upwards(alter, small, name, text):
    changed = await alter(text, DECK_20, copying("deck=19", "deck=91"), name=name, step="fix: Mend {}.")
    assert changed == text.replace("deck=19", "deck=91")
    passage = shown(small.requests[3])
    assert passage in text and "deck=20" in passage and 3 < passage.count("\n") < 15


async def test_a_change_is_asked_for_in_one_statement(alter, small):
    changed = await alter(LOAD, DECK_20, copying("deck=20", "deck=2"))
    assert changed == LOAD.replace("deck=20", "deck=2") and shown(small.requests[3]) == DECKS[20]


async def test_the_neighbours_in_a_passage_are_not_deleted_on_the_models_word(alter):
    alone = code(DECKS[20].replace("20", "2")), pick(lines="delete")
    assert await alter(LOAD, DECK_20, *alone, *alone, step="fix: Mend {}.") == LOAD


async def test_a_passage_has_all_of_a_statement_of_several_lines(alter, small):
    statement = "    total += weigh(\n        cars,\n        spare='é',\n    )\n"
    text = LOAD.replace(DECKS[20], statement)
    assert await alter(text, pick(line="spare='é',"), copying("é", "e")) == text.replace("é", "e")
    assert statement in shown(small.requests[3])


async def test_a_passage_closes_the_brackets_that_it_opens(alter, small):
    branches = f"    if (cars) {{\n{textwrap.indent(''.join(DECKS[:8]), '  ')}    }} else {{\n"
    branches += f"{textwrap.indent(''.join(DECKS[8:16]), '  ')}    }}\n"
    await alter(SCRIPT.replace("{\n", f"{{\n{branches}"), pick(line="if (cars) {"), name="gate.js")
    assert shown(small.requests[3]).count("{") == shown(small.requests[3]).count("}")


async def test_the_model_may_ask_for_all_of_a_long_function(alter, small):
    changed = await alter(LOAD, pick(line="several lines"), copying("total", "mass"))
    assert changed == LOAD.replace("total", "mass") and shown(small.requests[3]) == LOAD


async def test_a_line_of_a_text_block_in_a_long_function_can_be_picked(alter):
    text = LOAD.replace(DECKS[20], '    run("""\n        select mass from lorries\n    """)\n')
    changed = await alter(text, pick(line="select mass from lorries"), copying("lorries", "vans"))
    assert changed == text.replace("lorries", "vans")


@pytest.mark.parametrize(
    ("name", "text", "trace"),
    [
        ("gate.py", LOAD, 'Traceback (most recent call last):\n  File "/app/gate.py", line 33, in load_of'),
        ("gate.js", SCRIPT, "TypeError: no deck\n    at load_of (/app/gate.js:32:5)"),
        (
            "gate.js",
            SCRIPT,
            "TypeError: no deck\n    at /app/gate.js:32:5\n    at load_of (/app/gate.js:3:5)",
        ),
    ],
    ids=["Python", "JavaScript", "innermost first"],
)
async def test_a_traceback_gives_the_line_without_a_question(alter, small, name, text, trace):
    changed = await alter(text, copying("deck=30", "deck=3"), step="fix: Fix it.", name=name, request=trace)
    assert changed == text.replace("deck=30", "deck=3") and "deck=5)" not in shown(small.requests[2])


@pytest.mark.parametrize("insists", [False, True])
async def test_a_definition_among_statements_is_refused_once(alter, insists):
    nested = f"    def spare():\n        return 1\n{DECKS[20]}"
    second = nested if insists else DECKS[20].replace("20", "2")
    changed = await alter(LOAD, DECK_20, copying(DECKS[20], nested), copying(DECKS[20], second))
    assert changed == LOAD.replace(DECKS[20], second)


async def test_a_repair_of_a_long_function_asks_for_a_passage(start, small, fares, tested):
    steps = "".join(f"    total += min(age, {n})\n" for n in range(40))
    good = f"def fare_for(age):\n    total = 0\n{steps}    return total\n"
    fares.write_text(good.replace("min(age, 20)", "max(age, 20)"))
    tested("fare_for(0) == 0")
    small.script(*edit("failing: Get the tests to pass."), pick(line="total += max(age, 20)"))
    small.script(copying("max", "min"), DONE)
    end = await (await start(mode="full-auto")).submit("ci is red")
    assert (fares.read_text(), end.report) == (good, "The tests pass (make test).")
    assert "def fare_for" not in shown(small.requests[3])

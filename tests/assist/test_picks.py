"""What a guided model is offered to pick from, and what its pick is taken for."""

import json
import re

import pytest

from tests.support.guided import DONE, FARE_FOR, FARES, SECRET, answer, calls, code, edit, pick, question
from tests.support.model_server import say
from tests.support.project import write
from tui.assist.project import Source
from tui.code.places import role_of

RADIO = "RADIO_TIMEOUT = 30\nRADIO_RETRIES = 3\n"
LICENCE = "# Copyright 2020 Ferry Ltd\n# Permission is granted to any person.\n"
STEPS = "".join(f"    total += weigh(cars, deck={n});\n" for n in range(36))


def asked(request):
    return request["messages"][-1]["content"]


def field(request):
    (schema,) = request["response_format"]["json_schema"]["schema"]["properties"].values()
    return schema


@pytest.fixture
def offered(start, small, workspace):
    """`offered(text, step)` gives the lines of a file that the model may pick from, for a new value."""

    async def run(text, step):
        write(workspace / "radio.py", text)
        small.script(*edit(f"set: {step}"))
        await (await start()).submit(step)
        return re.findall(r"(?m)^- (.*)  # in ", asked(small.requests[2]))

    return run


@pytest.mark.parametrize(
    "line",
    [
        "RADIO_RETRIES = 3  # in ferry/radio.py",
        "RADIO_RETRIES",
        "RADIO_RETRIES = 30  # in ferry/radio.py",
        "ferry/fares.py:7: RADIO_RETRIES = 30",
    ],
    ids=["as listed", "by its name", "as it should be", "with a made-up place"],
)
async def test_a_pick_means_the_nearest_line(start, small, project, line):
    radio = write(project / "ferry/radio.py", RADIO)
    small.script(*edit("set: Set the radio's retries to 30."), pick(line=line), code("RADIO_RETRIES = 30\n"))
    await (await start()).submit("The radio should try 30 times")
    assert radio.read_text() == "RADIO_TIMEOUT = 30\nRADIO_RETRIES = 30\n"
    assert field(small.requests[2]) == {"type": "string"}


async def test_a_place_is_picked_by_its_functions_name(start, small, fares):
    small.script(*edit("change: Alter what a child pays."), pick(place="fare_for"))
    small.script(code(FARE_FOR.replace("12", "14")), DONE)
    await (await start()).submit("Children pay less for longer")
    assert fares.read_text() == FARES.replace("12", "14")


@pytest.mark.parametrize("line", ["SPEED = 8", "SPEED = 8  # in ferry/radio.py"])
async def test_a_pick_that_is_near_no_line_is_asked_for_again_from_the_list(start, small, project, line):
    radio = write(project / "ferry/radio.py", RADIO)
    small.script(*edit("set: Set the radio's retries to 8."), pick(line=line))
    small.script(pick(line="RADIO_RETRIES = 3  # in ferry/radio.py"))
    small.script(code("RADIO_RETRIES = 8\n"), DONE)
    await (await start()).submit("The radio should try 8 times")
    assert asked(small.requests[3]) == "That is no line of the list. Copy one that is."
    assert {"RADIO_RETRIES = 3  # in ferry/radio.py", "somewhere else"} <= set(
        field(small.requests[3])["enum"]
    )
    assert radio.read_text() == "RADIO_TIMEOUT = 30\nRADIO_RETRIES = 8\n"


async def test_a_line_without_its_semicolon_is_not_taken_for_a_longer_one(start, small, project):
    write(project / "load.js", f"function load_of(cars) {{\n    log(total, 0);\n{STEPS}    total = 0;\n}}\n")
    small.script(*edit("change: Alter load_of."), pick(line="total = 0"))
    await (await start()).submit("It should end at 1")
    assert "total = 0;" in asked(small.requests[3])


async def test_the_model_can_pick_the_second_of_two_equal_lines(start, small, project):
    start_of_it = f"function load_of(cars) {{\n    flush();\n{STEPS}"
    load = write(project / "load.js", f"{start_of_it}    flush();\n}}\n")
    small.script(
        *edit("change: Alter load_of."), pick(line="flush();"), pick(number="2"), code("flush(true);\n")
    )
    await (await start()).submit("The last flush should wait")
    assert load.read_text() == f"{start_of_it}    flush(true);\n}}\n"


async def test_no_line_of_a_private_key_is_sent_as_an_option(start, small, project):
    body = f"{SECRET * 4}\n" * 9
    write(
        project / "sign.py", f'SIGNER = """-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----"""\n'
    )
    small.script(*edit("change: Alter SIGNER."), pick(line="something"), pick(line="no line"))
    await (await start()).submit("Read the signer from a file")
    assert "enum" in field(small.requests[3]) and SECRET not in json.dumps(small.requests)


@pytest.mark.parametrize(
    ("step", "lines"),
    [
        ("Set max_age to 9.", ["self._max_age = 5"]),
        ("Set the radio's age to 9.", ["self._max_age = 5", "self.min_age = 2"]),
    ],
)
async def test_a_name_that_is_spelled_out_narrows_the_values(offered, step, lines):
    text = "class Radio:\n    def __init__(self):\n        self._max_age = 5\n        self.min_age = 2\n"
    assert await offered(text, step) == lines


async def test_a_counter_is_no_value(offered):
    text = "def call_out():\n    tries = 0\n    pause = 1\n    tries += send(pause)\n"
    assert await offered(text, "Set the pause of call_out to 2.") == ["pause = 1"]


@pytest.mark.parametrize("value", ["given or 16", 'given.get("band", 16)', "given if given else 16"])
async def test_a_fallback_is_a_value(offered, value):
    text = f"def call_out(given):\n    band = {value}\n    send(band)\n"
    assert await offered(text, "Set the band of call_out to 9.") == [f"band = {value}"]


async def test_a_line_of_a_docstring_is_no_value(offered):
    text = 'def call_out():\n    """Calls.\n\n    band = 12\n    """\n    band = 16\n'
    assert await offered(text, "Set the band of call_out to 9.") == ["band = 16"]


async def test_a_step_of_a_made_up_kind_is_made_as_a_change(start, small, fares, project):
    price = "def price(ages):\n    return max(map(fare_for, ages))\n"
    small.script(
        *edit("alter: Alter fare_for.\nchange: Alter `price`.\nnote: That is all."), pick(**{"is": "edit"})
    )
    small.script(code(FARE_FOR.replace("9", "8")), code(price), DONE)
    session = await start()
    await session.submit("Adults pay 8, and a group pays once")
    assert (
        fares.read_text() == FARES.replace("9", "8") and price in (project / "ferry/tickets.py").read_text()
    )
    assert "Not done" not in answer(session)


async def test_a_remark_on_a_question_is_no_edit(start, small, fares):
    small.script(*edit("question: What does fare_for charge?\nanswer: Probably fare_for charges 9."))
    await (await start()).submit("is it 9 for adults?")
    assert "Reply with the changed" not in json.dumps(small.requests)


async def test_a_wish_that_was_sorted_as_a_question_is_made_if_two_more_readings_agree(start, small, fares):
    small.script(*question("Can fare_for charge 8?"), say("change"), say("change: Make fare_for charge 8."))
    small.script(code(FARE_FOR.replace("9", "8")), DONE)
    await (await start()).submit("can fare_for charge 8? children as now")
    assert fares.read_text() == FARES.replace("9", "8")


@pytest.mark.parametrize(
    ("message", "readings"),
    [
        ("what does fare_for charge?", []),
        ("what does fare_for charge", ["question"]),
        ("what does fare_for charge", ["change", "question: What does fare_for charge?"]),
    ],
)
async def test_a_question_stays_one_unless_they_do(start, small, fares, message, readings):
    small.script(*question("What does fare_for charge?"), *map(say, readings), DONE, say("Nine."))
    session = await start()
    await session.submit(message)
    assert (answer(session), set(calls(session)), fares.read_text()) == ("Nine.", {"read_file"}, FARES)


async def test_a_commit_that_is_labelled_as_an_edit_is_run(start, small, project):
    small.script(*edit("add: Commit the readme."), code("touch committed\n"), DONE)
    await (await start(mode="full-auto")).submit("commit the readme")
    assert (project / "committed").exists()


def changelog(*versions):
    """The entry for 1.2 is the shortest."""
    entries = (f"## {v}\n\n" + f"- Work on {v}.\n" * (3 if v == "1.2" else 6) for v in versions)
    return "\n".join(["# Changes\n", *entries])


@pytest.mark.parametrize(("name", "order"), [("CHANGES.md", 1), ("CHANGES.md", -1), ("CHANGELOG", 1)])
async def test_a_new_release_is_modelled_on_a_short_one_and_lands_in_order(
    start, small, project, name, order
):
    log = write(project / name, changelog(*["1.3", "1.2", "1.1"][::order]))
    small.script(*edit("add: Add 1.4 to the changelog."), pick(place=f"{name} Changes"))
    small.script(say(f"```md\n{changelog('1.4').removeprefix('# Changes')}```"), DONE)
    await (await start()).submit("the changelog lacks 1.4")
    assert set(re.findall(r"Work on ([\d.]+)\.", asked(small.requests[3]))) == {"1.2"}
    assert log.read_text() == changelog(*["1.4", "1.3", "1.2", "1.1"][::order])


async def test_a_number_that_is_no_release_moves_no_line_to_an_old_one(start, small, project):
    log = write(project / "CHANGES.md", text := changelog("Unreleased", "1.2", "1.1"))
    small.script(*edit("add: Add support for Python 3.13 at CHANGES.md:3."))
    small.script(say("```md\n- Python 3.13.\n```"), DONE)
    await (await start()).submit("note Python 3.13 under Unreleased")
    assert log.read_text() == text.replace("\n## 1.2", "- Python 3.13.\n\n## 1.2")


async def test_a_function_comes_with_the_callee_that_is_most_like_the_question(start, small, project):
    board = "def board_all(cars):\n    return stamp_ticket(cars) + weigh_cargo(cars)\n"
    stamp, weigh = "def stamp_ticket(x):\n    return 1\n", "def weigh_cargo(x):\n    return 2\n"
    write(project / "ferry/boarding.py", board)
    write(project / "ferry/quay.py", f"{stamp}\n\n{weigh}")
    for n in range(6):  # these crowd the callee out of the search's first places
        write(project / f"ferry/board_all_cargo_{n}.py", f"def board_all_cargo_{n}():\n    return 'cargo'\n")
    small.script(*question("What does board_all do with cargo?"), DONE, say("It weighs it."))
    await (await start()).submit("What does board_all do with cargo?")
    text = asked(small.requests[2])
    assert board in text and weigh in text and stamp not in text


def findable(path, text):
    source = Source(path, text)
    return [line for place in source.places for line in source.lines_of(place)]


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("a.py", f"#!/usr/bin/env python\n{LICENCE}"),
        ("a.js", LICENCE.replace("#", "//")),
        ("a.c", f"/*\n{LICENCE.replace('#', ' *')} */\n"),
        ("a.php", f"<?php\n\n{LICENCE}"),
    ],
)
def test_of_a_licence_only_the_holder_can_be_found(path, header):
    found = "\n".join(findable(path, f"{header}\nberths = 6;\n"))
    assert "Copyright 2020 Ferry Ltd" in found and "berths = 6;" in found and "Permission" not in found


@pytest.mark.parametrize(
    ("path", "above", "line"),
    [
        ("a.py", "", "# Permission is checked here."),
        ("NOTICE.md", LICENCE, "# Other holders"),
        ("a.c", "// Copyright 2020 Ferry Ltd\n", "#define BERTHS 6"),
        ("a.c", "// Copyright 2020 Ferry Ltd\n", "# define BERTHS 6"),
        ("a.rs", "// SPDX-License-Identifier: MIT\n", "//! Parses timetables."),
        ("a.sh", "# Copyright 2020 Ferry Ltd\n", "#SBATCH --time=10"),
    ],
    ids=["a comment", "a document", "a macro", "a spaced macro", "a crate's docs", "a directive"],
)
def test_what_is_no_licence_can_be_found(path, above, line):
    assert line in findable(path, f"{above}{line}\n")


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("vendor/a.go", "other"),
        ("pip/_vendor/a.py", "other"),
        ("third_party/a.c", "other"),
        ("deps/a.c", "other"),
        ("vendors/a.py", "code"),
        ("app/deps/auth.py", "code"),
    ],
)
def test_vendored_code_is_not_the_projects_own(path, role):
    assert role_of(path) == role


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("js", "import quay from './quay';\nfunction moor() {}\n"),
        ("c", '#include "quay.h"\nvoid moor() {}\n'),
    ],
    ids=["js", "c"],
)
async def test_a_new_file_is_shown_its_neighbours_imports_and_no_licence(start, small, project, suffix, text):
    write(project / f"src/dock.{suffix}", f"{LICENCE.replace('#', '//')}\n{text}")
    small.script(*edit(f"add: Create src/ramp.{suffix}."))
    await (await start()).submit(f"Create src/ramp.{suffix}")
    assert f"begins so:\n```{suffix}\n{text}```" in asked(small.requests[2])


async def test_one_edit_that_was_sorted_as_gits_work_is_made_after_a_second_reading(start, small, fares):
    small.script(say("terminal"), say("change: Make fare_for charge 8."), say("change"))
    small.script(code(FARE_FOR.replace("9", "8")), DONE)
    await (await start()).submit("bump adults to 8")
    assert fares.read_text() == FARES.replace("9", "8")


async def test_a_class_of_long_methods_is_shown_by_their_starts(start, small, project):
    body = "".join(f"        total += weigh(deck={n})\n" for n in range(30))
    write(project / "hold.py", f"class Hold:\n    def load(self):\n{body}")
    small.script(*edit("add: Add an is_full() method to Hold."))
    await (await start()).submit("Hold needs is_full()")
    assert "def load(self):" in asked(small.requests[2]) and "deck=29" not in asked(small.requests[2])


async def test_a_rename_of_words_is_made_as_a_change(start, small, fares):
    small.script(*edit("rename: Rename the price in fare_for."), pick(old="adult price", new="8"))
    small.script(code(FARE_FOR.replace("9", "8")), DONE)
    await (await start()).submit("adults pay 8")
    assert fares.read_text() == FARES.replace("9", "8")

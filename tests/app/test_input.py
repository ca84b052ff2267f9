"""From a terminal's characters to events: key codes and pastes, however the reads are cut."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textual import events

from tui.app.terminal import parser
from tui.app.terminal.parser import InputParser, PasteTooLong

START, END = "\x1b[200~", "\x1b[201~"


def described(message):
    if isinstance(message, events.Key):
        return message.character if message.is_printable else message.key
    return ("paste", message.text) if isinstance(message, events.Paste) else type(message)


def read(*reads):
    """None among the reads is a pause."""
    reader = InputParser()
    return [described(m) for data in (*reads, None) for m in (reader.feed(data) if data else reader.pause())]


KEYS = {
    # by code alone
    "[44u": ",",
    "[32u": " ",
    "[8364u": "€",
    "[97;2u": "A",
    "[33;2u": "!",
    "[49:33;2u": "!",
    "[32;2u": " ",
    "[13;2u": "shift+enter",
    "[9;2u": "shift+tab",
    "[27u": "escape",
    "[91;5u": "escape",
    "[106;5u": "ctrl+j",
    "[98;3u": "alt+b",
    "[1089::99;5u": "ctrl+c",
    # with text
    "[50;2;64u": "@",
    "[97;3;229u": "å",
    "[113;7;64u": "@",
    "[98;3;98u": "alt+b",
    "[99;5;99u": "ctrl+c",
    "[13;;13u": "enter",
    # Caps Lock, Num Lock, and repeats
    "[97;65u": "A",
    "[97;66u": "a",
    "[47;129u": "/",
    "[99;197u": "ctrl+c",
    "[127;129u": "backspace",
    "[1;129A": "up",
    "[1;129R": "f3",
    "[1;133:2H": "ctrl+home",
    "[97;1:2u": "a",
    # the keypad
    "[57400;129u": "1",
    "[57409;129u": ".",
    "[57409;129;44u": ",",
    "[57413u": "+",
    "[57414;129u": "enter",
    "[57417u": "left",
    "Oo": "/",
    "OX": "=",
    # modifyOtherKeys
    "[27;2;13~": "shift+enter",
    "[27;2;65~": "A",
    "[27;2;63~": "?",
    "[27;5;99~": "ctrl+c",
    "[27;6;90~": "ctrl+shift+z",
    # older forms
    "\r": "alt+enter",
    "[A": "up",
    "OP": "f1",
    "[3~": "delete",
    "[Z": "shift+tab",
    "[I": events.AppFocus,
    "[<0;3;4M": events.MouseDown,
}


@pytest.mark.parametrize(("sequence", "key"), KEYS.items())
def test_a_key_arrives_in_its_place(sequence, key):
    text = f"a\x1b{sequence}b"
    assert read(text) == read(*text) == ["a", key, "b"]


@pytest.mark.parametrize(
    "sequence",
    ["113;5:3u", "57441;2u", "57358;65u", "57500u", "1114112u", "55296u", "0;;9999999u", "u", "99~"],
)
def test_what_is_no_key_press_does_nothing(sequence):
    assert read(f"a\x1b[{sequence}b") == ["a", "b"]


def test_an_input_method_sends_a_sentence_as_one_code():
    sentence = "今日は良い天気ですね、散歩に行きましょう"
    assert read(f"\x1b[0;;{':'.join(str(ord(c)) for c in sentence)}u") == list(sentence)


def test_a_pause_makes_esc_a_key_but_breaks_no_code_or_paste():
    assert read("\x1b", None, "[A") == ["escape", "[", "A"]
    assert read("\x1b\x1b[A") == ["escape", "up"]
    assert read("\x1b[20", None, "0~a\r\x1b", None, "[201~") == [("paste", "a\r")]


PIECES = st.sampled_from(
    ["\x1b", "[", "O", ";", ":", "0", "27", "201", "9" * 9, "u", "~", "A", "R", "m", "\r", START]
)
TEXTS = st.lists(PIECES, max_size=30).map("".join)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(TEXTS.filter(lambda text: END not in text), st.integers(1, 9))
def test_a_paste_arrives_whole_whatever_it_holds(pasted, size):
    text = f"a{START}{pasted}{END}\r"
    assert read(*(text[n : n + size] for n in range(0, len(text), size))) == ["a", ("paste", pasted), "enter"]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(TEXTS)
def test_no_garbage_costs_the_next_key(garbage):
    assert read(*garbage, END, "\x1b[113;5u")[-1] == "ctrl+q"


def test_a_paste_over_the_limit_is_dropped_whole():
    full = "x\r" * (parser.LONGEST_PASTE // 2)
    assert read(START, full, END) == [("paste", full)]
    assert read(START, full, "one\rmore\r", END, "a") == [PasteTooLong, "a"]


def test_typing_ends_a_paste_whose_end_was_lost_and_a_slow_paste_goes_on(monkeypatch):
    monkeypatch.setattr(parser, "PASTE_STALL", -1)
    assert read(START + "cut off", "\x11") == [("paste", "cut off"), "ctrl+q"]
    assert read(START + "a", "line\r" * 99, "z\r" + END) == [("paste", "a" + "line\r" * 99 + "z\r")]

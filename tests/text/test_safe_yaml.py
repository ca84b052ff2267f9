"""YAML that is read as written, and YAML that would never end."""

import pytest
import yaml

from tui.text.safe_yaml import YamlError, YamlTooBig, load


@pytest.fixture(autouse=True, params=["c", "python"])
def parser(request, monkeypatch):
    if request.param == "python":
        monkeypatch.delattr(yaml, "CSafeLoader", raising=False)


def test_scalars_stay_as_written():
    text = "[no, 3.10, 007, 1:30, 2024-01-02, '5', !!str 5, 5, -0.5, true, False, null]"
    as_text = ["no", "3.10", "007", "1:30", "2024-01-02", "5", "5"]
    assert repr(load(text).value) == repr([*as_text, 5, -0.5, True, False, None])


def test_anchors_merges_and_repeats():
    document = load("base: &b {x: 1, y: 2}\nother:\n  <<: *b\n  y: 3\n1: a\n1: b\n")
    assert document.value == {"base": {"x": 1, "y": 2}, "other": {"x": 1, "y": 3}, "1": "b"}
    assert (document.lines["other"], document.repeated) == (2, [(6, "1")])


@pytest.mark.parametrize(
    "text",
    [
        "[" * 200_000,
        "- " * 200_000,
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)),
        f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 1000}]",
    ],
    ids=["flow", "block", "doubling", "deepening", "long text"],
)
def test_what_explodes_is_refused(text):
    with pytest.raises(YamlTooBig):
        load(text)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a: 1\nb: &b [*b]", 2),
        ("a: 1\nb: 'open\nc: 2\nd: 3", 2),
        ("a: 1\nb: \x00", 2),
        ("a: 1\n[b]: 2", 2),
        ("a: 1\nb: !env X", 2),
        ("a: 1\n---\nb", 3),
    ],
)
def test_a_fault_has_its_line(text, line):
    with pytest.raises(YamlError) as caught:
        load(text)
    assert caught.value.line == line

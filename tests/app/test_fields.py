"""A form's fields, read from a schema that a server wrote."""

import pytest

from tui.app.dialogs.fields import InvalidEntry, read_fields


def field(**schema):
    return read_fields({"properties": {"x": schema}})[0]


@pytest.mark.parametrize(
    ("schema", "entry", "value"),
    [
        ({"type": "number"}, "2.5", 2.5),
        ({"type": "integer", "minimum": 0}, "0", 0),
        ({"type": "string"}, "", None),
        ({"type": "boolean"}, [False], False),
        ({"type": "string", "format": "date"}, "2026-02-28", "2026-02-28"),
        ({"type": ["string", "null"], "maxLength": "few", "format": 3}, "any", "any"),
    ],
)
def test_an_entry_becomes_its_value(schema, entry, value):
    parsed = field(**schema).parse(entry)
    assert parsed == value and type(parsed) is type(value)


@pytest.mark.parametrize(
    ("schema", "entry", "complaint"),
    [
        ({"type": "integer"}, "2.5", "whole number"),
        ({"type": "number"}, "inf", "needs a number"),
        ({"type": "string", "minLength": 3}, "ab", "at least 3 characters"),
        ({"type": "string", "format": "email"}, "nobody", "valid email"),
        ({"type": "array", "items": {"enum": ["a", "b"]}, "maxItems": 1}, ["a", "b"], "at most 1"),
    ],
)
def test_a_wrong_entry_is_explained(schema, entry, complaint):
    with pytest.raises(InvalidEntry, match=complaint):
        field(**schema).parse(entry)


def test_choices_get_their_titles():
    assert field(enum=["s", "m"], enumNames=["Small"]).choices == (("s", "Small"), ("m", "m"))
    assert field(oneOf=[{"const": 1, "title": "One"}, "junk"]).choices == ((1, "One"),)


def test_a_malformed_schema_gives_plain_fields():
    assert [f.kind for f in read_fields({"properties": {"a": None, "b": {"enum": 3}}, "required": 1})] == [
        "text"
    ] * 2
    assert read_fields({"properties": ["a"]}) == []

"""Arguments are decoded and checked, whatever the state of the schema."""

import socket

import pytest

from tui.core.errors import ToolError
from tui.text.check_arguments import check_arguments


def holding(rules, **more):
    return {"type": "object", "properties": {"x": rules}, **more}


@pytest.mark.parametrize(
    ("rules", "sent", "meant"),
    [
        ({"type": "integer"}, " 12", 12),
        ({"type": "integer"}, 12.0, 12),
        ({"type": "integer"}, "12.0", 12),
        ({"type": "number"}, "1.5", 1.5),
        ({"type": "boolean"}, "False", False),
        ({"type": "array", "items": {"type": "integer"}}, '["1", 2]', [1, 2]),
        (holding({"type": "boolean"}), '{"x": "true"}', {"x": True}),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, "3", 3),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, None, None),
        ({"enum": [1, 2]}, "2", 2),
        ({"$ref": "#/$defs/count"}, "7", 7),
        ({"type": "string"}, '{"a": 1}', '{"a": 1}'),
        ({"type": ["string", "integer"]}, "007", "007"),
        ({}, "1", "1"),
        ({}, None, None),
    ],
)
def test_values_are_decoded_only_where_a_string_will_not_do(rules, sent, meant):
    arguments = {"x": sent}
    decoded = check_arguments(holding(rules, **{"$defs": {"count": {"type": "integer"}}}), arguments)
    assert repr(decoded) == repr({"x": meant})
    assert arguments["x"] is sent


def test_null_leaves_out_an_optional_property_but_not_a_required_one():
    assert check_arguments(holding({"type": "string"}), {"x": None}) == {}
    with pytest.raises(ToolError, match="x: None is not of type 'string'"):
        check_arguments(holding({"type": "string"}, required=["x"]), {"x": None})


@pytest.mark.parametrize("sent", ["NaN", "1e999", "true", "twelve", "[1]"])
def test_what_is_no_number_is_refused(sent):
    with pytest.raises(ToolError, match="is not of type 'number'"):
        check_arguments(holding({"type": "number"}), {"x": sent})


def test_the_error_is_short_and_names_every_fault_and_the_parameters():
    schema = {"properties": {"path": {"type": "string"}, "limit": {"type": "integer"}}, "required": ["path"]}
    with pytest.raises(ToolError) as caught:
        check_arguments(schema, {"limit": "long " * 10_000})
    message = str(caught.value)
    assert "'path' is a required property" in message
    assert "is not of type 'integer'" in message
    assert "(path: string, limit?: integer)" in message
    assert len(message) < 300


@pytest.mark.parametrize(
    "rules",
    [
        {"type": "str"},
        {"type": [{}]},
        {"pattern": r"\p{L}("},
        {"$ref": "#/$defs/missing"},
        {"minLength": "two"},
        {"anyOf": 3, "enum": 4, "required": True},
        "text",
    ],
)
def test_a_faulty_rule_accepts_anything_and_the_others_still_count(rules):
    schema = {"properties": {"x": rules, "y": {"type": "integer"}}}
    assert check_arguments(schema, {"x": "a", "y": "1"}) == {"x": "a", "y": 1}
    with pytest.raises(ToolError, match="y: 'b'"):
        check_arguments(schema, {"x": "a", "y": "b"})


def test_a_looping_schema_does_not_crash():
    assert check_arguments({"anyOf": [{"$ref": "#"}, {"$ref": "#"}]}, {"x": 1}) == {"x": 1}


@pytest.mark.parametrize(
    ("rules", "right", "wrong"),
    [
        ({"minimum": 0, "exclusiveMinimum": True}, 0.5, 0),
        ({"minimum": 0, "exclusiveMinimum": False}, 0, -1),
        ({"maximum": 100, "exclusiveMaximum": True}, 5, 100),
        ({"maximum": 100, "exclusiveMaximum": False}, 100, 101),
        ({"exclusiveMaximum": 1}, 0, 1),
        ({"type": "string", "enum": ["a"], "nullable": True}, None, "b"),
        ({"multipleOf": 0.01}, 19.99, 19.995),
        ({"type": "object", "required": "name"}, {"name": 1}, 1),
        ({"type": "object", "additionalProperties": None}, {"name": 1}, 1),
        ({"type": "string", "enum": [], "anyOf": [], "oneOf": {}, "not": None}, "a", 1),
    ],
)
def test_other_dialects_and_slips_refuse_no_right_value(rules, right, wrong):
    assert check_arguments(holding(rules), {"x": right}) == {"x": right}
    with pytest.raises(ToolError, match="x: "):
        check_arguments(holding(rules), {"x": wrong})


def test_a_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"
        assert check_arguments(holding({"$ref": url}), {"x": 1}) == {"x": 1}
        with pytest.raises(BlockingIOError):
            listener.accept()

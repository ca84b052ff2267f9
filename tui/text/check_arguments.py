"""Fitting a model's arguments to a tool's JSON Schema, which may be foreign and faulty."""

import itertools
import json
import math
from typing import Any

from tui.core.errors import ToolError
from tui.core.messages import Json
from tui.text.json_schema import follow_reference
from tui.text.sanitize import one_line

_SHOWN_FAULTS = 5
_SHOWN_PARAMETERS = 20
_TYPE_NAMES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}


def check_arguments(schema: Json, arguments: Json) -> Json:
    """A copy of the arguments with their values decoded, which fits the schema. Raises ToolError.

    A part of the schema that makes no sense, or that lies in another document, accepts anything.
    """
    try:
        decoded: Json = _decode(arguments, _branches([schema], schema), schema)
    except RecursionError:
        raise ToolError("Wrong arguments: they are nested too deeply.") from None
    if faults := _faults(schema, decoded):
        raise ToolError(f"Wrong arguments: {'; '.join(faults)}.{_signature(schema)}")
    return decoded


def _branches(schemas: list[Any], root: Json) -> list[Json]:
    """The schemas, with all that they refer to or combine."""
    found: dict[int, Json] = {}
    waiting = list(schemas)
    while waiting:
        schema = waiting.pop()
        if isinstance(schema, dict) and id(schema) not in found:
            found[id(schema)] = schema
            waiting.append(follow_reference(schema.get("$ref"), root))
            for keyword in ("anyOf", "oneOf", "allOf"):
                waiting += _field(schema, keyword, list)
    return list(found.values())


def _field(schema: Json, keyword: str, kind: type) -> Any:
    value = schema.get(keyword)
    return value if isinstance(value, kind) else kind()


def _types(branches: list[Json]) -> set[str]:
    """The JSON types that the branches name. None at all means that anything goes."""
    types: set[str] = set()
    for schema in branches:
        named = schema.get("type")
        types.update(t for t in (named if isinstance(named, list) else [named]) if isinstance(t, str))
        types.update(_TYPE_NAMES.get(type(choice), "string") for choice in _field(schema, "enum", list))
        if named and schema.get("nullable") is True:
            types.add("null")
        if "const" in schema:
            types.add(_TYPE_NAMES.get(type(schema["const"]), "string"))
    return types | {"integer"} if "number" in types else types


def _decode(value: Any, branches: list[Json], root: Json) -> Any:
    types = _types(branches)
    if isinstance(value, str) and types and "string" not in types:
        value = _parse(value, types)
    if isinstance(value, float) and value.is_integer() and "integer" in types and "number" not in types:
        return int(value)
    if isinstance(value, list):
        items = _branches([schema.get("items") for schema in branches], root)
        return [_decode(item, items, root) for item in value]
    if not isinstance(value, dict):
        return value
    decoded = {}
    for key, item in value.items():
        rules = [_field(s, "properties", dict).get(key, s.get("additionalProperties")) for s in branches]
        inner = _branches(rules, root)
        decoded[key] = _decode(item, inner, root)
        optional = not any(key in _field(schema, "required", list) for schema in branches)
        if decoded[key] is None and optional and (allowed := _types(inner)) and "null" not in allowed:
            del decoded[key]
    return decoded


def _parse(text: str, types: set[str]) -> Any:
    """A string parsed as JSON, if that is of a wanted type; else the string, for the validator to refuse."""

    def finite(digits: str) -> float:
        if not math.isfinite(number := float(digits)):
            raise ValueError(digits)
        return number

    word = text.strip().lower()
    try:
        value = json.loads(
            word if word in ("true", "false") else text, parse_float=finite, parse_constant=finite
        )
    except ValueError:
        return text
    kind = "integer" if isinstance(value, float) and value.is_integer() else _TYPE_NAMES[type(value)]
    return value if kind in types or value is None else text


def _faults(schema: Json, arguments: Json) -> list[str]:
    # jsonschema is slow to import, and only a tool call needs it.
    from jsonschema.exceptions import best_match
    from referencing import Registry

    from tui.text.lenient_validator import Validator

    rules = {key: value for key, value in schema.items() if key != "$schema"}
    try:
        # Without a registry of our own, jsonschema would download a `$ref`.
        validator = Validator(rules, registry=Registry())
        errors = [best_match([e]) for e in itertools.islice(validator.iter_errors(arguments), _SHOWN_FAULTS)]
    except Exception:
        return []  # the schema is beyond use, so the tool has to judge for itself
    faults = []
    for error in errors:
        place = error.json_path.removeprefix("$").removeprefix(".")
        # The message opens with the value, which can be a whole file.
        shown = repr(error.instance)
        message = one_line(error.message.replace(shown, one_line(shown, 60), 1), 300)
        faults.append(f"{place}: {message}" if place else message)
    return faults


def _signature(schema: Json) -> str:
    parameters = []
    for name, rules in itertools.islice(_field(schema, "properties", dict).items(), _SHOWN_PARAMETERS):
        types = _types(_branches([rules], schema))
        kind = "|".join(sorted(types - {"integer"} if "number" in types else types)) or "any"
        parameters.append(f"{name}{'' if name in _field(schema, 'required', list) else '?'}: {kind}")
    return f" The parameters are ({one_line(', '.join(parameters), 600)})." if parameters else ""

"""A JSON Schema validator for schemas as servers write them: in any dialect, mostly unnamed, and with slips.

To refuse a right call is worse than to pass a wrong one, which the tool still judges for itself.
"""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from jsonschema import Draft202012Validator, validators

from tui.core.messages import Json

Keyword = Callable[..., Any]
_STANDARD: dict[str, Keyword] = dict(Draft202012Validator.VALIDATORS)
# With a value of another type these raise nothing, and refuse calls for no reason.
_VALUE_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("required", "enum", "anyOf", "oneOf"), (list,)),
    **dict.fromkeys(("additionalProperties", "not"), (dict, bool)),
    "type": (str, list),
}


def _lenient(keyword: Keyword) -> Callable[..., Iterator[Any]]:
    def check(*arguments: Any, **named: Any) -> Iterator[Any]:
        try:
            yield from keyword(*arguments, **named) or ()
        except RecursionError:
            raise  # going on at each level of a looping schema could take exponential time
        except Exception:
            return  # a faulty rule can fail in any way, and must not cost the sound ones

    return check


def _keyword(name: str) -> Keyword:
    def check(validator: Any, value: Any, instance: Any, schema: Json) -> Any:
        if value == [] or not isinstance(value, _VALUE_TYPES.get(name, object)):
            return ()
        if name in ("type", "enum") and instance is None and schema.get("nullable") is True:
            return ()  # OpenAPI 3.0
        if name.startswith("exclusiveM") and isinstance(value, bool):  # draft 4 and OpenAPI 3.0
            if not value:
                return ()
            value = schema[name.removeprefix("exclusive").lower()]
        if name == "multipleOf" and not Decimal(str(instance)) % Decimal(str(value)):
            return ()  # as floats, 19.99 is no multiple of 0.01
        return _STANDARD[name](validator, value, instance, schema)

    return _lenient(check)


_extend: Callable[..., Any] = validators.extend
Validator = _extend(Draft202012Validator, {name: _keyword(name) for name in _STANDARD})
Validator.descend = _lenient(Validator.descend)

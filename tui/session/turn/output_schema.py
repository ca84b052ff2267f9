"""`--output-schema`: reading the schema, and getting from the model an answer that fits it."""

import itertools
import json
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from referencing import Registry, Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from tui.agent.context.compaction import Compactor
from tui.agent.context.window import Window
from tui.core.errors import UsageError, UserError
from tui.core.events import Emit
from tui.core.messages import AssistantMessage, Attachment, Json, Usage, UserMessage
from tui.core.model import Model
from tui.system.files import Unreadable
from tui.system.json_file import read_object
from tui.text.sanitize import one_line

_FURTHER_TRIES = 2
_SHOWN_FAULTS = 5
_FENCED = re.compile(r"^```[a-z]*[ \t]*\n(.*?)^```", re.DOTALL | re.MULTILINE | re.IGNORECASE)


class OutputSchema:
    """A script's JSON Schema, and the answer that was found to fit it."""

    def __init__(self, path: Path) -> None:
        """Raises UsageError."""
        try:
            self._schema = schema = read_object(path)
            kind = _dialect(schema)
            kind.check_schema(schema)
            _check_property_patterns(schema, specification_with(kind.META_SCHEMA["$schema"]))
        except FileNotFoundError:
            raise UsageError(f"There is no file {path}. Give --output-schema a JSON Schema's file.") from None
        except Unreadable as error:
            raise UsageError(f"{error}. --output-schema needs a JSON Schema.") from None
        except SchemaError as error:
            if pattern := _unreadable_pattern(error):
                raise _pattern_error(path, pattern) from None
            cause = f"{error.json_path}: {one_line(error.message)}"
            raise UsageError(f"{path} is no valid JSON Schema ({cause}). Mend it.") from None
        except re.error as error:
            raise _pattern_error(path, f"{error.pattern!s}: {error}") from None
        self._path = path
        exact = extend(kind, {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]
        # At a `$ref` to a schema that names its dialect, jsonschema would go back to its own validator.
        unnamed = {key: value for key, value in schema.items() if key != "$schema"}
        # Without a registry of our own, jsonschema would download a `$ref`.
        self._validator = exact(unnamed, registry=Registry())
        self.answer = ""
        """The answer, as one line of JSON. Empty until a reply fits the schema."""
        self.usage = Usage()
        """The tokens spent on asking again for an answer that fits."""

    @property
    def instruction(self) -> Attachment:
        schema = json.dumps(self._schema, ensure_ascii=False)
        return Attachment("output schema", f"Give your final answer as JSON alone, in this schema: {schema}")

    async def obtain(self, window: Window, model: Model, emit: Emit) -> None:
        """Take the turn's last reply as the answer, or ask for one that fits. Raises UserError."""
        history, compactor = window.history, Compactor(window, emit)
        last = history.messages[-1]
        fault = self._take(last.text if isinstance(last, AssistantMessage) else "")
        for _ in range(_FURTHER_TRIES):
            if not fault:
                break
            text = f"That answer does not fit: {fault}\n{self.instruction.text}"
            history.add(UserMessage("", (Attachment("output schema", text, automatic=True),), steering=True))
            await compactor.fit()
            # Servers hold a reply to a schema only if it cannot be a tool call.
            request = replace(window.request(), tools=(), schema=self._schema if model.constrains else None)
            reply = await model.complete(request, emit)
            self.usage += (reply.usage or Usage()) + reply.side_usage
            history.add(replace(reply.message, calls=()))
            fault = self._take(reply.message.text)
        self.usage += compactor.usage
        if fault:
            raise UserError(f"The model's answer does not fit {self._path}: {fault}", "output_schema")

    def _take(self, text: str) -> str:
        """Why the text is no answer. Empty if it is one."""
        fault = "it is not JSON."
        for candidate in (text, *reversed(_FENCED.findall(text))):
            try:
                value = json.loads(candidate, parse_constant=_finite, parse_float=_finite)
            except (ValueError, RecursionError):
                continue
            if not (fault := self._faults(value)):
                self.answer = json.dumps(value)
                break
        return fault

    def _faults(self, value: Any) -> str:
        try:
            errors = list(itertools.islice(self._validator.iter_errors(value), _SHOWN_FAULTS))
        except (Unresolvable, RecursionError) as error:
            cause = one_line(str(error))
            raise UserError(
                f"A $ref in {self._path} leads nowhere in that file ({cause}). Mend it."
            ) from None
        except re.error as error:  # a `$ref` may lead to a part that the dialect does not check
            raise _pattern_error(self._path, f"{error.pattern!s}: {error}") from None
        return "; ".join(f"{e.json_path}: {one_line(e.message)}" for e in (best_match([e]) for e in errors))


def _dialect(schema: Json) -> type[Validator]:
    """Raises SchemaError."""
    try:
        return validator_for(schema, Draft202012Validator)
    except (AttributeError, TypeError, ValueError):  # jsonschema parses `$schema` before it checks it
        raise SchemaError(f"{schema['$schema']!r} is not a URI", path=["$schema"]) from None


def _check_property_patterns(schema: object, dialect: Specification[Any]) -> None:
    """Raises re.error. Before draft 6, a meta-schema could not say that these keys are patterns."""
    if isinstance(schema, dict):
        for pattern in schema.get("patternProperties", ()):
            re.compile(pattern)
        for part in dialect.subresources_of(schema):
            _check_property_patterns(part, dialect)


def _pattern_error(path: Path, cause: str) -> UsageError:
    return UsageError(
        f"{path} has a pattern that Python's regular expressions cannot read ({one_line(cause)}). "
        r"They lack \p{…} and (?<name>…). Write it another way, such as [^\W\d_] for a letter."
    )


def _unreadable_pattern(error: SchemaError | ValidationError) -> str:
    """The place and the cause, if the error is about a regular expression."""
    if isinstance(error.cause, re.error):
        return f"{error.json_path}: {error.cause}"
    return next(filter(None, map(_unreadable_pattern, error.context or ())), "")


def _multiple_of(validator: Any, step: float, value: Any, _schema: object) -> Iterator[ValidationError]:
    """In decimal, as JSON writes numbers. In binary, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and (
        math.isinf(step) or Fraction(str(value)) % Fraction(str(step))
    ):
        yield ValidationError(f"{value} is not a multiple of {step}")


def _finite(text: str) -> float:
    """Python reads NaN and Infinity, which are not JSON."""
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number

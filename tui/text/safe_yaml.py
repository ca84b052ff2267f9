"""Reading YAML that may be hostile, into plain values that are what their author wrote.

Values are built from the parser's events, for two reasons. The C loader's own composer overflows the stack
on deep nesting. And YAML 1.1 would turn `no` into false, `3.10` into 3.1 and `007` into 7, so here a scalar
becomes a number only if that number prints as the same text.
"""

import re
from dataclasses import dataclass, field
from typing import Any

_MAX_DEPTH = 50
_TOO_DEEP = f"it is nested more than {_MAX_DEPTH} levels deep"
_MAX_VALUES = 50_000
_MAX_ALIASED_CHARACTERS = 2_000_000

_CONSTANTS = {
    spelling: value
    for word, value in (("true", True), ("false", False), ("null", None), ("~", None), ("", None))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")
_BOOLEANS = dict.fromkeys(("true", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "off", "0"), False
)
# Tabs, and the no-break spaces that text copied from a web page has where YAML needs real ones.
_ODD_SPACING = re.compile(r"^[ \t\xa0]*(?:-[ \t\xa0]+)*(?:[\w-]+[ \xa0]*:\xa0+)?", re.MULTILINE)


class YamlError(Exception):
    """A YAML text cannot be read, with the line and the cause."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line = line
        self.cause = cause


class YamlTooBig(YamlError):
    """A YAML text is too large or too deep, so no more lenient reading should be tried."""


@dataclass
class ParsedYaml:
    """A YAML document's value, with the line numbers that error messages need."""

    value: Any = None
    lines: dict[str, int] = field(default_factory=dict)
    """Where each top-level key stands, from 1."""
    repeated: list[tuple[int, str]] = field(default_factory=list)
    """The line and name of each key that replaced an earlier one."""


def as_bool(value: object) -> bool | None:
    """A yes or no in any usual form; None for anything else."""
    return _BOOLEANS.get(str(value).strip(" \xa0“”‘’").lower())


def as_text(value: object) -> str:
    """A scalar as it was written."""
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)


def normalise_key(word: object) -> str:
    """What `baseUrl`, `base_url` and `Base-URL` have in common."""
    return re.sub(r"[\s_-]", "", str(word)).lower()


def repair_spacing(text: str) -> str:
    if "\t" not in text and "\xa0" not in text:
        return text
    return _ODD_SPACING.sub(lambda match: match[0].replace("\xa0", " ").expandtabs(4), text)


def load(text: str) -> ParsedYaml:
    """Read one document. Keys are always strings. Raises YamlError."""
    import yaml  # slow to import, and a launch with no settings file and plain skills never needs it

    text = repair_spacing(text)
    parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    builder = _Builder()
    try:
        for event in yaml.parse(text, parser):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        # An unclosed quote or bracket is noticed only at the end, far from the line at fault.
        unclosed = re.search("quoted scalar|flow|simple key", error.context or "")
        mark = (unclosed and error.context_mark) or error.problem_mark
        cause = " ".join(part for part in (error.problem, error.context) if part)
        line = mark.line + 1 if mark else 1
        if "nesting depth" in cause:  # newer parsers stop while they look ahead, before any event
            raise YamlTooBig(line, _TOO_DEEP) from None
        if "".join(text.split("\n")[line - 1 : line]).startswith("```"):
            cause = "``` is Markdown; remove the lines that hold it"
        raise YamlError(line, cause) from None
    except (yaml.YAMLError, UnicodeError):
        found = re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", text)
        line = text.count("\n", 0, found.start() if found else 0) + 1
        raise YamlError(line, "it holds a control character") from None
    return builder.document


def _scalar(text: str) -> object:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if match := _NUMBER.fullmatch(text):
        number = float(text) if match[1] else int(text)
        if str(number) == text:
            return number
    return text


@dataclass
class _OpenCollection:
    """A list or mapping whose end has not come yet."""

    value: Any
    anchor: str | None
    values_before: int
    characters_before: int
    key: str | None = None
    height: int = 0
    written: set[str] = field(default_factory=set)


class _Builder:
    def __init__(self) -> None:
        self.document = ParsedYaml()
        self._open: list[_OpenCollection] = []
        self._anchors: dict[str, tuple[object, int, int, int]] = {}
        """Each with the values, characters and levels that an alias to it adds."""
        self._values = 0
        self._characters = 0

    def take(self, event: Any) -> None:
        kind = type(event).__name__
        line = event.start_mark.line + 1
        if getattr(event, "tag", None) and not event.tag.startswith("tag:yaml.org,2002:"):
            raise YamlError(line, f"{event.tag} reads as a tag; put the value in quotes")
        if kind == "ScalarEvent":
            plain = not event.style and event.tag != "tag:yaml.org,2002:str"
            value = _scalar(event.value) if plain else event.value
            if event.anchor:
                self._anchors[event.anchor] = (value, 1, len(event.value), 0)
            self._count(line, 1, len(event.value), 0)
            self._add(value, line, 0)
        elif kind in ("MappingStartEvent", "SequenceStartEvent"):
            empty: object = {} if kind == "MappingStartEvent" else []
            self._open.append(_OpenCollection(empty, event.anchor, self._values, self._characters))
            self._count(line, 1, 0, 0)
        elif kind in ("MappingEndEvent", "SequenceEndEvent"):
            done = self._open.pop()
            if done.anchor:
                added = (self._values - done.values_before, self._characters - done.characters_before)
                self._anchors[done.anchor] = (done.value, *added, done.height + 1)
            self._add(done.value, line, done.height + 1)
        elif kind == "AliasEvent":
            if event.anchor not in self._anchors:
                raise YamlError(line, f"*{event.anchor} reads as an alias; put the value in quotes")
            value, values, characters, height = self._anchors[event.anchor]
            self._count(line, values, characters, height)
            self._add(value, line, height)

    def _count(self, line: int, values: int, characters: int, height: int) -> None:
        self._values += values
        self._characters += characters
        if len(self._open) + height > _MAX_DEPTH:
            raise YamlTooBig(line, _TOO_DEEP)
        if self._values > _MAX_VALUES or self._characters > _MAX_ALIASED_CHARACTERS:
            raise YamlTooBig(line, "it is far too large once its aliases are expanded")

    def _add(self, value: object, line: int, height: int) -> None:
        if not self._open:
            if self.document.value is None:
                self.document.value = value
            elif value is not None:
                raise YamlError(line, "a second document ends here; remove the --- above it")
            return
        parent = self._open[-1]
        parent.height = max(parent.height, height)
        if isinstance(parent.value, list):
            parent.value.append(value)
        elif parent.key is None:
            if isinstance(value, list | dict):
                raise YamlError(line, "a key must be plain text; put a value that starts with { in quotes")
            parent.key = as_text(value)
            if parent.key in parent.written:
                self.document.repeated.append((line, parent.key))
            parent.written.add(parent.key)
            if len(self._open) == 1:
                self.document.lines[parent.key] = line
        else:
            if parent.key == "<<":
                self._merge(parent.value, value, line)
            else:
                parent.value[parent.key] = value
            parent.key = None

    def _merge(self, mapping: dict[str, object], others: object, line: int) -> None:
        for other in others if isinstance(others, list) else [others]:
            if not isinstance(other, dict):
                raise YamlError(line, "<< can merge only mappings")
            for key, value in other.items():
                mapping.setdefault(key, value)

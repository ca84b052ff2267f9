"""Text that a model did not mean as it stands: a comment in place of code, line breaks as escapes."""

import contextlib
import json
import re
from collections import Counter

_COMMENT = re.compile(r"(?:^|\s)(?:#|//|\{?/\*|<!--|--\s|;\s|%\s)(.*)|^((?:[\[(<]|\.\.\. |…)[^=\"']*)$")
_DOTS = r"(?:\.\.\.|…)"
_REST = r"\b(?:rest|remainder|remaining|existing|other|previous|original|everything else|all else)\b"
_CODE = r"(?:code|file|contents?|functions?|methods?|class(?:es)?|implementation|imports|lines|tests|logic)"
_KEPT = r"\b(?:unchanged|unmodified|untouched|the same|as before|as is|as above|omitted|no changes?)\b"
_PLACEHOLDER = re.compile(
    rf"^\W*{_DOTS}.*(?:{_REST}|{_KEPT})|(?:^\W*(?:the |keep )?{_REST}|{_KEPT}).*{_DOTS}\W*$"
    rf"|^\W*(?:the |keep (?:the |all )?)?{_REST}.*{_KEPT}\W*$"
    rf"|^\W*(?:the |keep |your )?{_REST}(?: of)?(?: the| your)? {_CODE}(?: goes| go)?(?: here)?\W*$"
    rf"|^\W*(?:{_CODE} )?(?:remains? |stays? |same )?{_KEPT}(?: {_CODE}| for brevity)?\W*$"
    rf"|^\s*{_DOTS}\s*(?:\*/\}}?|-->)?$",
    re.IGNORECASE,
)
_LONGEST_PLACEHOLDER = 160
_STRING_OR_ESCAPE = re.compile(r"""((?<!\w\w)'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")|\\.""")
_LONGEST_ESCAPED = 100_000


def placeholder(before: str, after: str) -> str:
    """A new line such as `# rest unchanged`, if lines that are no comments went as it came. Else empty."""
    old, new = (Counter(filter(None, map(str.strip, text.split("\n")))) for text in (before, after))
    if all(_COMMENT.match(line) for line in old - new):
        return ""
    for line in new - old:
        comment = len(line) <= _LONGEST_PLACEHOLDER and _COMMENT.search(line)
        if comment and _PLACEHOLDER.search(comment[1] or comment[2] or ""):
            return line
    return ""


def unescaped(text: str) -> str:
    """For a single line: with line breaks where it has `\\n` outside strings. Other text stays as it is."""
    line = text.rstrip("\n")
    if "\n" in line or "\\n" not in line or len(line) > _LONGEST_ESCAPED:
        return text
    if '\\"' in line:  # if all its quotes are escaped too, the text was encoded twice
        with contextlib.suppress(ValueError):
            return str(json.loads(f'"{line}"'))
    repaired = _STRING_OR_ESCAPE.sub(lambda m: {"\\n": "\n", "\\t": "\t", "\\r": ""}.get(m[0], m[0]), line)
    if "\n" not in repaired:
        return text
    return repaired if repaired.endswith("\n") else repaired + text[len(line) :]

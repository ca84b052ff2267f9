"""The one place where foreign text is made safe to show."""

import re
import unicodedata

_ESCAPE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # colours, cursor moves
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles, links, the clipboard
    r"|\x1b[ -/]*[0-~]"
)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2028\u2029]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNUSUAL = re.compile(r"[^\n\t -~]")
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0\ufe00-\ufe0e\U000e0100-\U000e01ef]")


def encodable(text: str) -> str:
    """Without lone surrogates, which JSON and file names can bring and UTF-8 cannot carry."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def clean(text: str) -> str:
    """Without escape codes, control characters or direction overrides. Line feeds and tabs stay."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return encodable(_CONTROL.sub("", _ESCAPE.sub("", text)))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(clean(text[: limit * 20]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def reveal(text: str) -> str:
    """With everything that is invisible or changes direction made visible, for what the user approves."""

    def escape(match: re.Match[str]) -> str:
        char = match[0]
        if char < " ":
            return chr(0x2400 + ord(char))
        hidden = unicodedata.category(char)[0] in "CZ" or _BLANK.match(char)
        return f"⟨U+{ord(char):04X}⟩" if hidden else char

    return _UNUSUAL.sub(escape, text)


def printable(path: str) -> str:
    """A file's name on one line, with nothing hidden."""
    return reveal(encodable(path)).replace("\n", "␊")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

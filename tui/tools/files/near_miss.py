"""An edit whose `old` is in the file but for indentation, blanks, quotes, spaces or line numbers."""

import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import pairwise

_QUOTES = "'\"‘’‚‛“”„‟"
_SPACES = "\t\xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_PLAIN = str.maketrans(dict.fromkeys(_QUOTES, "'") | dict.fromkeys(_SPACES, " "))
_STRAIGHT = dict(zip("‘’‚‛“”„‟", "''''\"\"\"\"", strict=True))
_QUOTE = re.compile(f"[{_QUOTES}]")
_GAP = re.compile(f"([ {_SPACES}])")
# A space after the sign belongs to the number if that leaves an even indentation.
_NUMBER = re.compile(r"^(?:[\w./-]+\.\w+:)? *L?\d+(?:\t|→| ?[:|│](?: (?=(?:  )*(?! )))?| |$)", re.MULTILINE)


def near_misses(text: str, old: str, new: str) -> list[tuple[int, str, str]]:
    """For each place, up to a few: its start, its text, and `new` in that text's style."""
    plain = text.translate(_PLAIN)
    found = _find(text, plain, old, new, whole_lines=False)
    if not found and all(_NUMBER.match(line) for line in old.split("\n") if line.strip()):
        numbered = _NUMBER.match(new.lstrip("\n"))
        old, new = _NUMBER.sub("", old), _NUMBER.sub("", new) if numbered else new
        # Within a line, the number could be a key or a value that the model got wrong.
        found = _find(text, plain, old, new, whole_lines=True)
    return found


def _find(text: str, plain: str, old: str, new: str, whole_lines: bool) -> list[tuple[int, str, str]]:
    if not old.strip():
        return []
    ends_line = whole_lines
    if all(re.search(r"\n[ \t]*\Z", side) for side in (old, new)):  # the file's last line may lack its end
        old, new, ends_line = old[: old.rindex("\n")], new[: new.rindex("\n")], True
    sent = old.split("\n")
    bodies = [line.translate(_PLAIN).strip(" ") for line in sent]
    pattern = " *\n *".join(map(re.escape, bodies)).replace(" * *", " *")
    if not bodies[-1]:
        pattern = pattern.removesuffix(" *")
    elif ends_line or sent[-1][-1].isspace():
        pattern += "(?= *$)" if ends_line else "(?= |$)"
    elif bodies[-1][-1].isalnum():
        pattern += r"(?!\w)"
    if not bodies[0]:
        pattern = "(?<! )" + pattern
    elif whole_lines or sent[0][0].isspace():
        pattern = "^ *" + pattern
    elif bodies[0][0].isalnum():
        pattern = r"(?<!\w)" + pattern
    found = []
    for match in re.finditer(f"(?=({pattern}))", plain, re.MULTILINE):  # overlapping places count too
        start, end = match.span(1)
        lead = plain[plain.rfind("\n", 0, start) + 1 : start]
        if bodies[0] and not lead.strip():
            start -= len(lead)
        actual = text[start:end]
        fitted = _Style(text, sent, actual.split("\n"), within_line=bool(lead.strip())).fit(new)
        found.append((start, actual, fitted.rstrip(" \t") if sent[-1][-1:].isspace() else fitted))
        if len(found) > 8:
            break
    return found


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _width(line: str) -> int:
    return len(indentation(line).expandtabs(4))


def _steps(*texts: list[str]) -> Counter[int]:
    """By how much the indentation changes from line to line."""
    widths = ([_width(line) for line in lines if line.strip()] for lines in texts)
    return Counter(abs(b - a) for each in widths for a, b in pairwise(each) if 1 < abs(b - a) <= 8)


class _Style:
    """How the file's lines differ from those that the model sent for them."""

    def __init__(self, text: str, sent: list[str], actual: list[str], within_line: bool) -> None:
        self._sent, self._actual = sent, actual
        self._guides = [n for n, line in enumerate(sent) if line.strip() and (n or not within_line)]
        tabs = any(line.startswith("\t") for line in actual) or text.count("\n\t") > text.count("\n  ")
        steps = _steps(text[:200_000].split("\n"))
        self._level = "\t" if tabs else " " * max(sorted(steps), key=steps.__getitem__, default=4)
        self._quotes: dict[str, str] = {}
        self._gaps: dict[tuple[str, str], str] = {}
        for theirs, ours in zip(sent, actual, strict=True):
            self._quotes.setdefault("".join(_QUOTE.findall(theirs)), "".join(_QUOTE.findall(ours)))
            words, real = _GAP.split(theirs.strip()), _GAP.split(ours.strip())
            for n in range(1, min(len(words), len(real)), 2):
                if words[n] != real[n]:
                    self._gaps[words[n - 1], words[n]] = self._gaps[words[n], words[n + 1]] = real[n]
        whole = "".join(actual)
        self._straight = {ord(c): s for c, s in _STRAIGHT.items() if c in "".join(sent) and c not in whole}

    def fit(self, new: str) -> str:
        lines = new.split("\n")
        step = min(_steps(self._sent, lines), default=4)
        bodies = [line.strip() for line in lines]
        fitted = []
        matcher = SequenceMatcher(None, [line.strip() for line in self._sent], bodies)
        for kind, first, last, start, end in matcher.get_opcodes():
            for n in range(start, end):
                twin = min(first + n - start, max(last - 1, 0))
                if not bodies[n]:
                    fitted.append(self._actual[twin] if kind == "equal" else "")
                    continue
                body = self._actual[twin].lstrip() if kind == "equal" else self._restyled(lines[n].lstrip())
                in_place = n == 0 and 0 not in self._guides
                fitted.append(
                    (indentation(lines[n]) if in_place else self._indent(lines[n], twin, step)) + body
                )
        return "\n".join(fitted)

    def _indent(self, line: str, twin: int, step: int) -> str:
        """That of the line of `old` that is most like it in depth, moved by the levels between the two."""
        if not self._guides:
            return indentation(line)

        def distance(n: int) -> tuple[bool, int, int]:
            levels = abs(_width(line) - _width(self._sent[n]))
            # Models often leave out the first line's indentation alone.
            return bool(levels) and not n and not _width(self._sent[0]), levels, abs(n - twin)

        guide = min(self._guides, key=distance)
        levels, rest = divmod(_width(line) - _width(self._sent[guide]), step)
        indent = indentation(self._actual[guide])
        kept = max(len(indent) + min(levels, 0) * len(self._level), 0)
        return indent[:kept] + self._level * levels + " " * rest

    def _restyled(self, body: str) -> str:
        # Quotes change only all together and in a known pattern: one alone could end a string.
        quotes = "".join(_QUOTE.findall(body))
        for theirs, ours in self._quotes.items():
            if theirs and quotes == theirs * (times := len(quotes) // len(theirs)):
                between = _QUOTE.split(body)
                body = "".join(a + b for a, b in zip(between, [*ours * times, ""], strict=True))
                break
        words = _GAP.split(body.translate(self._straight))
        for n in range(1, len(words), 2):
            before, gap, after = words[n - 1 : n + 2]
            words[n] = self._gaps.get((before, gap)) or self._gaps.get((gap, after), gap)
        return "".join(words)

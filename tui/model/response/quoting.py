"""Where in a reply a call may begin: not in code, block quotes, echoed results or mid-sentence."""

import re

from tui.model.response.call_syntax import CLOSE, OPEN, RESULT_CLOSE, RESULT_OPEN

_FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(`{3,}(?!.*`)|~{3,})")
_BEFORE_CALL = re.compile(r" {0,3}(?:[^\s>].*(?<!\be\.g)(?<!\bi\.e)[.!。！] *)?")
_LONGEST_LEAD = 2000  # or a line full of quoted tags would be read again for each of them


class Quoting:
    """Follows Markdown just far enough to know whether the next character would be quoted."""

    def __init__(self) -> None:
        self._line: list[str] = []
        self._column = 0
        self._fence = ""
        self._fence_column = 0
        self._awaited = ""
        """The tag that ends an echoed result, or a quoted call of several lines."""

    def advance(self, text: str) -> None:
        *ended, rest = text.split("\n")
        for end in ended:
            self._end_line("".join(self._line) + end)
            self._line.clear()
        self._line.append(rest)
        self._column = len(rest) + (0 if ended else self._column)

    def allows_call(self, after_colon: bool = False) -> bool:
        if self._fence or self._awaited or self._column > _LONGEST_LEAD:
            return False
        line = "".join(self._line)
        quoted = line.count("`") % 2 or line.count('"') % 2 or RESULT_OPEN in line
        lead = re.sub("[:：]", ".", line) if after_colon else line
        return not quoted and bool(_BEFORE_CALL.fullmatch(lead))

    def _end_line(self, line: str) -> None:
        fence = _FENCE.match(line)
        if self._fence:
            bare = not line.strip(f" \t\r>{self._fence[0]}")
            closes = fence and fence[1].startswith(self._fence) and fence.start(1) < self._fence_column + 4
            if bare and closes:
                self._fence = ""
        elif self._awaited:
            self._awaited = "" if self._awaited in line else self._awaited
        elif fence:
            self._fence, self._fence_column = fence[1], fence.start(1)
        elif line.lstrip().startswith(RESULT_OPEN) and RESULT_CLOSE not in line:
            self._awaited = RESULT_CLOSE
        elif line.rstrip().endswith(OPEN):
            self._awaited = CLOSE

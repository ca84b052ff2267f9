"""Markdown within one line. What only looks like markup, as in `Vec<T>` or `__init__`, stays as written."""

import re
from functools import cache
from typing import TYPE_CHECKING

from tui.app.render.lines import Line, Span, Spans
from tui.text.sanitize import one_line

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline

_MARKUP = re.compile(r"[*`\\]|~~|\]\(|(?<!\w)_")
_TARGET = re.compile(r"[/#]|\w[.:]\w")  # so `handlers[name](event)` is no link
_IN_WORD = re.compile(r"[A-Za-z0-9.]")  # after these a star opens nothing: 2*3, (.*)
_ROLES = {"strong": "bold", "em": "italic", "s": "strike", "a": "link"}
_LITERAL_STARS = re.compile(
    r"""
      (?<=/) \* (?!\*)  |  \* (?= / | \.[\w{\[*] )     # src/*  */a  *.js
    | \*_ (?=\w)  |  (?<=\w[_-]) \* (?![\w*])          # *_test  test_*  gpt-*
    | (?<=[(\["']) \* (?=[)\]"',])                     # count(*)  "*"
    | (?<=/) \*\* (?= / | \.\w )                       # src/**/a  src/**.js
    | \*\* (?= / (?:[^\s*]{1,200}/)? \* (?!\*\w) )     # **/*.js  **/build/**
    | (?<=["',!]) \*\* (?=/)                           # "**/build"
    | (?<=[a-z0-9)]) \*\* (?=\d)                       # x**2
    """,
    re.VERBOSE,
)


def _literal_stars(state: "StateInline", silent: bool) -> bool:
    """Takes the stars of a glob as text, before two of them can pair up as emphasis."""
    if not (stars := _LITERAL_STARS.match(state.src, state.pos, state.posMax)):
        return False
    state.pending += "" if silent else stars[0]
    state.pos = stars.end()
    return True


@cache
def parser() -> "MarkdownIt":
    """Slow the first time, and safe to call from a thread."""
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        """Leaves links as written, and accepts only targets that look like a URL or a path."""

        def normalizeLink(self, url: str) -> str:
            return url

        def validateLink(self, url: str) -> bool:
            return bool(_TARGET.search(url))

    markdown = Parser("zero").enable(["backticks", "emphasis", "escape", "link", "strikethrough"])
    markdown.inline.ruler.before("emphasis", "literal_stars", _literal_stars)
    return markdown


def inline(text: str, base: str = "") -> Spans:
    if not _MARKUP.search(text):
        return ((text, base),)
    spans: list[Span] = []
    opened: list[tuple[str, str, int]] = []  # roles inside, a link's target or literal marks, first span
    for token in parser().parseInline(text)[0].children or ():
        roles = opened[-1][0] if opened else base
        if token.nesting > 0:
            before = spans[-1][0][-1:] if spans else ""
            if token.markup == "__" or (token.tag == "em" and _IN_WORD.match(before)):
                spans.append((token.markup, roles))
                opened.append((roles, token.markup, len(spans)))
            else:
                target = one_line(f"{token.attrs.get('href', '')} {token.attrs.get('title', '')}", len(text))
                opened.append((f"{roles} {_ROLES[token.tag]}", target, len(spans)))
        elif token.nesting < 0:
            _, closing, first = opened.pop()
            if token.tag != "a":
                spans.append((closing, roles))
            elif closing != "".join(label for label, _ in spans[first:]):
                spans.append((f" ({closing})", "muted"))
        elif token.content:
            spans.append((token.content, f"{roles} code" if token.type == "code_inline" else roles))
    return tuple(span for span in spans if span[0])


class Prose(Line):
    """A line whose one span is Markdown, parsed when first needed."""

    __slots__ = ("_parsed",)

    @property
    def spans(self) -> Spans:
        if not hasattr(self, "_parsed"):
            self._parsed: Spans = inline(*self._spans[0])
        return self._parsed

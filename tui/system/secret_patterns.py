"""Recognising secrets: by their place in any text, and as the values in variables and credential files.

A false match hides code from the model, so a value in a text must look like a secret as well as be named one.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from tui.system.credentials import is_credential_name
from tui.text.secrets import SHORTEST_SECRET

_URL_PASSWORD = re.compile(r"""(?<=://)[^\s/:@'"]*+:(?!\d+/)(?P<value>[^\s@'"]{1,200}+)@""")
_BARE_TOKEN = re.compile(r"(?:(?<=://)(?=[\w-]++@)|(?<=Bearer ))(?P<value>[\w.~+/=-]{16,}+)")
_ASSIGNMENT = re.compile(
    r"""(?<![\w.])(?<![\w.]-)(?P<name>[A-Za-z_][\w.-]{1,80}+)(?P<sign>["']?[ \t]*+[=:][ \t]*+)(?=
        (?P<quote>["'])(?P<quoted>(?:(?!(?P=quote))[^\n]){1,500}+)(?P=quote)
      | (?P<bare>[^\s"'`,;()\[\]{}<>\\]++)(?![(\[{])
    )""",
    re.VERBOSE,
)
_WHOLE_LINE = re.compile(r"""(?m)^[ \t]*+(?:export )?([\w.-]++)[ \t]*+[=:][ \t]*+([^\s"'].*)""")
# Code has many a `key` and `auth` that is no secret. These words seldom mean anything else.
_SURELY_SECRET = re.compile(r"(?i)passw|secret|token|(?:api|access|private)[_.-]?key")
_PASSWORD = re.compile(r"(?i)(?:passw(?:or)?d|secret|(?:secret|api)[_.-]?key)\Z")
_ABOUT_A_SECRET = re.compile(r"(?i)[_.-](?:ur[li]|host|domain|endpoint|path|file|name|user|header|type)\Z")
_IDENTIFIER = re.compile(r"[a-z_]++\d{0,3}+(?:[._][A-Za-z_]++\d{0,3}+)*+|(?:[A-Z]++[a-z]++\d*+)++|[\W_]++")
_WORDS = re.compile(r"[a-z_.-]++|[A-Z_]++")
_PRIVATE_KEY = re.compile(r"(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:(?!-----END).){0,20000}+")
_KEY_LINE = re.compile(r"(?<![\w+/\\])(?=[A-Za-z+/]*\d)[A-Za-z0-9+/]{32,}=*")
_LONG_WORD = re.compile(r"""[^\s"'=:,;@]{16,}""")


class Found(NamedTuple):
    """Secrets that are known by their value."""

    anywhere: set[str]
    in_urls: set[str]
    """Passwords such as `postgres`, which anywhere else are ordinary words."""


def secret_spans(text: str, url_passwords: Collection[str]) -> list[tuple[int, int]]:
    """Where the secrets stand that show by their surroundings. The spans may overlap."""
    urls = _URL_PASSWORD.finditer(text)
    spans = [m.span("value") for m in urls if m["value"] in url_passwords or not _is_placeholder(m["value"])]
    spans += [m.span("quoted" if m["quote"] else "bare") for m in _ASSIGNMENT.finditer(text) if _is_secret(m)]
    spans += [m.span("value") for m in _BARE_TOKEN.finditer(text) if _looks_random(m["value"])]
    for key in _PRIVATE_KEY.finditer(text):
        spans += [line.span() for line in _KEY_LINE.finditer(text, *key.span())]
    return spans


def secrets_of_variables(variables: Iterable[tuple[str, str]]) -> Found:
    found = Found(set(), set())
    for name, value in variables:
        passwords = [match["value"] for match in _URL_PASSWORD.finditer(value)]
        found.in_urls.update(each for each in passwords if each[0] != "$" and each != "password")
        found.anywhere.update(filter(_stands_out, [*passwords, value] if _names_secret(name) else passwords))
    return found


def secrets_of_file(text: str) -> Found:
    """For a credential file, in which a long random word is a secret under any name."""
    text = _PRIVATE_KEY.sub("", text)
    variables = [(match["name"], match["quoted"] or match["bare"]) for match in _ASSIGNMENT.finditer(text)]
    variables += [(name, value.partition(" #")[0].strip()) for name, value in _WHOLE_LINE.findall(text)]
    found = secrets_of_variables([*variables, *(("", line) for line in text.splitlines())])
    words = (word for word in _LONG_WORD.findall(text) if "/" not in word and "." not in word)
    found.anywhere.update(filter(_looks_random, words))
    return found


def _is_secret(assignment: re.Match[str]) -> bool:
    """Whether `NAME=value`, or its like in JSON, YAML or code, gives a credential a literal value."""
    name, value = assignment["name"], assignment["quoted"] or assignment["bare"]
    if len(value) < SHORTEST_SECRET or value.startswith(("$", "%", "/", "~", ".", "=", "{", "<", "[masked")):
        return False
    if not _names_secret(name) or value.isdigit():
        return False
    surely = bool(_SURELY_SECRET.search(name))
    if name.isupper() and assignment["sign"] == "=":  # as in an environment
        return surely or _looks_random(value)
    if " " in value or (not assignment["quote"] and _IDENTIFIER.fullmatch(value)):
        return False
    if _PASSWORD.search(name):
        return _looks_random(value) or not (_WORDS.fullmatch(value) or _IDENTIFIER.fullmatch(value))
    return surely and len(value) >= 12 and _looks_random(value)


def _names_secret(name: str) -> bool:
    return is_credential_name(name) and not _ABOUT_A_SECRET.search(name)


def _is_placeholder(password: str) -> bool:
    """Documents and tests are full of `user:pass@`, and scripts of `$PASSWORD`."""
    return password[0] in "$%<{[*/" or (password.isalpha() and len(password) <= len("password"))


def _looks_random(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _stands_out(value: str) -> bool:
    """Whether it can be masked wherever it stands. A path, a number or a word like `postgres` cannot."""
    is_word = value.isalpha() and value.islower() and len(value) <= 12
    return len(value) >= SHORTEST_SECRET and not (value[0] in "/~$" or value.isdigit() or is_word)

"""Which of a well-known program's arguments are files that it reads or writes."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile

from tui.permissions.shell_parser import Word

_READERS = re.compile(
    r"cat|tac|head|tail|less|more|bat|nl|od|xxd|hexdump|strings|base64|wc|sort|uniq|cut|paste|column|diff|cmp"
    r"|ls|tree|stat|file|cp|mv|ln|rsync|scp|tar|zip|gzip|zcat|source|\.|sqlite3|openssl|md5sum|sha\d*sum"
)
# Their first operand is a pattern or a script, unless an option has given that.
_SEARCHERS = re.compile(r"[efr]?grep|rg|ag|sed|g?awk|jq|yq")
_GIVES_PATTERN = re.compile(r"-[A-Za-z]*[ef]|--(?:regexp|file|expression)(?:=.*)?|--files")
_TAKES_NO_FILE = re.compile(r"--(?:exclude|exclude-dir|include|ignore|glob|regexp|type)")
_SEARCH_VALUE = re.compile(r"-[A-Za-z]*e|-[ABCgmt]")
_GIT_READERS = {"show", "diff", "log", "blame", "grep", "cat-file"}
_WRITERS = {"tee", "rm", "mv", "touch", "truncate", "unlink", "shred"}


def read_by(command: Sequence[Word]) -> list[Word]:
    """Nothing for a program that is not known to read its arguments."""
    program, arguments = os.path.basename(command[0].text), command[1:]
    if program == "find":
        return list(takewhile(lambda word: not word.text.startswith(("-", "(", "!")), arguments))
    if program == "git" and arguments and arguments[0].text in _GIT_READERS:
        return _operands(arguments[1:], _TAKES_NO_FILE)
    if _SEARCHERS.fullmatch(program):
        greps = "grep" in program or program == "rg"
        operands = _operands(arguments, *((_TAKES_NO_FILE, _SEARCH_VALUE) if greps else (_TAKES_NO_FILE,)))
        return operands if any(_GIVES_PATTERN.fullmatch(word.text) for word in arguments) else operands[1:]
    return _operands(arguments, _TAKES_NO_FILE) if _READERS.fullmatch(program) else []


def written_by(command: Sequence[Word]) -> list[Word]:
    program, operands = os.path.basename(command[0].text), _operands(command[1:])
    if program == "sed" and any(re.match(r"-[A-Za-z]*i|--in-place", word.text) for word in command):
        return read_by(command)
    return operands[-1:] if program == "cp" else operands if program in _WRITERS else []


def _operands(arguments: Sequence[Word], *with_value: re.Pattern[str]) -> list[Word]:
    """Without the options, and without the values of those that one of `with_value` matches."""
    return [
        word
        for before, word in zip(["", *(word.text for word in arguments)], arguments, strict=False)
        if not word.text.startswith("-") and not any(option.fullmatch(before) for option in with_value)
    ]

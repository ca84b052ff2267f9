"""Where a name stands in a file, and whether it is code there, told by the syntax tree and the imports.

No types are inferred, so `thing.total` is the project's `total` unless `thing` is known to be a library.
"""

import builtins
import keyword
import re
import sys
from bisect import bisect
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from tui.code.grammars import grammar_of, parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

Role = Literal["plain", "member", "other", "mention"]
"""A `member` follows a dot or names an argument. `other` is code that means something else by the name, such
as a library's function or a module. A `mention` is in a string, a comment or a file that is not code."""

_FAMILIES = {"TypeScript": "JavaScript", "C++": "C"}
_NAME_TYPE = re.compile(
    r".*identifier(_pattern)?|.*_symbol|(instance|class)_variable|constant|(variable_)?name"
)
_SCOPE_TYPE = re.compile(
    r"(?!.*(_declarator|_call_expression|_invocation)$).*(function|method|lambda|func_).*"
)
_CLASS_TYPE = re.compile(r"class|class_(definition|declaration|specifier)")
_RECEIVERS = {
    "attribute": "object",
    "member_expression": "object",
    "selector_expression": "operand",
    "method_invocation": "object",
    "member_access_expression": "expression",
}
# A Java field may have a method's name, so it counts only on the way to the root, as in `System.out.print`.
_CHAINED = _RECEIVERS | {"field_access": "object"}
_LITERALS = ("string", "string_literal", "template_string", "list", "array", "dictionary", "regex")
_GLOBALS = {
    "JavaScript": "Array Buffer Date JSON Math Number Object Promise Reflect String console document process",
    "Java": "Arrays Collections Double Integer List Long Map Math Objects Optional Set String System",
    "C#": "Array Console Convert Math String",
}
"""The standard library's objects and classes that code uses most."""
_RESERVED = "true false null nil this self super"
# Grammars list these among their keywords, but they are reserved only in some places.
_SOFT_KEYWORDS = """add any as assembly async by declare descending equals exports field file final from get
    global group init into join meta method module namespace number object of on open override param partial
    property raw record remove require required select set string symbol target to type union unknown uses
    when where with"""


@dataclass(frozen=True)
class Occurrence:
    """One whole-word match of a name."""

    start: int
    """In characters."""
    line: int
    role: Role
    scope: range = range(0)
    """The bytes of the innermost function or class around it, or else of the file."""
    in_class: bool = False
    """That scope is a class, whose names its methods do not see."""
    receiver: str = ""
    """For a member: what stands before the dot."""


def family(path: str) -> str:
    """The same for languages whose files share names, as C and C++ do. Empty for a file that is not code."""
    return _FAMILIES.get(grammar.language, grammar.language) if (grammar := grammar_of(path)) else ""


def module_names(paths: Collection[str]) -> set[str]:
    """The names by which the project's files and folders may be imported."""
    names = set()
    for path in paths:
        folder = ""
        for part in path.split("/"):
            name = part.partition(".")[0]
            # A package's own `json.py` does not hide Python's.
            if name not in sys.stdlib_module_names or f"{folder}__init__.py" not in paths:
                names.add(name)
            folder += f"{part}/"
    return names


def is_keyword(path: str, name: str) -> bool:
    """A parse does not tell: tree-sitter takes a keyword for a name wherever only a name fits."""
    if family(path) == "Python":
        return keyword.iskeyword(name)
    tree = parse(path, b"")
    known = bool(tree and tree.language.id_for_node_kind(name, False))
    return name in _RESERVED.split() or (known and name not in _SOFT_KEYWORDS.split())


def mentions(text: str, name: str) -> list[Occurrence]:
    """Every match, without parsing."""
    feeds = [match.start() for match in re.finditer("\n", text)]
    starts = (match.start() for match in re.finditer(rf"(?<!\w){re.escape(name)}(?!\w)", text))
    return [Occurrence(start, bisect(feeds, start) + 1, "mention") for start in starts]


def occurrences(
    path: str, text: str, name: str, modules: Collection[str], *, member: bool = True
) -> list[Occurrence]:
    """In the order of the file. Blocking.

    `modules` are the project's `module_names`: any other import is a library's.
    `member` is whether the name may be that of a method or field.
    """
    matches = mentions(text, name)
    if not matches or not (tree := parse(path, text.encode(errors="replace"))):
        return matches
    file = _File(tree.root_node, family(path), modules)
    found, byte, done = [], 0, 0
    for match in matches:
        byte, done = byte + len(text[done : match.start].encode(errors="replace")), match.start
        node = tree.root_node.descendant_for_byte_range(byte, byte + len(name.encode()))
        if not node or not _is_name(node, name, file.language):
            found.append(match)
        elif text_of(node).lstrip("@:#") == name.lstrip("#"):  # else it is part of `$name` or `name?`
            scope, receiver = _scope(node), _receiver(node)
            found.append(
                Occurrence(
                    match.start,
                    match.line,
                    file.role(node, member),
                    range(scope.start_byte, scope.end_byte),
                    bool(_CLASS_TYPE.fullmatch(scope.type)),
                    text_of(receiver) if receiver else "",
                )
            )
    return found


class _File:
    """What a file's imports say about its names. Those of Python, JavaScript, TypeScript and Go are read."""

    def __init__(self, root: "Node", language: str, modules: Collection[str]) -> None:
        self.language = language
        self._modules = modules
        self._libraries = set(_GLOBALS.get(language, "").split())
        if language != "JavaScript":  # a class of the project's own, in its file, hides the library's
            self._libraries.difference_update(modules)
        """Names whose members are not the project's."""
        self._ours: set[str] = set()
        """Names imported from the project."""
        self._fixed: set[str] = set()
        """Names that the file must spell as a library or a module does."""
        self._fixed_at: set[int] = set()
        """Where the imports name those."""
        for node in _below(root):
            if language == "Python" and node.type in ("import_statement", "import_from_statement"):
                self._python_import(node)
            elif language == "JavaScript" and node.type in ("import_statement", "variable_declarator"):
                self._javascript_import(node)
            elif node.type == "import_spec" and (written := node.child_by_field_name("path")):
                self._go_import(text_of(written).strip('"').split("/"), node.child_by_field_name("name"))

    def role(self, node: "Node", member: bool) -> Role:
        parent = node.parent or node
        if node.start_byte in self._fixed_at or node.type == "package_identifier":
            return "other"
        if receiver := _receiver(node):
            root = _root(receiver)
            # A Python function that is no member is reached only through its module.
            unrelated = self.language == "Python" and not member and text_of(root) not in self._ours
            return "other" if unrelated or receiver.type in _LITERALS or self._is_library(root) else "member"
        if parent.type == "keyword_argument" and parent.child_by_field_name("name") == node:
            callee = parent.parent and parent.parent.parent and parent.parent.parent.children[0]
            theirs = callee and (self._is_library(_root(callee)) or hasattr(builtins, text_of(callee)))
            return "other" if theirs else "member"
        if node.type.endswith(("property_identifier", "field_identifier")) and "shorthand" not in node.type:
            return "member"
        in_class = _CLASS_TYPE.fullmatch(_scope(node).type)
        return "other" if text_of(node) in self._fixed and not in_class else "plain"

    def _is_library(self, root: "Node") -> bool:
        if source := _required(root):
            return not self._is_our_package(source)
        return text_of(root) in self._libraries

    def _python_import(self, statement: "Node") -> None:
        source = statement.child_by_field_name("module_name")
        if source:
            self._fixed_at.update(name.start_byte for name in _names(source))
        for item in statement.children_by_field_name("name"):
            alias, imported = item.child_by_field_name("alias"), item.child_by_field_name("name") or item
            bound, top = (
                text_of(alias or imported).partition(".")[0],
                text_of(source or imported).partition(".")[0],
            )
            ours = not top or top in self._modules
            (self._ours if ours else self._libraries).add(bound)
            if not (ours and source):
                self._fixed_at.update(name.start_byte for name in _names(imported))
                self._fixed.update(() if alias else (bound,))

    def _javascript_import(self, node: "Node") -> None:
        written, value = node.child_by_field_name("source"), node.child_by_field_name("value")
        source = text_of(written)[1:-1] if written else _required(value) if value else ""
        if not source or self._is_our_package(source):
            return
        for name in _names(node.named_children[0]):
            parent = name.parent or name
            specified = parent.type == "import_specifier" and parent.child_by_field_name("name") == name
            if specified or "property" in name.type:
                self._fixed_at.add(name.start_byte)
                if parent.child_by_field_name("alias") or parent.type == "pair_pattern":
                    continue
                self._fixed.add(text_of(name))
            self._libraries.add(text_of(name))

    def _go_import(self, parts: list[str], alias: "Node | None") -> None:
        """Only Go's own packages are known to be libraries: a path with a host may be the project's."""
        if "." not in parts[0] and parts[0] not in self._modules and parts[-1] not in self._modules:
            self._libraries.add(text_of(alias) if alias else parts[-1])

    def _is_our_package(self, source: str) -> bool:
        """Also by an alias, or as a package of a monorepo."""
        return source.startswith((".", "/", "@/", "~", "#")) or source.rpartition("/")[2] in self._modules


def _is_name(node: "Node", name: str, language: str) -> bool:
    parent = node.parent or node
    if node.type == "word":  # in a shell script, any other word is an argument
        return parent.type in ("function_definition", "command_name")
    if node.type == "string_content" and text_of(node) == name:
        if language == "Python":
            statement = next((above for above in _above(node) if above.type.endswith("assignment")), None)
            return statement is not None and text_of(statement.children[0]) == "__all__"
        return parent.type == "bare_symbol"
    return node.is_named and not node.child_count and bool(_NAME_TYPE.fullmatch(node.type))


def _scope(node: "Node") -> "Node":
    scope = node
    for scope in _above(node):
        opens = _SCOPE_TYPE.fullmatch(scope.type) or _CLASS_TYPE.fullmatch(scope.type)
        # A definition's own name belongs to the scope around it.
        if opens and scope.child_by_field_name("body") and scope.child_by_field_name("name") != node:
            break
    return scope


def _receiver(node: "Node") -> "Node | None":
    if not (parent := node.parent) or parent.type not in _RECEIVERS:
        return None
    receiver = parent.child_by_field_name(_RECEIVERS[parent.type])
    return None if receiver == node else receiver


def _root(node: "Node") -> "Node":
    """The `os` of `os.path.join`."""
    while node.type in _CHAINED and (inner := node.child_by_field_name(_CHAINED[node.type])):
        node = inner
    return node


def _required(node: "Node") -> str:
    """The `fs` of `require("fs")`."""
    call = node.type == "call_expression" and re.fullmatch(r"""require\(['"](.+)['"]\)""", text_of(node))
    return call[1] if call else ""


def _names(node: "Node") -> Iterator["Node"]:
    return (inner for inner in _below(node) if _NAME_TYPE.fullmatch(inner.type) and not inner.child_count)


def _below(node: "Node") -> Iterator["Node"]:
    """With the node itself. A tree may be too deep for recursion."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += node.named_children


def _above(node: "Node") -> Iterator["Node"]:
    while parent := node.parent:
        yield (node := parent)

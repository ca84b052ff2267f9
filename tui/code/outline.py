"""The definitions in a source file, read from its syntax tree.

The grammars' own `tags.scm` queries lack constants, and name `Packet.Name.encode = function` only `encode`.
But the grammars agree on their field names, so one walk serves them all.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from tui.code.grammars import parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

Kind = Literal["function", "class", "value", "block"]
"""A `class` is anything with members. A `block` is a call with a title and a body, such as a test."""


def _types(names: str) -> frozenset[str]:
    return frozenset(names.split())


_FUNCTIONS = _types(
    """function_definition function_declaration generator_function_declaration function_item
    function_signature_item macro_definition preproc_function_def method singleton_method method_definition
    method_declaration method_signature abstract_method_signature constructor_declaration"""
)
_CLASSES = _types(
    """class class_definition class_declaration abstract_class_declaration class_specifier struct_specifier
    struct_item struct_declaration union_specifier record_declaration interface_declaration trait_item
    trait_declaration impl_item enum_item enum_specifier enum_declaration module mod_item internal_module
    type_spec type_alias_declaration type_item type_definition"""
)
_VALUES = _types(
    """assignment assignment_expression variable_assignment variable_declarator init_declarator pair
    field_definition public_field_definition property_declaration const_spec var_spec const_item static_item
    const_element preproc_def"""
)
# Each wraps one definition, whose lines then include the wrapper's decorators or keywords.
_WRAPPERS = _types(
    """decorated_definition export_statement expression_statement lexical_declaration variable_declaration
    declaration field_declaration template_declaration type_declaration const_declaration var_declaration
    ambient_declaration"""
)
# Each holds definitions, and adds nothing to their names.
_GROUPS = _types(
    """block statement_block body_statement declaration_list var_spec_list namespace_definition
    namespace_declaration linkage_specification singleton_class enum_body_declarations if_statement
    elif_clause else_clause try_statement except_clause preproc_if preproc_ifdef preproc_else
    parenthesized_expression unary_expression"""
)
_OVERLOADABLE = _types("method_declaration constructor_declaration method_signature")
_VARIANT_DECORATOR = re.compile(r"@(?:[\w.]+\.(?:setter|deleter|register|overload)|overload)\b")
_FUNCTION_VALUES = _types("function_expression arrow_function generator_function func_literal")
_CALLS = _types("call call_expression")
_PREAMBLE = _types("comment line_comment block_comment attribute_item decorator")
_NAME_FIELDS = ("name", "declarator", "left", "key", "property", "type")
_NAME = re.compile(r"[\w$#~?!=-]+(?:\.[\w$#~?!=-]+)*")
_NESTING_LINES = 60  # the functions inside a longer function are definitions too, as in a module's closure
_DEEPEST = 40


@dataclass(frozen=True)
class Definition:
    """A named piece of code. Its lines count from 1, and include the comments and decorators above it."""

    name: str
    qualified: str
    kind: Kind
    first: int
    last: int
    variant: str = field(default="", compare=False)
    """What tells it from a namesake that the language allows, as a setter or an overload. Not indexed."""

    def answers_to(self, name: str) -> bool:
        """Whether `name` is its own, with all, some or none of its owners' names before it."""
        return f".{self.qualified}".endswith(f".{dotted(name)}")


def dotted(name: str) -> str:
    """`Cart::total()`, `Cart#total` and `Cart.prototype.total` are all `Cart.total`."""
    return re.sub(r"\.prototype\.|::|->|(?<=\w)#", ".", name.strip().removesuffix("()"))


def definitions(path: str, text: str) -> list[Definition]:
    """In the order of the file, so an owner comes before its members. Blocking."""
    return definitions_in(parse(path, text.encode(errors="replace")))


def definitions_in(tree: "Tree | None") -> list[Definition]:
    return list(_within(tree.root_node, "", 0)) if tree else []


def _within(parent: "Node", owner: str, depth: int, *, values: bool = True) -> Iterator[Definition]:
    preamble_start, previous_end = None, -1
    for node in _members(parent) if depth < _DEEPEST else ():
        start = node.start_point[0]
        if start > previous_end + 1:
            preamble_start = None
        if node.type in _PREAMBLE:
            if preamble_start is None and start > previous_end:  # else it trails a line of code
                preamble_start = start
        else:
            first = (start if preamble_start is None else preamble_start) + 1
            for found in _defined(node, owner, first, _last_line(node), depth + 1):
                if values or found.kind != "value":
                    yield found
            preamble_start = None
        previous_end = _last_line(node) - 1


def _members(body: "Node") -> list["Node"]:
    """Where a body has no brackets, the comments above its first member are parsed as lying before it."""
    comments: list[Node] = []
    node = body.prev_sibling if body.type in ("block", "body_statement") else None
    while node and node.type in _PREAMBLE:
        comments.insert(0, node)
        node = node.prev_sibling
    return [*comments, *body.named_children]


def _defined(node: "Node", owner: str, first: int, last: int, depth: int) -> Iterator[Definition]:
    kind: Kind
    if node.type in _WRAPPERS:
        inner = [child for child in node.named_children if child.type not in _PREAMBLE]
        if sum(child.type in _VALUES for child in inner) > 1:
            yield from _within(node, owner, depth)
        else:
            for child in inner:
                yield from _defined(child, owner, first, last, depth)
        return
    if node.type in _GROUPS:
        yield from _within(node, owner, depth)
        return
    if node.type in _CALLS:
        yield from _called(node, owner, first, last, depth)
        return
    body = node.child_by_field_name("body")
    if node.type in _FUNCTIONS:
        kind = "function"
    elif node.type in _CLASSES and (body or not node.type.endswith("_specifier")):  # C names a type so, too
        kind = "class"
    elif node.type in _VALUES:
        kind, body = _assigned(node)
    else:
        if node.type in _FUNCTION_VALUES and body:
            yield from _within(body, owner, depth)
        return
    if not (name := _name(node)):
        return
    # What a CommonJS module exports goes by its own name.
    qualified = re.sub(r"^(?:module\.)?exports\.|^self\.", "", ".".join(filter(None, [owner, name])))
    yield Definition(qualified.rpartition(".")[2], qualified, kind, first, last, _variant(node))
    if body and kind == "class":
        yield from _within(body, qualified, depth, values=body.type != "object")
    elif body and last - first > _NESTING_LINES:
        yield from _within(body, qualified, depth, values=False)


def _variant(node: "Node") -> str:
    if node.type == "impl_item":  # Rust
        trait, owner = node.child_by_field_name("trait"), node.child_by_field_name("type")
        return " ".join(["impl", *(text_of(part) for part in (trait, owner) if part)])
    if node.type == "method_definition":
        return " ".join(child.type for child in node.children if child.type in ("static", "get", "set"))
    if node.type == "singleton_method":
        return "static"
    if node.type in _OVERLOADABLE or node.child_by_field_name("declarator"):  # the latter in C and C++
        signature = node.child_by_field_name("parameters") or node.child_by_field_name("declarator")
        return "".join(text_of(signature).split()) if signature else ""
    if (parent := node.parent) and parent.type == "decorated_definition":
        decorators = (text_of(child) for child in parent.children if child.type == "decorator")
        if marks := "".join(filter(_VARIANT_DECORATOR.match, decorators)):
            parameters = node.child_by_field_name("parameters")
            return marks + (text_of(parameters) if parameters else "")
    return ""


def _assigned(node: "Node") -> tuple[Kind, "Node | None"]:
    """What a name is bound to, and the node that holds its members."""
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    while value and value.type in _VALUES:  # a = b = function
        value = value.child_by_field_name("right")
    if value and value.type in _FUNCTION_VALUES:
        return "function", value.child_by_field_name("body")
    if value and value.type == "class":
        return "class", value.child_by_field_name("body")
    if value and value.type == "object" and any(map(_is_method, value.named_children)):
        return "class", value
    return "value", None


def _is_method(member: "Node") -> bool:
    return member.type in _FUNCTIONS or (member.type == "pair" and _assigned(member)[0] != "value")


def _called(call: "Node", owner: str, first: int, last: int, depth: int) -> Iterator[Definition]:
    """What a call with a body holds: `test("adds", () => {…})`, or a closure around a module."""
    arguments = given.named_children if (given := call.child_by_field_name("arguments")) else []
    functions = [node for node in arguments if node.type in _FUNCTION_VALUES]
    holder = call.child_by_field_name("block") or next(iter(functions), None)
    body = holder and holder.child_by_field_name("body")
    if body and arguments and arguments[0].type == "string":
        title = " ".join(text_of(arguments[0]).strip("'\"").split())
        yield Definition(title, title, "block", first, last)
    if body:
        yield from _within(body, owner, depth, values=False)
    elif (callee := call.child_by_field_name("function")) and callee.type in _GROUPS:
        yield from _within(callee, owner, depth)


def _name(node: "Node") -> str:
    receiver = node.child_by_field_name("receiver")  # Go writes a method's owner there
    named = node
    while inner := next(filter(None, map(named.child_by_field_name, _NAME_FIELDS)), None):
        named = inner
        if not named.type.endswith(("declarator", "generic_type")):
            break
    if named is node and node.type == "const_element":
        named = node.children[0]
    name = dotted(text_of(named).strip("'\"")) if named is not node else ""
    if not _NAME.fullmatch(name):
        return ""
    owners = re.findall(r"(\w+)(?:\[.*\])?\)$", text_of(receiver)) if receiver else []
    return ".".join([*owners, name])


def _last_line(node: "Node") -> int:
    row, column = node.end_point
    return row + 1 if column else row  # a node may end with its line feed

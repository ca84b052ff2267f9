"""Judging a Python file by what its functions return, where no sandbox may be at hand.

The model wrote the file, so it is run only if it is plain arithmetic: no import, attribute, text operation,
loop or power, and no built-in but a few for numbers. Such code can reach nothing outside itself.
"""

import ast
import builtins
from collections.abc import Mapping
from typing import Any

from tui.trial.task import Judge, Outcome

_NODES = (
    *(ast.Module, ast.FunctionDef, ast.arguments, ast.arg, ast.Return, ast.If, ast.IfExp, ast.Pass),
    *(ast.Assign, ast.AugAssign, ast.Name, ast.Load, ast.Store, ast.Constant, ast.Call, ast.keyword),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod),
    *(ast.UnaryOp, ast.unaryop, ast.BoolOp, ast.boolop, ast.Compare, ast.cmpop),
)
_BUILT_INS = {
    name: getattr(builtins, name) for name in ("abs", "bool", "float", "int", "max", "min", "round")
}


class _Simplify(ast.NodeTransformer):
    """Takes out what computes nothing, such as docstrings, types and `print`. A `raise` returns nothing."""

    def visit_Expr(self, _: ast.Expr) -> ast.Pass:
        return ast.Pass()

    def visit_Assert(self, _: ast.Assert) -> ast.Pass:
        return ast.Pass()

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        return ast.Assign([node.target], node.value) if node.value else ast.Pass()

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_If(self, node: ast.If) -> ast.AST:
        return ast.Pass() if ast.unparse(node.test) == "__name__ == '__main__'" else self.generic_visit(node)

    def visit_Raise(self, _: ast.Raise) -> ast.Return:
        return ast.Return(None)


def computes(name: str, results: Mapping[str, float]) -> Judge:
    """`results` has the right value of each expression, such as `{"double(2)": 4}`."""

    def judge(outcome: Outcome) -> bool:
        try:
            tree = ast.fix_missing_locations(_Simplify().visit(ast.parse(outcome.file(name) or "")))
            if not all(map(_is_arithmetic, ast.walk(tree))):
                return False
            names: dict[str, Any] = {"__builtins__": dict(_BUILT_INS)}
            exec(compile(tree, name, "exec"), names)
            return all(abs(eval(expression, names) - value) < 1e-6 for expression, value in results.items())
        except Exception:  # whatever is wrong with the model's code
            return False

    return judge


def _is_arithmetic(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return not isinstance(node.value, str | bytes)
    return isinstance(node, _NODES)

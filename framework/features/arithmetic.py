"""Ratios, differences, products and sums of columns. A formula is parsed, and never run as code."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from framework.data.task import Task
from framework.data.views import View
from framework.errors import MedalkitError
from framework.features.table_step import TableStep, with_columns

PLAIN_NAME = r"[^\W\d]\w*"
NAME = re.compile(rf"`((?:[^`]|``)+)`|(?<![\w.])({PLAIN_NAME})")
OPERATIONS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}


@dataclass(kw_only=True)
class Arithmetic(TableStep):
    """Adds a column for each formula, under the formula as its name. A division by zero gives a missing value.

    Args:
        formulas: Such as `weight / height ** 2`: numeric columns, numbers, brackets and `+ - * / **`.
            A column whose name is not one word goes between backticks.
    """

    formulas: Sequence[str]

    uses_labels = False

    def check_settings(self, frame: pd.DataFrame) -> None:
        for formula in self.formulas:
            self._values(formula, frame)

    def transform(self, task: Task) -> View:
        frame = self.frame(task)
        return with_columns(frame, {formula: self._values(formula, frame) for formula in self.formulas})

    def _values(self, formula: str, frame: pd.DataFrame) -> np.ndarray:
        names: list[str] = []

        def numbered(found: re.Match) -> str:
            names.append(found[2] or found[1].replace("``", "`"))
            return f" _{len(names) - 1} "

        def value(node: ast.expr) -> Any:
            match node:
                case ast.Name(id=name):
                    return self.numbers(frame, [names[int(name[1:])]])[:, 0]
                case ast.Constant(value=int() | float() as number):
                    return np.full(len(frame), float(number))
                case ast.UnaryOp(op=ast.USub()):
                    return -value(node.operand)
                case ast.BinOp() if type(node.op) in OPERATIONS:
                    return OPERATIONS[type(node.op)](value(node.left), value(node.right))
            raise SyntaxError

        try:
            with np.errstate(all="ignore"):
                return value(ast.parse(NAME.sub(numbered, formula).strip(), mode="eval").body)
        except SyntaxError:
            raise MedalkitError(
                f"The formula {formula!r} cannot be read. Use only columns, numbers, brackets and + - * / **, "
                "and put a name that is not one word between backticks."
            ) from None


def in_formula(column: str) -> str:
    """A column's name as a formula spells it."""
    return column if re.fullmatch(PLAIN_NAME, column) else f"`{column.replace('`', '``')}`"

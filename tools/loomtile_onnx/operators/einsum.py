"""Einsum. Its equation is checked here, so that no model fails only when it is compiled."""

import re

from loomtile_onnx.errors import require
from loomtile_onnx.extents import Extent, is_symbolic, may_equal
from loomtile_onnx.node import Node, translates
from loomtile_onnx.spelling import MAX_RANK, call

TERM = r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*"
EQUATION = re.compile(rf"{TERM}(,{TERM})*(->{TERM})?")


def labels(term: str, spread: int) -> str:
    """A character for each axis. Those of an ellipsis are digits, counted from its end."""
    return term.replace("...", "543210"[MAX_RANK - spread :])


@translates("Einsum")
def einsum(node: Node) -> str:
    equation = node.attribute("equation", "").replace(" ", "")
    require(EQUATION.fullmatch(equation), f"its equation is {equation!a}")
    given, arrow, wanted = equation.partition("->")
    operands = [each for each in node.operands if each]
    require(given.count(",") + 1 == len(operands), "its equation names other operands")
    require(len(operands) == 1 or node[0].dtype.itemsize >= 4, f"it multiplies {node[0].dtype}")

    extents: dict[str, Extent] = {}
    terms = []
    for term, value in zip(given.split(","), operands, strict=True):
        terms.append(own := labels(term, max(value.rank - len(labels(term, 0)), 0)))
        require(len(own) == value.rank, "its equation does not fit its operands")
        for label, extent in zip(own, value.shape, strict=True):
            known = extents.get(label, 1)
            fits = may_equal(extent, known) or 1 in (extent, known)
            require(fits and may_equal(extent, value.shape[own.index(label)]), "its axes differ")
            if extent != 1 and (known == 1 or (is_symbolic(known) and not is_symbolic(extent))):
                known = extent
            extents[label] = known

    if not arrow:
        wanted = "..." + "".join(sorted(k for k in extents if k.isalpha() and given.count(k) == 1))
    result = labels(wanted, sum(map(str.isdigit, extents)))
    require(len(set(result) & extents.keys()) == len(result), f"its result is {wanted!a}")
    for place in range(2, len(terms)):
        held = set("".join(terms[:place])) & set(result + "".join(terms[place:]))
        require(len(held) <= MAX_RANK, f"one of its products has over {MAX_RANK} axes")
    node.gives(tuple(extents[label] for label in result))
    return call(f'einsum<"{equation}">', *map(node.code_of, operands))

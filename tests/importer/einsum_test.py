"""Einsum beside NumPy. A capital letter of a shape is a symbolic extent."""

import numpy as np
from harness import check_all
from idioms_test import case, floats, model_of

EXTENTS = {"A": 3, "B": 4, "C": 2}
EQUATIONS = {
    "bhqd,bhkd->bhqk": "A2B5 A2C5",
    "abc,cde->eabd": "AB5 523",
    "bhwc,bdce->bdhwe": "2AB3 2C3A",
    "oc,bchw->bohw": "43 23A2",
    "bchw,bdwh->dbc": "23AB 25BA",
    "...ij,...jk": "A134 1245",
    "ij,j": "AB B",
    "j,bjk->kb": "B 2B3",
    "bi,ib->b": "AB BA",
    "i,j->ji": "A 5",
    "ijx,jky->ik": "A32 34B",
    "ij,jk->ik ": "31 45",
    "ij,jk,kl,l->i": "A4 4B B2 2",
    "iji,kjj->ki": "A3A 233",
    "ii": "AA",
    "bA": "23",
    ",i...->...": " 2A3",
}


def test_equations():
    def of(number, equation, shapes):
        names = [f"x{place}" for place in range(len(shapes))]
        declared = [
            f"float[{','.join(shape)}] {name}".replace("[]", "")
            for name, shape in zip(names, shapes, strict=True)
        ]
        node = f'y = Einsum<equation = "{equation}">({", ".join(names)})'
        data = [floats(*(EXTENTS.get(each) or int(each) for each in shape)) for shape in shapes]
        model = model_of(", ".join(declared), "y", node)
        return case(f"einsum_{number}", model, *data, expected=[np.einsum(equation, *data)])

    listed = enumerate(EQUATIONS.items())
    check_all("einsum", [of(k, equation, shapes.split(" ")) for k, (equation, shapes) in listed])

"""Random formulas agree with NumPy on every target."""

import pytest
from cases import random_case


def test_random_formulas(runner, pytestconfig):
    first, count = map(pytestconfig.getoption, ("seed", "count"))
    if reports := runner.failures(random_case, range(first, first + count)):
        pytest.fail(f"{len(reports)} of {count} formulas failed:\n\n" + "\n".join(reports), False)

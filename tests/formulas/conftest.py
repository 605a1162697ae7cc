"""The options of `tools/dev formulas`."""

import pytest
from running import Runner


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="that of the first random formula")
    parser.addoption("--count", type=int, default=13, help="formulas, each with the next seed")
    parser.addoption("--compiler", default="g++", help="with any flags, as in 'clang++-16 -O2'")


@pytest.fixture(scope="session")
def runner(pytestconfig):
    return Runner(pytestconfig.getoption("compiler"))

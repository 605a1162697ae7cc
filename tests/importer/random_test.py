"""Random networks agree with onnxruntime."""

import pytest
from harness import BUILD, check_all, save_case
from random_networks import RandomNetwork


def case(seed):
    network = RandomNetwork(seed)
    return save_case(BUILD / "seeds" / str(seed), network.model, [network.input], network.outputs)


def test_a_few():
    check_all("few", [case(seed) for seed in range(8)])


@pytest.mark.long
def test_three_hundred():
    check_all("many", [case(seed) for seed in range(300)], together=15)

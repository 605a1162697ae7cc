"""`tools/dev bench --networks`, inside the environment that has the peers."""

import argparse
import importlib.metadata
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import made_up
import measuring
import preparing
from children import ChildFailedError
from devtools import network_results as results
from devtools.bench_results import processor_name
from devtools.network_results import OURS
from devtools.shell import DevError, job_count, output_of, say

NETWORK_PEERS = ("onnxruntime", "openvino", "ncnn")
CHAIN_PEERS = ("tvm", "halide")
PACKAGES = {"tvm": "apache-tvm"}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/dev bench --networks")
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="models or chains (default: all models)")
    add("--chains", action="store_true", help="run the chains, beside TVM and Halide")
    add("--sides", help="the peers to time, with commas (default: all)")
    add("--seconds", type=float, default=4, help="time for each model (default: %(default)s)")
    add("--trials", type=int, default=32, help="TVM's budget for a kernel (default: %(default)s)")
    add("--explain", action="store_true", help="print each plan and its kernels' times instead")
    add("--json", type=Path, metavar="FILE", help="write the results to this file too")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    add("--build-only", action="store_true", help="build, and time nothing")
    return parser


def select(options: argparse.Namespace) -> list[str]:
    has_data = "LOOMTILE_TEST_DATA" in os.environ
    if not has_data:
        say("The published models are SKIPPED: LOOMTILE_TEST_DATA is not set")
    models = [*preparing.PUBLISHED * has_data, *made_up.NETWORKS]
    if unknown := set(options.names) - {*models, *made_up.CHAINS}:
        raise DevError(f"nothing is named {min(unknown)}; there are: {[*models, *made_up.CHAINS]}")
    return list(options.names or (made_up.CHAINS if options.chains else models))


def peers_for(name: str, wanted: str | None) -> list[str]:
    if unknown := set(filter(None, (wanted or "").split(","))) - {*NETWORK_PEERS, *CHAIN_PEERS}:
        raise DevError(f"no peer is named {min(unknown)}; there are: {NETWORK_PEERS + CHAIN_PEERS}")
    peers = CHAIN_PEERS if name in made_up.CHAINS else NETWORK_PEERS
    return [peer for peer in peers if wanted is None or peer in wanted.split(",")]


def describe(networks: list[results.Network], trials: int) -> str:
    peers = filter(OURS.__ne__, results.sides_of(networks))
    versions = (
        f"{peer} {importlib.metadata.version(PACKAGES.get(peer, peer))}"
        + f" with {trials} trials for each kernel" * (peer == "tvm")
        for peer in peers
    )
    compiler = output_of(["g++", "-dumpfullversion"]).strip()
    return "; ".join([processor_name(), f"g++ {compiler} -O2 -march=native", *versions])


def benchmark(options: argparse.Namespace) -> None:
    peers = {name: peers_for(name, options.sides) for name in select(options)}
    folders = list(map(preparing.gather, peers))
    with ThreadPoolExecutor(job_count()) as pool:
        list(pool.map(partial(preparing.build_loomtile, explains=options.explain), folders))
    for folder in folders:
        if options.explain:
            subprocess.run([folder / "side", folder, "1"], input=b"profile", check=True)
            continue
        if "ncnn" in peers[folder.name]:
            preparing.convert_for_ncnn(folder)
        if "tvm" in peers[folder.name]:
            preparing.tune_for_tvm(folder, options.trials)
    if options.explain or options.build_only:
        return

    networks = []
    for folder in folders:
        say(f"Timing {folder.name}")
        sides, is_chain = [OURS, *peers[folder.name]], folder.name in made_up.CHAINS
        networks.append(measuring.measure(folder, sides, options.seconds, is_chain=is_chain))
    context = describe(networks, options.trials)
    if options.json:
        results.write_json(options.json, context, networks)
    results.print_results(context, networks, markdown=options.markdown)


if __name__ == "__main__":
    try:
        benchmark(make_parser().parse_args())
    except (DevError, ChildFailedError) as error:
        sys.exit(f"tools/dev: {error}")

"""`tools/dev bench --networks`, inside the environment that has the peers."""

import argparse
import subprocess
import sys
from pathlib import Path

import made_up
import measuring
import preparing
from children import ChildFailedError
from devtools import build_cost
from devtools import network_results as results
from devtools.network_results import OURS
from devtools.shell import ROOT, DevError, in_parallel, say
from devtools.tables import print_table
from pretrained import PRETRAINED

PRETRAINED_PEERS = ("onnxruntime", "openvino")
NETWORK_PEERS = (*PRETRAINED_PEERS, "ncnn")
CHAIN_PEERS = ("tvm", "halide")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/dev bench --networks")
    add = parser.add_argument
    known = ", ".join([*preparing.PUBLISHED, *made_up.NETWORKS, *made_up.QUANTIZED, *PRETRAINED])
    add("names", nargs="*", metavar="NAME", help=f"FILE.onnx, a chain, or {known} (default: those)")
    add("--chains", action="store_true", help="run the chains: " + ", ".join(made_up.CHAINS))
    add("--sides", help="only these peers: " + ",".join(NETWORK_PEERS + CHAIN_PEERS))
    add("--seconds", type=float, default=4, help="time for each model (default: %(default)s)")
    add("--trials", type=int, default=32, help="TVM's budget for a kernel (default: %(default)s)")
    add("--explain", action="store_true", help="print each plan and its kernels' times instead")
    add("--json", type=Path, metavar="FILE", help="write the results to this file too")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    add("--build-only", action="store_true", help="build, and time nothing")
    add("--build-cost", action="store_true", help="time the compiler on each main.cpp instead")
    return parser


def peers_for(name: str, wanted: str | None) -> list[str]:
    peers: tuple[str, ...] = CHAIN_PEERS if name in made_up.CHAINS else NETWORK_PEERS
    if unknown := set((wanted or OURS).split(",")) - {OURS, *peers}:
        raise DevError(f"the peers for {name} are {','.join(peers)}, and not {min(unknown)}")
    peers = PRETRAINED_PEERS if name in PRETRAINED else peers
    return [peer for peer in peers if wanted is None or peer in wanted.split(",")]


def describe(networks: list[results.Network], trials: int) -> str:
    peers = list(filter(OURS.__ne__, results.sides_of(networks)))
    return preparing.describe(peers) + f"; {trials} trials for each of TVM's kernels" * (
        "tvm" in peers
    )


def cost_of_building(folder: Path) -> dict[str, str]:
    preparing.import_model(folder, ROOT)
    cost = build_cost.measure("g++", folder / "main.cpp", runs=False)
    return {
        "model": folder.name,
        "seconds of processor time": f"{cost.seconds:.1f}",
        "the compiler's peak megabytes": f"{cost.peak_megabytes:,.0f}",
        "kilobytes of the stripped program": f"{cost.stripped_bytes / 1e3:,.0f}",
    }


def benchmark(options: argparse.Namespace) -> None:
    if not 0 < options.seconds <= 3600 or options.trials < 1:
        raise DevError("--seconds must be above 0 and at most 3600, and --trials above 0")
    if options.json and (options.explain or not options.json.parent.is_dir()):
        raise DevError("--json needs a file in a folder that exists, and is not for --explain")
    names = preparing.select(
        options.names or [*made_up.CHAINS] * options.chains, also=[*PRETRAINED]
    )
    wanted = {name: peers_for(name, options.sides) for name in names}
    folders = list(map(preparing.gather, wanted))
    if options.build_cost:
        print_table([cost_of_building(folder) for folder in folders], markdown=options.markdown)
        return
    peers = dict(zip(folders, wanted.values(), strict=True))
    flags = ["-DEXPLAINS"] * options.explain
    in_parallel(lambda folder: preparing.build_loomtile(folder, *flags), folders)
    for folder in folders:
        if options.explain:
            subprocess.run([folder / "side", folder, "1"], input=b"profile", check=True)
            continue
        if "ncnn" in peers[folder]:
            preparing.convert_for_ncnn(folder)
        if "tvm" in peers[folder]:
            preparing.tune_for_tvm(folder, options.trials)
    if options.explain or options.build_only:
        return

    networks = []
    for folder in folders:
        say(f"Timing {folder.name}")
        sides, is_chain = [OURS, *peers[folder]], folder.name in made_up.CHAINS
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

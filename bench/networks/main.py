"""`tools/dev bench --networks`, inside the environment that has the peers."""

import argparse
import subprocess
import sys
from pathlib import Path

import converting
import made_up
import measuring
import preparing
from children import ChildFailedError
from devtools import build_cost, network_report, processor
from devtools import network_results as results
from devtools.network_results import OURS, TWIN, Network, is_bf16, is_quantized
from devtools.shell import ROOT, DevError, in_parallel, say
from devtools.tables import print_table
from measuring import Contest
from pretrained import PRETRAINED

PRETRAINED_PEERS = ("onnxruntime", "openvino")
NETWORK_PEERS = (*PRETRAINED_PEERS, "ncnn", "xnnpack")
BF16_PEERS = ("openvino",)
CHAIN_PEERS = ("tvm", "halide")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/dev bench --networks")
    add = parser.add_argument
    known = ", ".join([*preparing.PUBLISHED, *made_up.NETWORKS, *made_up.QUANTIZED, *PRETRAINED])
    add("names", nargs="*", metavar="NAME", help=f"FILE.onnx, a chain, or {known} (default: those)")
    add("--chains", action="store_true", help="run the chains: " + ", ".join(made_up.CHAINS))
    add("--sides", help="only these peers: " + ",".join(NETWORK_PEERS + CHAIN_PEERS))
    add("--seconds", type=float, default=4, help="time for each model (default: %(default)s)")
    add("--threads", type=int, choices=(1, 2), default=2, help="1 leaves out the runs on two")
    add("--starts", type=int, default=1, help="of each side, for its first result (default: 1)")
    add("--avx2", action="store_true", help="build for AVX2, and hold OpenVINO to it")
    add("--bf16", action="store_true", help="time the f32 models in bf16, beside OpenVINO's")
    add("--trials", type=int, default=32, help="TVM's budget for a kernel (default: %(default)s)")
    add("--explain", action="store_true", help="print each plan and its kernels' times instead")
    add("--tune", action="store_true", help="print what `tune` tries and gains instead")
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


def describe(networks: list[Network], trials: int) -> str:
    peers = [side for side in results.sides_of(networks) if side not in (OURS, TWIN)]
    text = preparing.describe(peers) + processor.note_on_holding(peers)
    if "tvm" in peers:
        text += f"; {trials} trials for each of TVM's kernels"
    if any(is_bf16(each.name) for each in networks) and not processor.has_bf16():
        text += "; NO bf16 instructions: loomtile only rounds to bf16, and OpenVINO may keep to f32"
    return text


def cost_of_building(folder: Path) -> dict[str, str]:
    preparing.import_model(folder, ROOT)
    cost = build_cost.measure("g++", folder / "main.cpp", runs=False)
    return {
        "model": folder.name,
        "seconds of processor time": f"{cost.seconds:.1f}",
        "the compiler's peak megabytes": f"{cost.peak_megabytes:,.0f}",
        "kilobytes of the stripped program": f"{cost.stripped_bytes / 1e3:,.0f}",
    }


def require_sense(options: argparse.Namespace) -> None:
    if not 0 < options.seconds <= 3600 or min(options.trials, options.starts) < 1:
        raise DevError("--seconds must be above 0 and at most 3600, and --trials and --starts too")
    if options.json and (options.explain or options.tune or not options.json.parent.is_dir()):
        raise DevError("--json needs a file in a folder that exists, and no --explain or --tune")
    if options.bf16 and (options.chains or options.tune or any(map(is_quantized, options.names))):
        raise DevError("--bf16 is for networks in f32, and not for --tune")


def contest_for(name: str, options: argparse.Namespace) -> Contest:
    peers, folder = peers_for(name, options.sides), preparing.gather(name)
    if options.bf16:
        peers = [peer for peer in peers if peer in BF16_PEERS]
        return Contest(preparing.gather_bf16(folder), peers, twin=folder)
    twin = preparing.TWINS.get(name)
    return Contest(folder, peers, twin=preparing.gather(twin) if twin else None)


def ask_each(contests: list[Contest], flag: str, request: str) -> None:
    """Builds loomtile's side with a flag, and prints its answer to a request."""
    folders = [each.folder for each in contests]
    in_parallel(lambda folder: preparing.build_loomtile(folder, flag), folders)
    for folder in folders:
        print(f"--- {folder.name}", flush=True)
        subprocess.run([folder / "side", folder, "1"], input=request.encode(), check=True)


def prepare(contests: list[Contest], trials: int) -> None:
    folders = [folder for each in contests for folder in (each.folder, each.twin) if folder]
    quantized = [each for each in contests if is_quantized(each.folder.name)]
    extremes = [preparing.gather(made_up.EXTREMES)] if quantized else []
    in_parallel(preparing.build_loomtile, dict.fromkeys(folders + extremes))
    for contest in contests:
        for peer in contest.peers:
            if reason := converting.convert(contest.folder, peer, trials):
                contest.absent[peer] = reason
    for contest in quantized:
        for side in (OURS, *(peer for peer in contest.peers if peer not in contest.absent)):
            converting.convert(extremes[0], side, trials)
            if not measuring.is_exact(side, extremes[0]):
                contest.inexact.append(side)


def time_all(contests: list[Contest], options: argparse.Namespace) -> None:
    """A model that fails is reported, and does not cost the others their results."""
    networks, faults = [], []
    for contest in contests:
        say(f"Timing {contest.folder.name}")
        threads = 1 if contest.folder.name in made_up.CHAINS else options.threads
        try:
            networks.append(
                measuring.measure(contest, options.seconds, threads=threads, starts=options.starts)
            )
        except ChildFailedError as error:
            faults.append(f"{contest.folder.name}: {error}")
            say(faults[-1])
        if options.json:
            results.write_json(options.json, describe(networks, options.trials), networks)
    if networks:
        context = describe(networks, options.trials)
        network_report.print_results(context, networks, markdown=options.markdown)
    if faults:
        raise DevError("; ".join(faults))


def benchmark(options: argparse.Namespace) -> None:
    require_sense(options)
    if options.avx2:
        processor.hold_to_avx2()
    names = preparing.select(
        options.names or [*made_up.CHAINS] * options.chains, also=[*PRETRAINED]
    )
    names = [name for name in dict.fromkeys(names) if not (options.bf16 and is_quantized(name))]
    contests = [contest_for(name, options) for name in names]
    if options.build_cost:
        print_table([cost_of_building(each.folder) for each in contests], markdown=options.markdown)
    elif options.explain:
        ask_each(contests, "-DEXPLAINS", "profile")
    elif options.tune:
        ask_each(contests, "-DTUNES", f"tune {options.seconds}")
    else:
        prepare(contests, options.trials)
        if not options.build_only:
            time_all(contests, options)


if __name__ == "__main__":
    try:
        benchmark(make_parser().parse_args())
    except (DevError, ChildFailedError) as error:
        sys.exit(f"tools/dev: {error}")

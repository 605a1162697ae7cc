"""The command line of tools/dev."""

import argparse
import sys
from pathlib import Path

from devtools import (
    bench,
    bench_report,
    bench_results,
    build_cost,
    chart,
    compare,
    examples,
    faults,
    fuzz,
    gpu,
    lint,
    network_results,
    networks,
    testing,
)
from devtools.shell import DevError


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/dev", description="Each command first installs what it needs and is missing."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    add("demo", f"build and run examples/{examples.DEMO}; further arguments go to it")
    example = add("example", "build and run examples/NAME; further arguments go to it")
    example.add_argument("name", metavar="NAME")
    add("test", "build and run the tests").add_argument(
        "presets",
        nargs="*",
        default=testing.DEFAULT_PRESETS,
        metavar="PRESET",
        help=f"{', '.join(testing.PRESETS)} (default: {' '.join(testing.DEFAULT_PRESETS)})",
    )
    add("importer", "test the ONNX importer; further arguments go to pytest")
    add("networks", "the same for whole models and 300 random ones, which takes long")
    add("consumers", "use the library from outside, in each way; further arguments go to pytest")
    add(
        "released", "test the release's programs with these headers; further arguments go to pytest"
    )
    add("headers", "compile the headers, and the manual's code").add_argument(
        "--all", action="store_true", help="each header alone with every compiler and standard"
    )
    add("faults", "plant faults in a copy of the headers: tests must find each").add_argument(
        "names", nargs="*", metavar="NAME", help="default: all"
    )
    fuzz.add_arguments(add("fuzz", "fuzz the file readers"))
    bench.add_arguments(
        add("bench", "time the workloads beside the peers; `bench --networks` times whole models")
    )
    compare.add_arguments(add("compare", "time the working tree beside another commit"))
    gpu.add_arguments(add("gpu", "test and time the CUDA target on a GPU, and write one report"))
    tables = add("tables", "print the tables of a file from `bench --json`")
    picture = add("chart", "draw each peer's time over loomtile's, from a file from `bench --json`")
    for command in (tables, picture):
        command.add_argument("results", type=Path, metavar="RESULTS.json")
    tables.add_argument("--markdown", action="store_true", help="print them in Markdown")
    picture.add_argument("picture", type=Path, metavar="OUT.svg")
    add("pictures", "redraw docs/pictures from the examples")
    add("build-cost", "measure compile time, the compiler's memory and binary size")
    for command in (add("lint", "check format, style and types"), add("format", "format sources")):
        command.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="default: all")
    return parser


def dispatch(arguments: list[str]) -> None:
    # An example's arguments, --help among them, are not ours to parse.
    match arguments:
        case ["demo", *rest]:
            examples.run_example(examples.DEMO, rest)
        case ["example", name, *rest] if not name.startswith("-"):
            examples.run_example(name, rest)
        case ["bench", *rest] if "--networks" in rest:
            networks.become("main.py", [each for each in rest if each != "--networks"], "peers")
        case ["importer" | "networks" as command, *rest]:
            networks.run_tests(rest, long=command == "networks")
            return
        case ["released", *rest]:
            testing.test_sources(["tests/released"], rest)
            return
        case ["consumers", *rest]:
            testing.test_consumers(rest)
            return

    options = make_parser().parse_args(arguments)
    match options.command:
        case "example":
            examples.run_example(options.name, [])
        case "test":
            testing.run_tests(options.presets)
        case "headers":
            testing.test_headers(everywhere=options.all)
        case "faults":
            faults.plant_faults(options.names)
        case "fuzz":
            fuzz.fuzz_readers(options)
        case "bench":
            bench.run_benchmarks(options)
        case "compare":
            compare.compare(options)
        case "gpu":
            gpu.run_on_gpu(options)
        case "tables" if network_results.are_in(options.results):
            saved = network_results.read_json(options.results)
            network_results.print_results(*saved, markdown=options.markdown)
        case "tables":
            context, rows = bench_results.read_json(options.results)
            bench_report.print_results(context, rows, markdown=options.markdown)
        case "chart":
            chart.draw_chart(options.results, options.picture)
        case "pictures":
            examples.draw_pictures()
        case "build-cost":
            build_cost.report_build_cost()
        case "lint":
            lint.lint(options.paths)
        case "format":
            lint.format_sources(options.paths)


def main() -> int:
    try:
        dispatch(sys.argv[1:])
    except (DevError, OSError) as error:
        print(f"tools/dev: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0

"""The command line of tools/dev."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from devtools import (
    bench,
    build_cost,
    compare,
    examples,
    fuzz,
    gpu,
    lint,
    manual,
    networks,
    stages,
    testing,
)
from devtools.shell import DevError

Action = Callable[[argparse.Namespace], object]
PIPELINE_GROUPS = ("--blocks", "--recurrences", "--images", "--gallery", "--cliffs")

# These commands hand their arguments, --help among them, to another program.
HANDING_ON: dict[str, tuple[str, Callable[[list[str]], object]]] = {
    "demo": ("build and run examples/classify", lambda rest: examples.run(["classify", *rest])),
    "example": ("build and run examples/NAME, which is the first argument", examples.run),
    "importer": ("test the ONNX importer", lambda rest: networks.test(rest, long=False)),
    "networks": ("the same for whole models", lambda rest: networks.test(rest, long=True)),
    "formulas": ("test random formulas: --seed, --count, --compiler", testing.test_formulas),
    "consumers": ("use the library from outside, in each way", testing.test_consumers),
    "released": ("test the release's programs with these headers", testing.test_released),
}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/dev", description="Each command first installs what it needs and is missing."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, summary: str, action: Action, takes: str = "") -> argparse.ArgumentParser:
        """A command that `takes` a list of something finds it in `names`."""
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(action=action)
        if takes:
            command.add_argument("names", nargs="*", metavar=takes)
        return command

    for name, (summary, _) in HANDING_ON.items():
        commands.add_parser(name, help=f"{summary}; it passes its arguments on")
    presets = ", ".join(testing.PRESETS)
    test = add(
        "test",
        f"build and run the tests of {presets}; by default the first",
        testing.test,
        "PRESET",
    )
    test.add_argument("--sample", action="store_true", help="of the long presets, only CI's part")
    summary = "run commands of this tool two at a time, as CI does, and sum them up"
    add("each", summary, lambda options: stages.run_stages(options.names, 2), "'COMMAND'")
    add("full", "run all that CI leaves out", lambda _: stages.run_stages(stages.FULL, 1))
    headers = add("headers", "compile the headers, and the manual's code", testing.test_headers)
    headers.add_argument("--all", action="store_true", help="with every compiler and standard")
    add("faults", "plant faults in the headers: tests must find each", testing.test_faults, "NAME")
    fuzzing = add("fuzz", f"fuzz the readers {', '.join(fuzz.READERS)}", fuzz.fuzz, "READER")
    fuzzing.add_argument("--minutes", type=int, help="for each; without it, a short seeded run")
    summary = (
        f"time the rows beside the peers, or with --networks, {', '.join(PIPELINE_GROUPS)} those"
    )
    bench.add_arguments(add("bench", summary, bench.run_benchmarks, "NAME"))
    summary = "time the working tree beside another commit, by default the release"
    compare.add_arguments(add("compare", summary, compare.compare, "[REV] NAME"))
    gpu.add_arguments(
        add("gpu", "test and time on a GPU, and write a report", gpu.run_on_gpu, "ROW")
    )
    tables = add("tables", "print the tables of a file from `bench --json`", bench.print_saved)
    chart = add("chart", "draw each peer's time over loomtile's from such a file", bench.draw_chart)
    for command in (tables, chart):
        command.add_argument("results", type=Path, metavar="RESULTS.json")
    tables.add_argument("--markdown", action="store_true", help="print them in Markdown")
    chart.add_argument("picture", type=Path, metavar="OUT.svg")
    add("pictures", "remake docs/pictures from the examples", lambda _: examples.draw_pictures())
    add(
        "manual",
        "build the manual as a site in build/manual, and check it",
        lambda _: manual.build(),
    )
    add("build-cost", "measure compile time, memory and binary size", lambda _: build_cost.report())
    linting = add("lint", "check format, style and types", lint.lint, "PATH")
    linting.add_argument("--all", action="store_true", help="every check, on each file alone")
    add("format", "format sources", lambda options: lint.format_sources(options.names), "PATH")
    return parser


def main() -> int:
    try:
        match sys.argv[1:]:
            case ["example", "-h" | "--help"]:
                make_parser().print_help()
            case [name, *rest] if name in HANDING_ON:
                HANDING_ON[name][1](rest)
            case ["bench", *rest] if "--networks" in rest:
                networks.become("main.py", [each for each in rest if each != "--networks"], "peers")
            case ["bench", *rest] if set(PIPELINE_GROUPS).intersection(rest):
                networks.become("pipelines.py", rest, "peers")
            case _:
                options = make_parser().parse_args()
                options.action(options)
    except (DevError, OSError) as error:
        print(f"tools/dev: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0

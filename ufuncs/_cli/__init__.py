"""The command line: `python -m ufuncs info | bench | run`."""

import argparse

import ufuncs
from ufuncs._cli import run as _run
from ufuncs._settings import print_sections


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m ufuncs", description=ufuncs.__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show the CPU target, threads and GPU that this machine uses")

    bench = commands.add_parser("bench", help="time each operation beside NumPy, checking results")
    bench.add_argument("--quick", action="store_true", help="fewer rows and rounds: ten seconds")
    bench.add_argument("--json", action="store_true", help="print JSON; the table goes to stderr")
    suite = bench.add_mutually_exclusive_group()
    suite.add_argument("--peers", action="store_true", help="add the other libraries installed")
    suite.add_argument("--gpu", action="store_true", help="time the GPU path instead")
    bench.add_argument("--threads", type=int, default=1, metavar="N", help="for every library (1)")
    bench.add_argument("--only", default="", metavar="TEXT", help="rows whose title contains TEXT")

    run = commands.add_parser(
        "run",
        help="run a program with NumPy patched",
        usage="%(prog)s (script.py | -m module) [ARGS ...]",
    )
    run.add_argument("-m", dest="module", help="run a module instead of a script")
    return parser


def main(arguments: list[str]) -> None:
    parser = _parser()
    match arguments:  # what follows the program's name is its own, however it looks
        case ["run", "-m", module, *rest]:
            return _run.module(module, rest)
        case ["run", script, *rest] if not script.startswith("-"):
            return _run.script(script, rest)
    options = parser.parse_args(arguments)
    if options.command == "info":
        ufuncs.show_config()
        print_sections({"gpu": ufuncs.gpu._describe()})
    elif options.command == "bench":
        from ufuncs._cli import bench as _bench

        try:
            ufuncs.set_num_threads(options.threads)
        except ValueError as error:
            parser.error(str(error))
        _bench.main(options.quick, options.json, options.peers, options.gpu, options.only)
    else:
        parser.error("write `run script.py ARGS` or `run -m module ARGS`")

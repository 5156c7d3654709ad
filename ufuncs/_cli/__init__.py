"""The command line: `python -m ufuncs info | bench | run`."""

import argparse
import errno
import os
import sys
from typing import NoReturn

import ufuncs
from ufuncs._cli import run as _run
from ufuncs._exits import exit_with_error
from ufuncs._settings import print_sections

_PROGRAMS = "(script.py | folder | -m module | -c command | -) [ARGS ...]"
_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        exit_with_error(message)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="python -m ufuncs", description=ufuncs.__doc__)
    parser.add_argument("--version", action="version", version=f"ufuncs {ufuncs.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show the CPU target, threads and GPU that this machine uses")

    bench = commands.add_parser("bench", help="time each operation beside NumPy, checking results")
    bench.add_argument("--quick", action="store_true", help="fewer rows and rounds: ten seconds")
    bench.add_argument("--json", action="store_true", help="print JSON; the table goes to stderr")
    suite = bench.add_mutually_exclusive_group()
    suite.add_argument("--summary", action="store_true", help="one screen of typical rows")
    suite.add_argument("--peers", action="store_true", help="add the other libraries installed")
    suite.add_argument("--gpu", action="store_true", help="time the GPU path instead")
    bench.add_argument("--threads", type=int, default=1, metavar="N", help="for every library (1)")
    bench.add_argument("--only", default="", metavar="TEXT", help="rows whose title contains TEXT")

    commands.add_parser(
        "run", help="run a program with NumPy patched", usage=f"python -m ufuncs run {_PROGRAMS}"
    )
    return parser


def main(arguments: list[str]) -> None:
    match arguments:  # what follows the program's name is its own, however it looks
        case ["run", "-m", module, *rest]:
            return _run.module(module, rest)
        case ["run", "-c", command, *rest]:
            return _run.source(command, "<string>", ["-c", *rest])
        case ["run", "-", *rest]:
            return _run.source(sys.stdin.buffer.read(), "<stdin>", ["-", *rest])
        case ["run", joined, *rest] if joined.startswith(("-m", "-c")) and len(joined) > 2:
            return main(["run", joined[:2], joined[2:], *rest])
        case ["run", "--", script, *rest]:
            return _run.script(script, rest)
        case ["run", script, *rest] if not script.startswith("-"):
            return _run.script(script, rest)
        case ["run", *rest] if not {"-h", "--help"} & set(rest):
            exit_with_error(f"write `run {_PROGRAMS}`")
    try:
        try:
            _report(_parser().parse_args(arguments))
        finally:
            sys.stdout.flush()
    except OSError as error:
        if error.errno not in _CLOSED_PIPE:
            raise
        os._exit(1)  # the reader has seen enough, and Python would complain when it flushed again


def _report(options: argparse.Namespace) -> None:
    if options.command == "info":
        try:
            ufuncs.gpu.asarray(0)
        except ufuncs.gpu.GPUUnavailableError as error:
            if isinstance(error, ValueError):  # a bad setting; the report gives any other cause
                exit_with_error(str(error))
        ufuncs.show_config()
        print_sections({"gpu": ufuncs.gpu._describe()})
        return
    from ufuncs._cli import bench as _bench

    try:
        ufuncs.set_num_threads(options.threads)
    except ValueError as error:
        exit_with_error(str(error))
    _bench.main(
        options.quick, options.json, options.peers, options.gpu, options.only, options.summary
    )

"""`python docs/figures`: makes every measured figure of the manual from docs/bench.json.

With --measure it first runs the benchmark, and so writes that file.

A page asks for one with a pair of comments, and all that lies between them is rewritten:

    <!-- figures: NAME -->
    <!-- /figures -->
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from overview import losses, ten_figures
from regions import regions
from report import Report

PAGES = ("README.md", "docs/performance.md", "docs/benchmarks.md")
REGION = re.compile(r"(<!-- figures: (\S+) -->\n).*?(<!-- /figures -->)", re.DOTALL)


def fill(page: str, texts: dict[str, str]) -> str:
    def replace(match: re.Match[str]) -> str:
        opening, name, closing = match.groups()
        if name not in texts:
            sys.exit(f"there is no figure {name!r}; there are: {', '.join(texts)}")
        return f"{opening}\n{texts[name]}\n\n{closing}" if texts[name] else opening + closing

    return REGION.sub(replace, page)


def measure(path: Path, *options: str, **settings: str) -> None:
    command = [sys.executable, "-m", "ufuncs", "bench", "--peers", "--json", *options]
    run = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE)
    if run.returncode:
        sys.exit(f"the benchmark failed, so {path} is as it was")
    path.write_bytes(run.stdout)


def measure_all(docs: Path) -> None:
    measure(docs / "bench.json")
    if Report(docs / "bench.json").machine["target"].startswith("avx512"):
        measure(docs / "bench-avx2.json", "--only", "whole jobs", UFUNCS_TARGET="avx2")
    else:
        (docs / "bench-avx2.json").unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python docs/figures")
    parser.add_argument("--check", action="store_true", help="only say whether a page is stale")
    parser.add_argument("--measure", action="store_true", help="run the whole benchmark first")
    parser.add_argument("--no-chart", action="store_true", help="do without matplotlib")
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parents[2])
    options = parser.parse_args()
    docs = options.root / "docs"
    if options.measure:
        measure_all(docs)
    if not (docs / "bench.json").exists():
        sys.exit("there is no docs/bench.json yet; add --measure")
    report = Report(docs / "bench.json")
    avx2 = Report(docs / "bench-avx2.json") if (docs / "bench-avx2.json").exists() else None
    texts = regions(report, avx2) | {"ten": ten_figures(report), "losses": losses(report)}
    for name in PAGES:
        old = (options.root / name).read_text("utf-8")
        new = fill(old, texts)
        if new != old and options.check:
            sys.exit(f"{name} is not what docs/bench.json gives; run `python docs/figures`")
        if new != old:
            (options.root / name).write_text(new, "utf-8")
    if not (options.check or options.no_chart):
        from chart import draw

        draw(report, docs / "speed.png")


main()

"""The text of each marked region: tables, and the sentences that hold figures."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import replace
from statistics import geometric_mean, median

from report import JOB_SIZES, PEERS, Report, Row, duration, judged, number, ratios, span, table

NAMES = {**PEERS, "numpy": "NumPy", "frompyfunc": "`np.frompyfunc`", "np.add": "`np.add`"}
NAMES["vectorize"] = "`np.vectorize`"
FIRST_CALLS = "first call of a job, 1,024 elements"
COMPOSED = "compose, 500,000 elements"
MIRROR = "uint8 x 3, axes (1,)"


def label(name: str) -> str:
    """Puts code in backticks, where Markdown leaves it alone."""
    code = r"\(a [^,]*|a (//|%|&) (?!one )[\w.]+|t // 3600 % 24|(a|img)\[.*?\]|where="
    return re.sub(code, r"`\g<0>`", name).replace("|", r"\|")


def cell(row: Row | None, other: str) -> str:
    if row is None or other not in row.seconds:
        return ""
    show = number if other in row.yardsticks else judged
    return show(row.ratio(other)) + " †" * (other in row.differing)


def best_peer(row: Row) -> str:
    peer = row.best_peer()
    return f"{cell(row, peer)} {PEERS[peer]}" if peer else ""


def time(row: Row, who: str = "ufuncs") -> str:
    return duration(row.seconds[who]) if who in row.seconds else ""


def sentences(*parts: str) -> str:
    return textwrap.fill(" ".join(filter(None, parts)), 100, break_on_hyphens=False)


def plain(report: Report, title: str) -> str:
    return listing(list(report.group(title).values()))


def listing(rows: list[Row]) -> str:
    """A line for each row: our time, then a column for each contender, with the peers as one."""
    others = dict.fromkeys(name for row in rows for name in row.seconds if name not in PEERS)
    others.pop("ufuncs", None)
    lines = ([label(r.name), time(r), *(cell(r, o) for o in others), best_peer(r)] for r in rows)
    return table(["case", "time", *(NAMES.get(o, label(o)) for o in others), "best peer"], lines)


def by_peer(report: Report, title: str) -> str:
    others, rows = ["numpy", "cv2", "torch", "copy"], report.group(title).values()
    lines = ([row.name, time(row), *(cell(row, other) for other in others)] for row in rows)
    return table(["case", "time", *(NAMES.get(other, other) for other in others)], lines)


def grid(report: Report, columns: dict[str, str], show: Callable[[Row], str], corner: str) -> str:
    """A column for each group, and a line for each name that occurs in any."""
    groups = [report.group(title) for title in columns.values()]
    names = dict.fromkeys(name for group in groups for name in group)
    lines = ([label(n), *(show(g[n]) if n in g else "" for g in groups)] for n in names)
    return table([corner, *map(label, columns)], lines)


def machine(report: Report) -> str:
    facts = report.machine
    peers = ", ".join(f"{title} {facts[name]}" for name, title in PEERS.items() if name in facts)
    lines = [
        ["processor", facts["processor"]],
        ["our CPU target", report.target],
        ["reference", f"NumPy {facts['numpy']} on Python {facts['python']}"],
        ["peers", peers],
    ]
    return table(["measured with", ""], lines)


def worst(by_job: dict[str, float]) -> str:
    name = min(by_job, key=by_job.__getitem__)
    return f"{judged(by_job[name])} (`{name}`)"


def summary(reports: list[Report]) -> str:
    lines = []
    for other, rival in (("numba", "the Numba loop"), ("numpy", "plain NumPy")):
        for size, title in JOB_SIZES.items():
            found = [ratios(report.group(title).values(), other) for report in reports]
            means = [judged(geometric_mean(jobs.values())) if jobs else "" for jobs in found]
            worsts = [worst(jobs) if jobs else "" for jobs in found]
            lines.append([f"against {rival}, {size} elements: geometric mean", *means])
            lines.append([f"against {rival}, {size} elements: worst job", *worsts])
    return table(["our speed", *(report.target for report in reports)], lines)


def jobs(report: Report, title: str) -> str:
    others = ["numpy", *PEERS]
    rows = report.group(title).values()
    lines = ([f"`{row.name}`", time(row), *(cell(row, o) for o in others)] for row in rows)
    return table(["job", "time", *(NAMES[other] for other in others)], lines)


def small_jobs(report: Report) -> str:
    later = report.group("later call of a job, 8 elements")
    medium = report.group("whole jobs, 10,000 elements")
    lines = (
        [
            f"`{name}`",
            cell(later.get(name), "numpy"),
            cell(medium.get(name), "numpy"),
            *(time(row, who) for who in ("ufuncs", "numba", "jax")),
        ]
        for name, row in report.group(FIRST_CALLS).items()
    )
    return table(["job", "8 elements", "10,000 elements", "first call", "Numba's", "JAX's"], lines)


def interleaved(report: Report) -> str:
    cells: dict[str, dict[str, str]] = {}
    for name, row in report.group("interleaved, 100,000 pixels").items():
        image, pattern = name.split(", ", 1)
        cells.setdefault(image, {})[pattern] = f"{cell(row, 'numpy')} / {cell(row, 'planar')}"
    patterns = next(iter(cells.values()), {})
    lines = ([image, *line.values()] for image, line in cells.items())
    return table(["dtype x channels", *map(label, patterns)], lines)


def expression(report: Report) -> str:
    rows = []
    for door in ("compose", "fuse"):
        for name, row in report.group(f"{door}: t // 3600 % 24, int64").items():
            rows.append(replace(row, name=f"`{door}`, {name}"))
    return listing(rows)


def composed(report: Report) -> str:
    rows = report.group("compose itself").values()
    itself = [
        f"`compose` and a first call take {time(row)} for a function of 20 lines." for row in rows
    ]
    return "\n\n".join([plain(report, COMPOSED), *itself]).strip()


def compose_headline(report: Report) -> str:
    rows = report.group(COMPOSED).values()
    parts = []
    for other, name in (("frompyfunc", "`np.frompyfunc`"), ("numba", "`numba.vectorize`")):
        if found := ratios(rows, other):
            worst = min(found, key=found.__getitem__)
            mean, least = number(geometric_mean(found.values())), number(found[worst])
            parts.append(f"{mean} times as fast as under {name} (at worst {least}, for `{worst}`)")
    if not parts:
        return ""
    return sentences(
        f"On 500,000 elements, {len(rows)} functions of numbers that were written for this",
        f"project run under `compose` {', and '.join(parts)}. Those are geometric means.",
    )


def division(report: Report) -> str:
    def show(row: Row) -> str:
        return " / ".join(cell(row, other) for other in ("numpy", row.best_peer()) if other)

    calls = ("a // b", "a % b", "divmod", "ceiling", "a // 7", "a % 7")
    return grid(report, {call: f"{call}, 65,536 elements" for call in calls}, show, "operands")


def flips(report: Report) -> str:
    """Rows that differ only in their axes, or in the dtype of a 1-D array, share a line."""
    families: dict[str, list[Row]] = {}
    for title in report.titles("flip(,| into)|reverse"):
        for name, row in report.group(title).items():
            family = re.sub(r"^\w+, (?=\d+ MB)|, ax[ei]s .*", "", name)
            families.setdefault(f"{title}: {family}", []).append(row)
    lines = (
        [
            family,
            span(ratios(rows, "numpy").values(), judged),
            span((row.ratio(peer) for row in rows if (peer := row.best_peer())), judged),
            span(ratios(rows, "copy").values()),
        ]
        for family, rows in families.items()
    )
    return table(["case", "NumPy", "best peer", "copy"], lines)


def awkward(report: Report) -> str:
    columns = {title.split(", ", 1)[1]: title for title in report.titles("awkward calls")}
    return grid(report, columns, lambda row: cell(row, "numpy"), "call")


def floats(report: Report) -> str:
    columns = {title.rsplit(", ", 1)[1]: title for title in report.titles("floats")}
    return grid(report, columns, lambda row: cell(row, "numpy"), "call")


def sweep(report: Report) -> str:
    """A cell spans the rows of one kind of call, whatever their dtypes and lengths."""
    titles = report.titles("patched sweep")
    kinds: dict[str, list[list[float]]] = {}
    for column, title in enumerate(titles):
        for name, row in report.group(title).items():
            cells = kinds.setdefault(name.partition(";")[0], [[] for _ in titles])
            cells[column].append(row.ratio("numpy"))
    heading = ["call", *(label(title.split(", ", 1)[1]) for title in titles)]
    return table(
        heading, ([label(kind), *(span(c, judged) for c in cells)] for kind, cells in kinds.items())
    )


def importing(report: Report) -> str:
    row = report.group("starting Python").get("import ufuncs")
    if row is None:
        return ""
    ours, numpys = time(row), time(row, "numpy")
    return sentences(f"Python starts and imports NumPy in {numpys}, and `ufuncs` too in {ours}.")


def libraries_headline(report: Report) -> str:
    groups = [report.group(title).values() for title in report.titles(".*librar")]
    found = ratios([row for group in groups for row in group], "numpy")
    if not found:
        return ""
    worst = min(found, key=found.__getitem__)
    return sentences(
        f"On one {report.target} core, {len(found)} unedited functions of installed libraries run",
        f"{number(geometric_mean(found.values()))} times as fast under `fuse` (geometric mean), on",
        f"about a million elements; the worst, `{worst}`, runs at {number(found[worst])} times its",
        "plain speed.",
    )


def jobs_headline(report: Report) -> str:
    parts = []
    for size, title in JOB_SIZES.items():
        rows = report.group(title).values()
        numpys, numbas = ratios(rows, "numpy"), ratios(rows, "numba")
        if not rows:
            continue
        mean = number(geometric_mean(numpys.values()))
        if parts:
            text = f"At {size} elements they run {mean} times as fast as NumPy"
        else:
            text = f"At {size} elements, {len(rows)} whole jobs that were written for this project"
            text += f" run {mean} times as fast under `fuse` as in plain NumPy"
        if numbas:
            loops = "the loops" if parts else "loops rewritten for Numba (geometric means)"
            text += f", and {number(geometric_mean(numbas.values()))} times as fast as {loops};"
            name = min(numbas, key=numbas.__getitem__)
            text += f" the worst, `{name}`, runs at {number(numbas[name])} times its loop's speed"
        parts.append(text + ".")
    if firsts := [row.seconds["ufuncs"] for row in report.group(FIRST_CALLS).values()]:
        parts.append(f"A first call on a small array takes about {duration(median(firsts))}.")
    return sentences(*parts)


def kernels_headline(report: Report) -> str:
    def against_numpy(call: str) -> str:
        rows = report.group(f"{call}, 65,536 elements").values()
        return span(row.ratio("numpy") for row in rows if row.name.startswith("int"))

    images = report.group("flip, 1080p")
    if not (against_numpy("a // b") and against_numpy("a % 7") and MIRROR in images):
        return ""
    return sentences(
        f"On 65,536 signed integers, `a // b` is {against_numpy('a // b')} times as fast as",
        f"NumPy's, and `a % 7` {against_numpy('a % 7')} times. Flips of a 1080p image are",
        f"{span(ratios(images.values(), 'numpy').values())} times as fast, by dtype and axes;",
        f"mirroring an RGB one runs at {number(images[MIRROR].ratio('copy'))} times the speed",
        "of a plain copy.",
    )


def regions(report: Report, avx2: Report | None) -> dict[str, str]:
    texts = {
        "libraries-headline": libraries_headline(report),
        "jobs-headline": jobs_headline(report),
        "kernels-headline": kernels_headline(report),
        "machine": machine(report),
        "summary": summary([report, avx2] if avx2 else [report]),
        "jobs-cached": jobs(report, JOB_SIZES["100,000"]),
        "jobs-large": jobs(report, JOB_SIZES["10 million"]),
        "jobs-small": small_jobs(report),
        "import": importing(report),
        "interleaved": interleaved(report),
        "expression": expression(report),
        "compose-headline": compose_headline(report),
        "compose": composed(report),
        "folds": plain(report, "methods of a composed ufunc, 65,536 int64"),
        "libm": plain(report, "libm's functions under fuse, 100,000 elements"),
        "libm-of-math": plain(report, "libm's functions of math, 100,000 elements"),
        "division": division(report),
        "uint32": plain(report, "uint32 by a scalar"),
        "beside-addition": plain(report, "a // b beside an addition"),
        "floats": floats(report),
        "large-quotients": plain(report, "large quotients, 65,536 elements"),
        "timedeltas": plain(report, "timedeltas, 65,536 elements"),
        "large": plain(report, "16M elements"),
        "and": plain(report, "a & b, 65,536 elements"),
        "and-images": plain(report, "a & b, images"),
        "flips": flips(report),
        "transposes": by_peer(report, "flip of a transposed view"),
        "short-flips": plain(report, "flip of short rows and small arrays"),
        "awkward": awkward(report),
        "patched": plain(report, "patched operators, 1M int64, new array"),
        "sweep": sweep(report),
        "targets": plain(report, "against the target below"),
        "threads": plain(report, "two threads against one"),
        "all-threads": plain(report, "every core against one"),
        "job-threads": plain(report, "a job on two threads, 1M elements"),
    }
    # A new group of the benchmark shows up even before it is given a table of its own.
    rest = [f"## {label(title)}\n\n{plain(report, title)}" for title in list(report.unread)]
    return texts | {"rest": "\n\n".join(rest)}

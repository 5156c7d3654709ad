"""The two tables of the short page: the figures that a user needs first, and every loss."""

from collections.abc import Iterable, Iterator
from statistics import geometric_mean, median

from regions import COMPOSED, FIRST_CALLS, MIRROR, label
from report import JOB_SIZES, LOSS, Report, Row, judged, number, ratios, span, table

# Our first call does more than NumPy's by design, and starting Python is not a call.
NOT_RACES = (FIRST_CALLS, "the first dozen calls under fuse", "starting Python")
MOST_LOSSES = 20


def mean_and_worst(rows: Iterable[Row], other: str) -> str:
    found = ratios(rows, other)
    if not found:
        return ""
    worst = min(found, key=found.__getitem__)
    mean = number(geometric_mean(found.values()))
    return f"{mean} on average over {len(found)}; worst {judged(found[worst])} (`{worst}`)"


def candidates(report: Report) -> Iterator[tuple[str, str, str]]:
    """What is measured, against what, and the figure. The more useful come first."""

    def rows(pattern: str, prefix: str = "") -> list[Row]:
        groups = (report.group(title).values() for title in report.titles(pattern))
        return [row for group in groups for row in group if row.name.startswith(prefix)]

    def spanned(chosen: list[Row], other: str = "numpy") -> str:
        return span((row.ratio(other) for row in chosen if other in row.seconds), judged)

    what = "`compose` on functions written for this project, 500,000 elements"
    yield what, "`np.frompyfunc`", mean_and_worst(rows(COMPOSED), "frompyfunc")
    yield "the same functions", "`numba.vectorize`", mean_and_worst(rows(COMPOSED), "numba")
    libraries = mean_and_worst(rows(".*librar"), "numpy")
    yield "`fuse` on functions of installed libraries, unedited", "NumPy", libraries
    programs = mean_and_worst(rows("whole programs"), "numpy")
    yield "`fuse` on the entry points of programs written for this project", "NumPy", programs
    jobs = rows(JOB_SIZES["100,000"])
    what = "`fuse` on jobs written for this project, 100,000 elements"
    yield what, "NumPy", mean_and_worst(jobs, "numpy")
    yield "the same jobs", "loops rewritten for Numba", mean_and_worst(jobs, "numba")
    yield "`a // b`, 65,536 signed integers", "NumPy", spanned(rows("a // b, 65", "int"))
    yield "`a % 7`, 65,536 signed integers", "NumPy", spanned(rows("a % 7, 65", "int"))
    ands = [row for row in rows("a & b, 65") if row.name.endswith("a & b")]
    yield "`a & b`, 65,536 elements", "NumPy", spanned(ands)
    yield "mirroring a 1080p RGB image", "NumPy", spanned(rows("flip, 1080p", MIRROR))
    yield "`//`, `%` and `divmod`, 65,536 floats", "NumPy", spanned(rows("floats"))
    if swept := [row.ratio("numpy") for row in rows("patched sweep")]:
        figure = f"median {number(median(swept))} over {len(swept):,}; worst {judged(min(swept))}"
        yield "`patch_numpy` on awkward layouts, values and alignments", "NumPy", figure
    yield "a job on two threads", "one thread", spanned(rows("a job on two"), "one thread")


def ten_figures(report: Report) -> str:
    measured = [line for line in candidates(report) if line[-1]]
    return table(["what", "against", "times as fast"], measured[:10])


def losses(report: Report) -> str:
    races = [row for row in report.rows if "numpy" in row.seconds and row.group not in NOT_RACES]
    lost = [row for row in races if round(row.ratio("numpy"), 2) < LOSS]
    lost.sort(key=lambda row: row.ratio("numpy"))
    text = f"Of the {len(races):,} rows that race NumPy, {len(lost) or 'none'} read under {LOSS}."
    if len(lost) > MOST_LOSSES:
        text += f" These are the worst {MOST_LOSSES}."
    lines = ([label(r.group), label(r.name), number(r.ratio("numpy"))] for r in lost[:MOST_LOSSES])
    return f"{text}\n\n{table(['group', 'row', 'times as fast'], lines)}".strip()

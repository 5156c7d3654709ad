"""Draws the whole jobs, under `fuse` and as Numba loops, in times NumPy's speed."""

from pathlib import Path

from matplotlib.figure import Figure
from report import JOB_SIZES, Report

BARS = {"ufuncs": ("ufuncs.fuse, unedited", "#1f6fb2"), "numba": ("Numba, rewritten", "#b8b8b8")}


def draw(report: Report, path: Path) -> None:
    groups = {size: rows for size, title in JOB_SIZES.items() if (rows := report.group(title))}
    first = next(iter(groups.values()))
    names = sorted(first, key=lambda name: -first[name].ratio("numpy"))
    bars = {who: style for who, style in BARS.items() if who in first[names[0]].seconds}
    figure = Figure(figsize=(8.5, 1.3 + 0.29 * len(names)), layout="constrained")
    panels = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
    height = 0.8 / len(bars)
    for axes, (size, rows) in zip(panels, groups.items(), strict=True):
        for i, (who, (legend, colour)) in enumerate(bars.items()):
            speeds = [rows[name].seconds["numpy"] / rows[name].seconds[who] for name in names]
            places = [y - 0.4 + (i + 0.5) * height for y in range(len(names))]
            drawn = axes.barh(places, speeds, height, color=colour, label=legend)
            axes.bar_label(drawn, fmt="%.1f", padding=2, fontsize=7)
        axes.axvline(1, color="black", linewidth=0.8, label="plain NumPy")
        axes.set(title=f"{size} elements", xlabel="times NumPy's speed")
        axes.margins(x=0.1)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set_ylim(len(names) - 0.4, -0.6)
    figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="outside upper center",
        ncols=3,
        frameon=False,
        title=f"One thread of {report.machine['processor']}, {report.target}",
    )
    figure.savefig(path, dpi=110)

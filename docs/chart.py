"""Draws docs/speed.png from the output of `python -m ufuncs bench --peers --json`."""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

ROWS = {
    "a // b, int8, mixed signs": ("a // b, 65,536 elements", "int8, mixed signs"),
    "a // b, int32, mixed signs": ("a // b, 65,536 elements", "int32, mixed signs"),
    "a // b, int64 under 2³¹": ("a // b, 65,536 elements", "int64, non-negative"),
    "a // b, full-range int64": ("a // b, 65,536 elements", "int64, mixed signs"),
    "a % 7, int16": ("a % 7, 65,536 elements", "int16, non-negative"),
    "a % 7, int64 under 2³¹": ("a % 7, 65,536 elements", "int64, non-negative"),
    "a // 7, int32": ("a // 7, 65,536 elements", "int32, non-negative"),
    "a & b, int32": ("a & b, 65,536 elements", "int32, a & b"),
    "t // 3600 % 24, composed": ("compose: t // 3600 % 24, int64", "65,536 elements"),
    "mirror a 1080p RGB image": ("flip, 1080p", "uint8 x 3, axes (1,)"),
    "1080p RGB to BGR": ("flip, 1080p", "uint8 x 3, axes (2,)"),
}


def main(path: str) -> None:
    report = json.loads(Path(path).read_text())
    machine = report["machine"]
    peers = {"torch", "jax", "numba", "numexpr", "polars", "cv2"}
    rows = {(row["group"], row["name"]): row for row in report["rows"]}
    figure, axes = plt.subplots(figsize=(8, 5), layout="constrained")
    for y, key in enumerate(ROWS.values()):
        seconds = rows[key]["seconds"]
        best = min(peers & seconds.keys() - set(rows[key]["differing"]), key=seconds.get)
        for offset, name, colour in ((-0.2, "ufuncs", "#1f6fb2"), (0.2, best, "#b0b0b0")):
            ratio = seconds["numpy"] / seconds[name]
            bar = axes.barh(y + offset, ratio, 0.38, color=colour)
            axes.bar_label(bar, [f"{ratio:.1f}  {name}"], padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(ROWS)), list(ROWS))
    axes.set(xscale="log", xlim=(0.3, 150), xlabel="times NumPy's speed")
    axes.set_xticks([0.5, 1, 2, 5, 10, 20, 50], ["0.5", "1", "2", "5", "10", "20", "50"])
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    where = f"{machine['processor']}, {machine['target']}, {machine['threads']} thread"
    axes.set_title(f"ufuncs and the fastest other library ({where})", fontsize=10)
    figure.savefig(Path(__file__).with_name("speed.png"), dpi=110)


if __name__ == "__main__":
    main(sys.argv[1])

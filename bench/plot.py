"""Draws the table that compare_speed.py prints, read from stdin. Needs matplotlib."""

import sys

from matplotlib.figure import Figure


def main() -> None:
    rows = [words for words in map(str.split, sys.stdin) if len(words) == 7 and words[3].endswith("x")]
    rows.sort(key=lambda words: float(words[3][:-1]))
    names = [words[0] for words in rows]
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = [(3, "Times faster than Oclgrind (whole process)", 1000), (6, "Times PoCL's unchecked launch time", 3)]
    for axes, (column, title, goal) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        bars = axes.barh(names, [float(words[column][:-1]) for words in rows], color="#3b7ea1")
        axes.bar_label(bars, padding=3, fontsize=8)
        axes.axvline(goal, color="#888888", linestyle=":", zorder=0)
        axes.set_title(title, fontsize=10)
        axes.margins(x=0.1)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(sys.argv[1], dpi=100)


if __name__ == "__main__":
    main()

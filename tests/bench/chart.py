#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Draws the benchmark's output as bar charts:  chart.py < results.tsv > chart.svg"""

import csv
import sys
from html import escape
from typing import NamedTuple

WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT = 720, 230, 420, 22
OURS, OTHERS = "#2a7f62", "#9aa5b1"


class Bar(NamedTuple):
    label: str
    rate: float
    is_ours: bool


def select(rows: list[dict[str, str]], workload: str, label: str) -> list[Bar]:
    """The runs of the workloads whose names begin with `workload`, labelled by one column."""
    return [
        Bar(row[label], float(row["frames/s"]), row["contender"].startswith("gst-gpu"))
        for row in rows
        if row["workload"].startswith(workload) and row["frames/s"] != "-"
    ]


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y + 15:.0f}" {attributes}>{escape(content)}</text>'


def draw_panel(title: str, bars: list[Bar], top: int) -> list[str]:
    scale = BAR_WIDTH / max(bar.rate for bar in bars)
    shapes = [text(10, top, title, 'font-weight="bold"')]
    for number, bar in enumerate(bars, 1):
        y, length = top + number * ROW_HEIGHT, bar.rate * scale
        shapes += [
            text(LABEL_WIDTH - 8, y, bar.label, 'text-anchor="end"'),
            f'<rect x="{LABEL_WIDTH}" y="{y + 2}" width="{length:.0f}" height="{ROW_HEIGHT - 5}" '
            f'fill="{OURS if bar.is_ours else OTHERS}"/>',
            text(LABEL_WIDTH + length + 6, y, f"{bar.rate:.0f}"),
        ]
    return shapes


def main() -> None:
    lines = sys.stdin.read().splitlines()
    notes = [line.lstrip("# ") for line in lines if line.startswith("#")]
    rows = list(
        csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t")
    )
    if not notes or not rows or None in rows[-1].values() or "workload" not in rows[0]:
        sys.exit("Standard input is not the whole output of tests/bench/run.")

    panels = {
        "4K RGB to BGR, 25 MB each way": select(rows, "ladder", "contender"),
        "The same, all streams together": select(rows, "streams-", "workload"),
        "A 256x256 crop of the same frames": select(rows, "crop", "contender"),
        "640x480 NV12 to BGRx": select(rows, "small-ladder", "contender"),
    }
    shapes = [text(10, 6, f"Frames a second. {notes[0]}. Grey bars are bare CUDA.")]
    top = 6 + ROW_HEIGHT * 3 // 2
    for title, bars in panels.items():
        if bars:
            shapes += draw_panel(title, bars, top)
            top += ROW_HEIGHT * (2 * len(bars) + 3) // 2

    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        *shapes,
        "</svg>",
        sep="\n",
    )


if __name__ == "__main__":
    main()

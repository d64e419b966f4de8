#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Draws a stretch of the device's work in a gputrace file as SVG, on standard output."""

import argparse
import json
import re
import sys
from html import escape
from pathlib import Path
from typing import Any

Event = dict[str, Any]

COLOURS = {"upload": "#0072b2", "compute": "#d55e00", "download": "#009e73"}
WIDTH, LABELS, TOP, ROW = 900, 170, 30, 28
N_TICKS = 8


def text(x: float, y: float, words: str, style: str = "") -> str:
    printable = re.sub(r"[\x00-\x1f]", " ", words)
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(printable)}</text>'


def draw(events: list[Event], start: float | None, length: float, title: str) -> str:
    """Times are in microseconds."""
    work = [e for e in events if e.get("cat") in COLOURS]
    if not work:
        raise ValueError("the device did no work in it")
    if start is None:
        start = sorted(e["ts"] for e in work)[len(work) // 2]
    work = [e for e in work if e["ts"] < start + length and e["ts"] + e["dur"] > start]

    names = {
        e["tid"]: e["args"]["name"]
        for e in events
        if "tid" in e and e["ph"] == "M" and e["pid"] == 2
    }
    order = sorted({(list(COLOURS).index(e["cat"]), e["tid"]) for e in work})
    rows = {track: TOP + i * ROW for i, track in enumerate(dict.fromkeys(t for _, t in order))}
    bottom = TOP + len(rows) * ROW
    scale = (WIDTH - LABELS - 30) / length

    parts = [text(8, 18, title, 'font-weight="bold"')]
    for i in range(N_TICKS + 1):
        x = LABELS + i * length / N_TICKS * scale
        parts.append(f'<path d="M{x:.1f} {TOP}V{bottom}" stroke="#ddd"/>')
        parts.append(
            text(x, bottom + 15, f"{i * length / N_TICKS / 1000:g} ms", 'text-anchor="middle"')
        )
    parts += [text(8, y + 18, names.get(track, str(track))) for track, y in rows.items()]

    for e in work:
        left = LABELS + max(e["ts"] - start, 0) * scale
        width = max(LABELS + min(e["ts"] + e["dur"] - start, length) * scale - left - 1, 1.5)
        y = rows[e["tid"]]
        outline = f"M{left:.1f} {y + 3}h{width:.1f}v{ROW - 6}H{left:.1f}z"
        parts.append(f'<path d="{outline}" fill="{COLOURS[e["cat"]]}"/>')
        frame = str(e["args"].get("frame", ""))
        if width > 8 * len(frame) + 4:
            parts.append(text(left + width / 2, y + 18, frame, 'text-anchor="middle" fill="#fff"'))

    size = f'width="{WIDTH}" height="{bottom + 24}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *parts, "</svg>"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--start", type=float, help="in ms; by default the middle of the work")
    parser.add_argument("--length", type=float, default=4, help="in ms; 4 by default")
    parser.add_argument("--title", default="")
    options = parser.parse_args()
    if not options.length > 0:
        parser.error("--length must be positive")

    start = None if options.start is None else 1000 * options.start
    try:
        events = json.loads(options.trace.read_bytes())["traceEvents"]
        print(draw(events, start, 1000 * options.length, options.title))
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"Cannot draw {options.trace} as a gputrace file: {error}")


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""Boxes from a model, as regions of interest on a buffer."""

from typing import Any, NamedTuple

import numpy

from ._library import load

# Far outside any frame, yet a width still fits into 32 bits.
_FARTHEST = 2**29


def to_list(values: Any) -> list[Any]:
    """Also takes an array or a tensor, on any device."""
    return list(values.tolist() if hasattr(values, "tolist") else values)


class Region(NamedTuple):
    rectangle: list[int]  # x, y, width and height
    label: bytes = b""
    score: float | None = None


def _read_rectangles(boxes: Any) -> list[list[int]]:
    corners = numpy.array(to_list(boxes) or numpy.empty((0, 4)), float)
    if corners.ndim != 2 or corners.shape[1] < 4:
        raise ValueError(f"The boxes have the shape {corners.shape}, but (N, 4) is needed.")
    if numpy.isnan(corners[:, :4]).any():
        raise ValueError("A box has a corner that is not a number.")

    corners = numpy.rint(corners[:, :4].clip(-_FARTHEST, _FARTHEST)).astype(int)
    corners[:, 2:] = (corners[:, 2:] - corners[:, :2]).clip(0)
    rectangles: list[list[int]] = corners.tolist()
    return rectangles


def _one_for_each(name: str, values: Any, count: int, usual: object) -> list[Any]:
    if values is None or isinstance(values, str):
        return [usual if values is None else values] * count
    if len(values) != count:
        raise ValueError(f"There are {count} boxes, but {len(values)} {name}.")
    return to_list(values)


def read_regions(boxes: Any, labels: Any = None, scores: Any = None) -> list[Region]:
    """A box is left, top, right and bottom. Further columns are ignored."""
    rectangles = _read_rectangles([] if boxes is None else boxes)
    texts = _one_for_each("labels", labels, len(rectangles), "")
    numbers = _one_for_each("scores", scores, len(rectangles), None)
    return [
        Region(rectangle, str(text).encode(errors="replace"), None if n is None else float(n))
        for rectangle, text, n in zip(rectangles, texts, numbers, strict=True)
    ]


def add_regions(buffer: int, regions: list[Region]) -> None:
    gst = load()
    for region in regions:
        meta = gst.gst_buffer_add_video_region_of_interest_meta(
            buffer, region.label, *region.rectangle
        )
        if region.score is not None:
            details = f"detection,confidence=(double){region.score}".encode()
            gst.gst_video_region_of_interest_meta_add_param(
                meta, gst.gst_structure_new_from_string(details)
            )

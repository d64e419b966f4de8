#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Finds objects in cameras and files with DETR, and shows or writes a labelled wall of them.

    pipelines/detect.py /dev/video0 rtsp://camera/stream clip.mp4
    pipelines/detect.py --output wall.mp4 a.mp4 b.mp4

It needs torch and transformers, which downloads the model. No picture leaves the GPU before the
wall does.
"""

import argparse
import itertools
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import gstgpu
import torch

INPUT: dict[str, Any] = {
    "width": 1280,
    "height": 720,
    "fit": "letterbox",
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
}
TILE_WIDTH, TILE_HEIGHT = 640, 360  # the shape of the input, so that both have the same letterbox


@dataclass
class Box:
    corners: list[float]  # left, top, right and bottom, from 0 to 1
    label: str


class Detector:
    def __init__(self, name: str, threshold: float, device: str) -> None:
        from transformers import DetrForObjectDetection  # which takes seconds

        self.model = DetrForObjectDetection.from_pretrained(name).to(device).eval()
        self.threshold = threshold

    def find(self, batch: gstgpu.Batch) -> list[list[Box]]:
        with torch.inference_mode():
            output = self.model(torch.from_dlpack(batch))
        scores, classes = output.logits.softmax(-1)[..., :-1].max(-1)  # The last is "no object".
        centres, sizes = output.pred_boxes.split(2, -1)
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], -1).clamp(0, 1)

        names = self.model.config.id2label
        return [
            [
                Box(box, f"{names[kind]} {score:.0%}")
                for box, kind, score in zip(*row, strict=True)
                if score >= self.threshold
            ]
            for row in zip(corners.tolist(), classes.tolist(), scores.tolist(), strict=True)
        ]


class Wall:
    """Has a tile for each source, which keeps its picture and boxes until the next ones come."""

    def __init__(self, sources: list[str], device: str) -> None:
        columns = math.ceil(math.sqrt(len(sources)))
        rows = math.ceil(len(sources) / columns)
        self.width, self.height = columns * TILE_WIDTH, rows * TILE_HEIGHT
        self.picture = torch.zeros(self.height, self.width, 3, dtype=torch.uint8, device=device)
        self.corners = {
            source: (i % columns * TILE_WIDTH, i // columns * TILE_HEIGHT)
            for i, source in enumerate(sources)
        }
        self.mean, self.std = 255 * torch.tensor([INPUT["mean"], INPUT["std"]], device=device)
        self.boxes: dict[str, list[Box]] = {}

    def update(self, batch: gstgpu.Batch, found: list[list[Box]]) -> None:
        """The tiles are the model's own input, shrunk and in its true colours again."""
        pictures = torch.from_dlpack(batch)
        tiles = torch.nn.functional.interpolate(pictures, (TILE_HEIGHT, TILE_WIDTH), mode="area")
        tiles = (tiles.permute(0, 2, 3, 1) * self.std + self.mean).round().clamp(0, 255)

        for row, tile, boxes in zip(batch.rows, tiles, found, strict=True):
            x, y = self.corners[row.source]
            self.picture[y : y + TILE_HEIGHT, x : x + TILE_WIDTH] = tile
            name = urlsplit(row.source).hostname or Path(row.source).name
            self.boxes[row.source] = [*boxes, Box([0, 1 - 2 / TILE_HEIGHT, 1, 1], name)]

    def write(self, writer: gstgpu.Writer) -> None:
        corners, labels = [], []
        for source, boxes in self.boxes.items():
            x, y = self.corners[source]
            for box in boxes:
                left, top, right, bottom = box.corners
                corners.append(
                    [
                        x + left * TILE_WIDTH,
                        y + top * TILE_HEIGHT,
                        x + right * TILE_WIDTH,
                        y + bottom * TILE_HEIGHT,
                    ]
                )
                labels.append(box.label)
        writer.write(self.picture.clone(), boxes=corners, labels=labels)

    def show(self, sink: str, fps: int, device: str) -> gstgpu.Writer:
        caps = f"video/x-raw,format=RGB,width={self.width},height={self.height},framerate={fps}/1"
        return gstgpu.Writer(f"gpuoverlay ! gpuprocess ! gpudownload ! {sink}", caps, device)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a file, a camera or a URI")
    parser.add_argument("--output", help="a video file to write, in place of a window")
    parser.add_argument("--fps", type=int, default=25, help="of that file")
    parser.add_argument("--frames", type=int, help="how many walls to make at most")
    parser.add_argument("--threshold", type=float, default=0.9, help="the least score of a box")
    parser.add_argument("--model", default="facebook/detr-resnet-50", help="a name or a folder")
    options = parser.parse_args()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    detector = Detector(options.model, options.threshold, device)
    names = list(dict.fromkeys(options.sources))
    wall = Wall(names, device)
    with (
        gstgpu.Sources(names, device=device, **INPUT) as sources,
        gstgpu.Writer.open(options.output, options.fps, device)
        if options.output
        else wall.show("autovideosink sync=false", options.fps, device) as writer,
    ):
        for batch in itertools.islice(sources, options.frames):
            wall.update(batch, detector.find(batch))
            wall.write(writer)


if __name__ == "__main__":
    try:
        main()
    except gstgpu.Error as error:
        sys.exit(str(error))

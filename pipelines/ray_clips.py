#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Spreads a folder of clips over Ray Data's workers, and prints the mean colour of each.

    pipelines/ray_clips.py FOLDER

It joins the cluster that RAY_ADDRESS names, or else starts one here. Every node needs gstgpu and
the folder, and CuPy if it has a GPU.
"""

import importlib
import sys
from pathlib import Path

import gstgpu
import numpy
import ray

WORKERS_PER_GPU = 4
FRAMES_PER_CLIP = 16


def describe(row: dict[str, str]) -> dict[str, str]:
    # Ray shows a worker only the GPU that it has assigned, so "cuda" is that one.
    device = "cuda" if ray.get_gpu_ids() else "cpu"
    arrays = importlib.import_module("cupy" if device == "cuda" else "numpy")
    try:
        video = gstgpu.Video(row["path"], device=device, width=224, height=224)
        batch = video.take(numpy.linspace(0, len(video) - 1, FRAMES_PER_CLIP, dtype=int))
    except gstgpu.Error as error:
        return {"text": str(error)}

    colour = arrays.from_dlpack(batch).mean(axis=(0, 2, 3)).round(2)
    return {"text": f"{row['path']}: {len(video)} frames by {video.decoder}, RGB {colour}"}


def main() -> None:
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)

    ray.init()
    share = 1 / WORKERS_PER_GPU if ray.cluster_resources().get("GPU") else 0
    paths = sorted(path.resolve() for path in Path(sys.argv[1]).iterdir() if path.is_file())
    clips = ray.data.from_items([{"path": str(path)} for path in paths])
    for row in clips.map(describe, num_gpus=share).iter_rows():
        print(row["text"])


if __name__ == "__main__":
    main()

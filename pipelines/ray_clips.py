#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Spreads a folder of clips over Ray workers, and prints the mean colour of each.

    pipelines/ray_clips.py FOLDER

It joins the cluster that RAY_ADDRESS names, or else starts one here. Every node needs gstgpu and
the folder, and CuPy if it has a GPU.
"""

import importlib
import sys
from pathlib import Path

import gstgpu
import ray  # type: ignore[import-not-found]

PIPELINES_PER_GPU = 4


def describe(clip: Path) -> str:
    # Ray shows a task only the GPU that it has assigned, so "cuda" is that one.
    device = "cuda" if ray.get_gpu_ids() else "cpu"
    arrays = importlib.import_module("cupy" if device == "cuda" else "numpy")
    location = str(clip).replace("\\", "\\\\").replace('"', '\\"')
    line = f'filesrc location="{location}" ! decodebin ! gpuupload device={device} ! gputensor'

    try:
        frames = gstgpu.frames(f"{line} width=224 height=224")
        means = [arrays.from_dlpack(frame).mean(axis=(0, 2, 3)) for frame in frames]
    except gstgpu.Error as error:
        return f"{clip.name}: {error}"
    return f"{clip.name}: {len(means)} frames on {device}, RGB {sum(means) / max(len(means), 1)}"


def main() -> None:
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)

    ray.init()
    share = 1 / PIPELINES_PER_GPU if ray.cluster_resources().get("GPU") else 0
    task = ray.remote(describe).options(num_gpus=share)
    clips = sorted(path.resolve() for path in Path(sys.argv[1]).iterdir() if path.is_file())
    print(*ray.get([task.remote(clip) for clip in clips]), sep="\n")


if __name__ == "__main__":
    main()

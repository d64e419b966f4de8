#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Trains a small network on random clips, which a DataLoader's workers decode.

    pipelines/train.py FOLDER

FOLDER has a folder of videos for each class.
"""

import sys
from pathlib import Path

import gstgpu
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

FRAMES, SIDE, EPOCHS, WORKERS = 8, 112, 20, 2
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Clips(Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, classes: list[Path]) -> None:
        # A Video pickles with its list of frames, so no worker reads a whole file again.
        self.videos = [
            (
                gstgpu.Video(
                    path, device=DEVICE, width=SIDE, height=SIDE, fit="crop", mean=0.45, std=0.225
                ),
                kind,
            )
            for kind, folder in enumerate(classes)
            for path in sorted(folder.iterdir())
        ]

    def __len__(self) -> int:
        return len(self.videos)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        video, kind = self.videos[index]
        first = int(torch.randint(max(len(video) - FRAMES, 0) + 1, ()))
        clip = video.take(min(first + i, len(video) - 1) for i in range(FRAMES))
        # The loader stacks the clips into memory of PyTorch's own, which it can send on.
        return torch.from_dlpack(clip).transpose(0, 1), kind


def main() -> None:
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)

    classes = sorted(path for path in Path(sys.argv[1]).iterdir() if path.is_dir())
    clips = Clips(classes)
    loader = DataLoader(
        clips,
        batch_size=4,
        shuffle=True,
        num_workers=WORKERS,
        multiprocessing_context="spawn",
        persistent_workers=True,
    )
    model = nn.Sequential(
        nn.Conv3d(3, 16, (3, 7, 7), (1, 4, 4)),
        nn.ReLU(),
        nn.AdaptiveAvgPool3d(1),
        nn.Flatten(),
        nn.Linear(16, len(classes)),
    ).to(DEVICE)
    optimiser = torch.optim.Adam(model.parameters(), 0.003)

    for epoch in range(1, EPOCHS + 1):
        n_right = 0
        for pictures, kinds in loader:
            scores, kinds = model(pictures), kinds.to(DEVICE)
            optimiser.zero_grad()
            nn.functional.cross_entropy(scores, kinds).backward()
            optimiser.step()
            n_right += int((scores.argmax(1) == kinds).sum())
        print(f"epoch {epoch}: {n_right} of {len(clips)} right")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Interlaces progressive clips, and prints the PSNR of gpudeinterlace and of FFmpeg's bwdif.

    GST_PLUGIN_PATH=build/plugins tests/peers/deinterlace.py CLIP...

Fails if gpudeinterlace loses a field, or if its luma or its whole picture is over 0.2 dB behind.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

MARGIN = 0.2
MOST_FRAMES = 200


def ffmpeg(*args: str | Path) -> str:
    command = ["ffmpeg", "-nostdin", "-y", *map(str, args)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stderr


def measure(result: Path, original: Path, size: str) -> tuple[float, float]:
    """Returns the PSNR of luma and that of all planes, from the mean square error of all frames."""
    if result.stat().st_size != original.stat().st_size:
        sys.exit("The result does not have one frame for each field.")
    raw = ["-f", "rawvideo", "-pix_fmt", "yuv420p", "-s", size, "-i"]
    log = ffmpeg(*raw, result, *raw, original, "-lavfi", "psnr", "-f", "null", "-")
    luma, whole = re.findall(r"PSNR y:(\S+) .* average:(\S+)", log)[0]
    return float(luma), float(whole)


def compare(clip: str, order: str, folder: Path) -> bool:
    """Prints the row of one clip, with the "top" or "bottom" field first. Returns if it is good."""
    original, fields, result = folder / "original", folder / "fields", folder / "result"
    raw = ["-f", "rawvideo", "-pix_fmt", "yuv420p"]
    log = ffmpeg("-i", clip, "-vsync", "0", "-frames:v", str(MOST_FRAMES), *raw, original)
    width, height = map(int, re.findall(r"Video: rawvideo.* (\d+)x(\d+)", log)[-1])
    size, pair = f"{width}x{height}", 3 * width * height
    if width % 8 or height % 4:
        sys.exit(f"{clip} is {size}. The width must be a multiple of 8, and the height of 4.")
    with original.open("r+b") as file:
        file.truncate(original.stat().st_size // pair * pair)

    source = [*raw, "-s", size, "-i"]
    ffmpeg(*source, original, "-vf", f"tinterlace=interleave_{order}", "-vsync", "0", *raw, fields)
    bwdif = f"bwdif=mode=send_field:parity={order[0]}ff"
    ffmpeg(*source, fields, "-vf", bwdif, "-vsync", "0", *raw, result)
    scores = [measure(result, original, size)]

    for method in ["adaptive", "linear"]:
        line = (
            f"filesrc location={fields} ! rawvideoparse format=i420 width={width} height={height} "
            f"interlaced=true top-field-first={order == 'top'} ! gpuupload ! "
            f"gpudeinterlace method={method} ! gpudownload ! filesink location={result}"
        )
        subprocess.run(["gst-launch-1.0", "-q", *line.split()], check=True)
        scores.append(measure(result, original, size))

    cells = [f"{luma:.2f} ({whole:.2f})" for luma, whole in scores]
    n_fields = 2 * original.stat().st_size // pair
    print(Path(clip).name, size, n_fields, order, *cells, sep="\t", flush=True)
    return all(ours >= theirs - MARGIN for theirs, ours in zip(scores[0], scores[1], strict=True))


def main(clips: list[str]) -> None:
    if not clips:
        sys.exit(__doc__)
    print("clip", "size", "fields", "first", "bwdif", "adaptive", "linear", sep="\t")
    with tempfile.TemporaryDirectory() as folder:
        good = [compare(clip, order, Path(folder)) for clip in clips for order in ["top", "bottom"]]
    if not all(good):
        sys.exit(f"gpudeinterlace is more than {MARGIN} dB behind bwdif.")


if __name__ == "__main__":
    main(sys.argv[1:])

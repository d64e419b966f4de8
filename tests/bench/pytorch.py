#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Raw 1080p NV12 to a normalised 640x640 tensor in PyTorch, by gstgpu and by the usual way.

See docs/performance.md. Fails if the two disagree about the picture.
"""

import ctypes
import statistics
import sys
import time

import cv2
import gstgpu
import numpy as np
import torch
from gstgpu._library import load

SOURCE = (
    "videotestsrc num-buffers=1 pattern=colors ! "
    "video/x-raw,format=NV12,width=1920,height=1080,colorimetry=bt601 ! imagefreeze"
)
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def ours():
    lists = f'mean="<{str(MEAN)[1:-1]}>" std="<{str(STD)[1:-1]}>"'
    for frame in gstgpu.frames(f"{SOURCE} ! gpuupload ! gputensor width=640 height=640 {lists}"):
        yield torch.from_dlpack(frame)


def appsink_pictures():
    """Mapped with no copy. ctypes stands in for PyGObject, which has more overhead."""
    gst, core = load(), ctypes.CDLL("libgstreamer-1.0.so.0")
    info = (ctypes.c_void_p * 16)()  # a GstMapInfo

    with gstgpu.Reader(SOURCE) as reader:
        while sample := gst.gst_app_sink_try_pull_sample(reader._use().end, 10**10):
            buffer = ctypes.c_void_p(gst.gst_sample_get_buffer(sample))
            core.gst_buffer_map(buffer, info, 1)
            nv12 = np.frombuffer((ctypes.c_uint8 * info[3]).from_address(info[2]), np.uint8)
            rgb = cv2.cvtColor(nv12.reshape(1620, 1920), cv2.COLOR_YUV2RGB_NV12)
            core.gst_buffer_unmap(buffer, info)
            gst.gst_mini_object_unref(sample)
            yield cv2.resize(rgb, (640, 640), interpolation=cv2.INTER_LINEAR)


def usual(normalise_on):
    mean, std = (torch.tensor(v, device=normalise_on).view(1, 3, 1, 1) for v in (MEAN, STD))
    gain, bias = 1 / (255 * std), -mean / std
    for picture in appsink_pictures():
        pixels = torch.from_numpy(picture).to(normalise_on).permute(2, 0, 1)[None]
        yield torch.addcmul(bias, pixels.contiguous(), gain).cuda()


def measure(tensors):
    """Frames a second, as the median of three windows after one to warm up; and a last tensor."""
    rates = []
    for _ in range(4):
        count, start = 0, time.perf_counter()
        while time.perf_counter() - start < 0.5:
            tensor = next(tensors)
            tensor.sum()
            count += 1
        torch.cuda.synchronize()
        rates.append(count / (time.perf_counter() - start))
    tensors.close()
    return statistics.median(rates[1:]), tensor


def main():
    print(
        f"# {torch.cuda.get_device_name()}, PyTorch {torch.__version__}, OpenCV {cv2.__version__}"
    )
    print("contender\tframes/s\tgstgpu-is\tmean-difference")
    rate, tensor = measure(ours())
    print(f"gstgpu\t{rate:.0f}\t-\t-")

    worst = 0
    for threads in sorted({1, 4, cv2.getNumThreads()}):
        cv2.setNumThreads(threads)
        torch.set_num_threads(threads)
        for device in "cpu", "cuda":
            other_rate, other = measure(usual(device))
            difference = (tensor - other).abs().mean().item()
            worst = max(worst, difference)
            name = f"opencv-{threads}-threads-normalise-on-{device}"
            print(f"{name}\t{other_rate:.0f}\t{rate / other_rate:.1f}x\t{difference:.4f}")
    return not worst < 0.05


if __name__ == "__main__":
    sys.exit(main())

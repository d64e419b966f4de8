# SPDX-License-Identifier: LGPL-2.1-or-later
"""Arrays on the device under test: numpy's on the cpu device, and CuPy's on a GPU."""

import os
import subprocess
import time

import gstgpu
import numpy as np
import pytest

ON_GPU = os.environ["GST_GPU_DEVICE"].startswith("cuda")
xp = pytest.importorskip("cupy") if ON_GPU else np
needs_gpu = pytest.mark.skipif(not ON_GPU, reason="needs a GPU")


def needs(element):
    status = subprocess.run(["gst-inspect-1.0", "--exists", element], check=False).returncode
    return pytest.mark.skipif(status != 0, reason=f"needs {element}")


def to_host(array):
    array = array if isinstance(array, xp.ndarray) else xp.from_dlpack(array)
    return array.get() if ON_GPU else array


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(sum(shape)).integers(0, np.iinfo(dtype).max + 1, shape, dtype)


def video(format, width, height):
    return f"video/x-raw,format={format},width={width},height={height},framerate=30/1"


def source(format, width, height, count=1, pattern="snow"):
    caps = video(format, width, height)
    return f"videotestsrc num-buffers={count} pattern={pattern} ! {caps} ! gpuupload name=up"


def run_on(path, data, caps, line):
    """The one frame that `line` makes of `data`, whose rows have no padding."""
    path.write_bytes(data.tobytes())
    [frame] = gstgpu.frames(f'gpufilesrc location={path} packing=tight caps="{caps}" ! {line}')
    return frame


def wait_until(condition):
    for _ in range(20000):
        if condition():
            return
        time.sleep(0.001)
    pytest.fail("gave up waiting")

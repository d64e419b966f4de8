# SPDX-License-Identifier: LGPL-2.1-or-later
"""Files as FFmpeg, numpy and OpenCV write them, and the advice for those that are refused."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import gstgpu
import numpy as np
import pytest
from support import needs_gpu, noise, run_on, video

DEEP_FORMATS = [f"gray{depth}le" for depth in (9, 10, 12)] + [
    f"yuv{sampling}p{depth}le"
    for sampling in (420, 422, 444)
    for depth in (9, 14, 16)
    if (sampling, depth) != (444, 16)
]
NVRTC = sorted(Path(os.getenv("CUDA_HOME", "/usr/local/cuda")).glob("lib64/libnvrtc.so.*"))


@pytest.fixture(scope="module")
def clips(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Two frames of 34 by 17 pixels in each format, as Y4M and as the bare samples."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs FFmpeg")
    folder = tmp_path_factory.mktemp("clips")
    command = "ffmpeg -v error -f lavfi -i testsrc2=64x48:d=0.08,scale=34:17,format=rgb48le"
    for name in [*DEEP_FORMATS, "yuva444p", "yuv422p"]:
        command += f" -pix_fmt {name} -strict -1 {name}.y4m -pix_fmt {name} -f rawvideo {name}.raw"
    subprocess.run(command.split(), cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("name", DEEP_FORMATS)
def test_y4m_of_other_depths_becomes_16_bits(clips: Path, name: str) -> None:
    depth = int(re.search(r"(\d+)le", name)[1])
    stored = np.fromfile(clips / f"{name}.raw", "<u2").reshape(2, -1)[1].astype(int)
    luma, chroma = np.split(stored, [17 * 34])
    _, frame = gstgpu.frames(f"gpufilesrc location={clips}/{name}.y4m ! gpuprocess")
    planes = [np.asarray(plane) for plane in frame.planes]

    if name.startswith("gray"):
        assert np.array_equal(planes[0].flat, np.round(luma * 65535 / (2**depth - 1)))
        return
    # In limited range, more bits only add zeros.
    assert np.array_equal(planes[0].flat, luma << 16 - depth)
    actual = planes[1].transpose(2, 0, 1) if "420" in name else np.stack(planes[1:])
    if "422" in name:
        sited = actual[..., ::2].astype(int)
        assert np.abs(actual[..., 1:-1:2] - (sited[..., :-1] + sited[..., 1:]) / 2).max() <= 0.5
        actual = sited
    assert np.array_equal(actual.flat, chroma << 16 - depth)


def test_y4m_with_alpha(clips: Path) -> None:
    _, frame = gstgpu.frames(f"gpufilesrc location={clips}/yuva444p.y4m")
    stored = np.fromfile(clips / "yuva444p.raw", np.uint8).reshape(2, 4, 17, 34)[1]
    assert np.array_equal(np.asarray(frame), stored[[3, 0, 1, 2]].transpose(1, 2, 0))


def test_y4m_422_is_cosited_in_small_pictures_too(clips: Path) -> None:
    line = f"gpufilesrc location={clips}/yuv422p.y4m"
    stored, _ = gstgpu.frames(line)
    full, _ = gstgpu.frames(f"{line} ! gpuprocess ! video/x-raw(memory:GPUMemory),format=Y444")
    assert np.array_equal(np.asarray(full.planes[1])[:, ::2], np.asarray(stored.planes[1]))


MAP_Y, MAP_X = np.mgrid[0:6, 0:9].astype(np.float32) * 1.25 + 0.5
MAP = np.dstack([MAP_X, MAP_Y])
# As cv2.convertMaps gives them: whole pixels, and an index of 32nds.
WHOLE = MAP.astype(np.int16)
FRACTIONS = (MAP_Y % 1 * 32 * 32 + MAP_X % 1 * 32).astype(np.uint16)


@pytest.mark.parametrize(
    "name, save",
    [
        ("mapx.npy", lambda: (np.save("mapx.npy", MAP_X), np.save("mapy.npy", MAP_Y))),
        ("it's y.npy", lambda: (np.save("it's x.npy", MAP_X), np.save("it's y.npy", MAP_Y))),
        ("map1.npy", lambda: (np.save("map1.npy", WHOLE), np.save("map2.npy", FRACTIONS))),
        ("stack.npy", lambda: np.save("stack.npy", [MAP_X, MAP_Y])),
        ("lens.npz", lambda: np.savez("lens.npz", mapy=MAP_Y, mapx=MAP_X, K=np.eye(3), rms=0.2)),
        ("fixed.npz", lambda: np.savez_compressed("fixed.npz", WHOLE, FRACTIONS)),
        ("one.npz", lambda: np.savez("one.npz", map=MAP)),
    ],
)
def test_the_advice_converts_opencvs_maps(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, name: str, save: Callable[[], object]
) -> None:
    monkeypatch.chdir(tmp_path)
    save()
    line = 'videotestsrc num-buffers=1 ! gpuupload ! gpuprocess remap-location="{}"'
    with pytest.raises(gstgpu.Error) as refusal:
        list(gstgpu.frames(line.format(name)))

    arguments = shlex.split(str(refusal.value).partition(": python3 ")[2])
    subprocess.run([sys.executable, *arguments], check=True)
    assert np.array_equal(np.load("map-xy.npy"), MAP)
    assert len(list(gstgpu.frames(line.format("map-xy.npy")))) == 1


@needs_gpu
def test_a_kernel_reads_an_array_of_uint16(tmp_path: Path) -> None:
    table = noise(8, 16, dtype=np.uint16)
    np.save(tmp_path / "table.npy", table)
    (tmp_path / "low.cu").write_text("""GPU_PARAMS (GpuArray table;)
        __device__ float4 process (const GpuFrame &frame, int x, int y) {
          return make_float4 (1, 1, 1, 1) * (uint16_t (frame.params->table.at (y, x)) % 256) / 255;
        }""")
    line = f"gpuprocess kernel-location={tmp_path}/low.cu kernel-data=table={tmp_path}/table.npy"
    frame = run_on(tmp_path / "in", noise(8, 16), video("GRAY8", 16, 8), line)
    assert np.array_equal(np.asarray(frame), table % 256)


@pytest.mark.skipif(not NVRTC, reason="needs the toolkit's NVRTC")
def test_nvrtc_works_from_a_folder_that_the_loader_does_not_search(tmp_path: Path) -> None:
    launch = shutil.which("gst-launch-1.0")
    loader = re.search(r"/\S*ld-linux\S*", subprocess.check_output(["ldd", launch], text=True))[0]
    (tmp_path / "good.cu").write_text("__global__ void process_planes (const GpuKernelArgs a) {}")
    line = "videotestsrc ! gpuupload device=cpu ! gpuprocess kernel-location=good.cu ! fakesink"
    run = subprocess.run(
        [loader, "--inhibit-cache", launch, *line.split()],
        cwd=tmp_path,
        env=os.environ | {"GST_GPU_NVRTC": str(NVRTC[0]), "XDG_CACHE_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    # It compiles the kernel, and only then finds that it has no GPU to run it on.
    assert "needs an NVIDIA GPU" in run.stderr and "builtins" not in run.stderr
    assert len(list(tmp_path.glob("gst-gpu/kernels/*"))) == 1

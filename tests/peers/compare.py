# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints the largest difference between gpuprocess and other software, in codes, for each job.

Fails if one is larger than docs/accuracy.md explains.
"""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from gallery import make_picture
from PIL import Image

work = tempfile.TemporaryDirectory()
folder = Path(work.name)

# Formats in one row differ only in layout, apart from alpha.
SIBLINGS = [
    (8, "NV12 A420 NV21 I420 YV12"),  # videoconvert 1.22 makes YV12 to A420 half transparent
    (8, "YUY2 UYVY YVYU NV16 NV61 Y42B"),
    (8, "Y444 NV24 AYUV VUYA"),
    (8, "RGB BGR RGBx BGRx xRGB xBGR RGBA BGRA ARGB ABGR RGBP BGRP GBR GBRA"),
    (10, "P010_10LE I420_10LE"),
    (10, "v210 Y210 I422_10LE"),
    (10, "Y410 Y444_10LE"),
    (10, "RGB10A2_LE BGR10A2_LE GBR_10LE"),
    (12, "P012_LE I420_12LE"),
    (16, "GRAY16_LE GRAY16_BE"),
    (16, "RGBA64_LE ARGB64"),
]

# These have no sibling, so the depth changes too.
COUSINS = [
    (8, "P016_LE NV12"),
    (8, "I422_12LE Y42B"),
    (8, "Y444_12LE Y444_16LE Y444"),
    (8, "GBR_12LE RGBA64_LE RGBA"),
    (8, "GRAY8 GRAY16_LE"),
    (5, "RGB16 RGB"),
]


def caps(name, size, more=""):
    return f"video/x-raw,format={name},width={size[0]},height={size[1]}{more}"


def launch(data, in_caps, elements, out_caps):
    (folder / "in").write_bytes(data)
    line = (
        f"filesrc location={folder}/in blocksize={len(data)} ! {in_caps},framerate=1/1 ! "
        f"{elements} ! {out_caps} ! filesink location={folder}/out"
    )
    subprocess.run(["gst-launch-1.0", "-q", *shlex.split(line)], check=True)
    return (folder / "out").read_bytes()


def ours(data, in_caps, out_caps, properties=""):
    return launch(data, in_caps, f"gpuupload ! gpuprocess {properties} ! gpudownload", out_caps)


def videoconvert(data, in_caps, out_caps, properties="chroma-mode=none"):
    return launch(data, in_caps, f"videoconvert dither=none {properties}", out_caps)


def ffmpeg(data, size, in_format, filters, out_format):
    line = (
        f"ffmpeg -v error -filter_threads 1 -f rawvideo -pix_fmt {in_format} "
        f"-s {size[0]}x{size[1]} -i - "
        f"-vf {filters},format={out_format} -f rawvideo -"
    )
    return subprocess.run(line.split(), input=data, stdout=subprocess.PIPE, check=True).stdout


def distance(a, b, dtype=np.uint8):
    a, b = (np.frombuffer(x, dtype) if isinstance(x, bytes) else x.ravel() for x in (a, b))
    return np.abs(a.astype(float) - b).max()


def layout_distance(rgb, size, depth, names):
    """Converts each format to the next. videoconvert then reads both results."""
    is_rgb = "B" in names[0] and names[0] != "Y42B"
    plain = caps("ARGB64" if is_rgb else "AYUV64", size)
    largest = 0
    for first, second in zip(names, names[1:] + names[:1], strict=True):
        source, target = caps(first, size), caps(second, size)
        data = videoconvert(rgb.tobytes(), caps("RGB", size), source)
        a, b = (
            np.frombuffer(videoconvert(convert(data, source, target), target, plain), "<u2")
            for convert in (ours, videoconvert)
        )
        largest = max(largest, distance(a >> 16 - depth, b >> 16 - depth))
    return largest


def layouts(rgb, size):
    for job, rows, limit in [("same depth", SIBLINGS, 0), ("other depth", COUSINS, 1)]:
        largest = max(layout_distance(rgb, size, depth, row.split()) for depth, row in rows)
        yield "videoconvert", f"layouts, {job}", largest, limit


def scalers(rgb, size):
    grey = rgb[..., 1].astype("<u2") * 257
    image = Image.fromarray(grey.astype(np.float32))
    for method in ["nearest", "bilinear", "bicubic", "lanczos", "area"]:
        largest = 0
        for out in [(64, 64), (192, 128)] + [(1024, 1024)] * (method != "area"):
            if method == "area":
                expected = cv2.resize(np.asarray(image), out, interpolation=cv2.INTER_AREA)
            else:
                expected = np.asarray(image.resize(out, Image.Resampling[method.upper()]))
            actual = ours(
                grey.tobytes(),
                caps("GRAY16_LE", size),
                caps("GRAY16_LE", out),
                f"scale-method={method} add-borders=false",
            )
            if method == "nearest":
                # On a tie it takes the later pixel, and we the earlier.
                turned = image.rotate(180).resize(out, Image.Resampling.NEAREST).rotate(180)
                expected = np.asarray(turned)
            largest = max(largest, distance(actual, expected.clip(0, 65535), "<u2"))
        yield "OpenCV" if method == "area" else "Pillow", f"{method}, 16 bits", largest, 0.6


def listed(numbers):
    return "<" + ",".join(str(float(n)) for n in numbers) + ">"


def warps(rgb, size):
    w, h = size
    camera = np.array([[0.8 * w, 0, 0.49 * w], [0, 0.81 * w, 0.52 * h], [0, 0, 1]])
    lens = np.array([0.21, -0.05, 0.004, -0.003, 0.01])
    tilt = np.array([[1.1, 0.15, -20.3], [-0.05, 0.95, 14.2], [2e-4, -1e-4, 1]])
    y, x = np.mgrid[:h, :w]
    ripple = np.dstack([x + 7 * np.sin(y / 19), y + 5 * np.cos(x / 23)]).astype(np.float32)
    np.save(folder / "map.npy", np.asfortranarray(ripple))
    maps = cv2.initUndistortRectifyMap(camera, lens, None, camera, size, cv2.CV_32FC1)
    intrinsics = camera[[0, 1, 0, 1], [0, 1, 2, 2]]
    undistort = "undistort=" + listed([*intrinsics, *lens])
    prism = np.append(lens, [0.3, -0.1, 0.05, 0.01, -0.02, 0.015, 0.03])
    prism_maps = cv2.initUndistortRectifyMap(camera, prism, None, camera, size, cv2.CV_32FC1)
    fisheye = np.array([0.1, -0.2, 0.15, -0.05])
    fisheye_maps = cv2.fisheye.initUndistortRectifyMap(
        camera, fisheye, np.eye(3), camera, size, cv2.CV_32FC1
    )

    for job, properties, expected, limit in [
        ("undistort", undistort, cv2.undistort(rgb, camera, lens), 8),
        ("undistort, by float maps", undistort, cv2.remap(rgb, *maps, cv2.INTER_LINEAR), 1),
        (
            "undistort, 12 coefficients",
            "undistort=" + listed([*intrinsics, *prism]),
            cv2.remap(rgb, *prism_maps, cv2.INTER_LINEAR),
            1,
        ),
        (
            "fisheye",
            "undistort-fisheye=" + listed([*intrinsics, *fisheye]),
            cv2.remap(rgb, *fisheye_maps, cv2.INTER_LINEAR),
            1,
        ),
        (
            "warpPerspective",
            "perspective=" + listed(tilt.ravel()),
            cv2.warpPerspective(rgb, tilt, size),
            1,
        ),
        (
            "remap",
            f"remap-location={folder}/map.npy",
            cv2.remap(rgb, ripple[..., 0].copy(), ripple[..., 1].copy(), cv2.INTER_LINEAR),
            1,
        ),
        (
            "GaussianBlur",
            "blur=2",
            cv2.GaussianBlur(rgb.astype(float), (13, 13), 2, borderType=cv2.BORDER_REPLICATE),
            0.6,
        ),
    ]:
        actual = ours(rgb.tobytes(), caps("RGB", size), caps("RGB", size), properties)
        yield "OpenCV", job, distance(actual, expected), limit


# Each encoding's name for GStreamer, and its format and options for zscale.
SRGB = ("GBR,colorimetry=sRGB", "gbrp", "r=full:m=gbr")
P3 = ("GBR,colorimetry=1:1:4:11", "gbrp", "r=full:m=gbr:t=bt470m:p=smpte432")
BT601 = ("I420,colorimetry=2:4:7:1,chroma-site=jpeg", "yuv420p", "r=limited:m=170m:c=center")
BT709 = ("I420,colorimetry=2:3:7:1,chroma-site=mpeg2", "yuv420p", "r=limited:m=709:c=left")
JPEG = ("Y444,colorimetry=1:4:7:1", "yuv444p", "r=full:m=170m")
BT2020 = ("Y444_10LE,colorimetry=2:6:7:1", "yuv444p10le", "r=limited:m=2020_ncl")
PQ = ("Y444_10LE,colorimetry=bt2100-pq", "yuv444p10le", "r=limited:m=2020_ncl:t=smpte2084:p=2020")


def zimg(data, size, source, target):
    given, wanted = (
        options + ":t=iec61966-2-1:p=bt709" * (":t=" not in options)
        for options in (source[2], target[2])
    )
    filters = f"zscale={given.replace('=', 'in=')}:{wanted}:f=bilinear:d=none:npl=203:agamma=0"
    return ffmpeg(data, size, source[1], filters, target[1])


def without_edges(i420, size):
    luma, chroma = np.split(np.frombuffer(i420, np.uint8), [size[0] * size[1]])
    return np.append(luma, chroma.reshape(2, size[1] // 2, -1)[:, 1:-1, 1:-1])


def colours(rgb, size):
    planes = rgb.transpose(2, 0, 1)[[1, 2, 0]].tobytes()
    convert = "gamma-mode=remap primaries-mode=fast tone-mapping=none"
    for job, source, target in [
        ("BT.601 4:2:0 to RGB", BT601, SRGB),
        ("BT.709 4:2:0 to RGB", BT709, SRGB),
        ("RGB to BT.709 4:2:0", SRGB, BT709),
        ("full-range BT.601 to 10-bit BT.2020", JPEG, BT2020),
        ("sRGB to P3 with gamma 2.2", SRGB, P3),
        ("sRGB to PQ", SRGB, PQ),
        ("PQ to sRGB, clipped", PQ, SRGB),
    ]:
        data = planes if source is SRGB else zimg(planes, size, SRGB, source)
        actual = ours(data, caps(source[0], size), caps(target[0], size), convert)
        dtype = "<u2" if "10" in target[1] else np.uint8
        expected = zimg(data, size, source, target)
        if target is BT709:
            yield "zimg", f"{job}, chroma at the edges", distance(actual, expected), 8
            actual, expected = (without_edges(x, size) for x in (actual, expected))
        yield "zimg", job, distance(actual, expected, dtype), 1


def grading(rgb, size):
    b, g, r = np.mgrid[:17, :17, :17].reshape(3, -1) / 16
    table = np.stack([r**0.7 * (1 - b / 5), (g + r * b) / 2, b**1.6], axis=1)
    np.savetxt(folder / "look.cube", table, "%.6f", header="LUT_3D_SIZE 17", comments="")
    same = caps("RGB", size)
    actual = ours(rgb.tobytes(), same, same, f"lut-location={folder}/look.cube")
    expected = ffmpeg(rgb.tobytes(), size, "rgb24", f"lut3d={folder}/look.cube", "rgb24")
    yield "FFmpeg", "lut3d", distance(actual, expected), 1

    controls = "brightness=0.1 contrast=1.2 saturation=1.4 hue=0.15"
    yuv = caps("I420", size)
    data = videoconvert(rgb.tobytes(), same, yuv)
    balance = f"rawvideoparse width={size[0]} height={size[1]} ! videobalance {controls}"
    expected = launch(data, "video/x-unaligned-raw", balance, yuv)
    yield "videobalance", "I420", distance(ours(data, yuv, yuv, controls), expected), 1


def main():
    results = {}
    for image in [Image.open(path) for path in sys.argv[1:]] or [make_picture()]:
        # With this width no format pads its rows but v210.
        size = (image.width // 24 * 24, image.height // 2 * 2)
        rgb = np.asarray(image.convert("RGB").crop((0, 0, *size)))
        for compare in [layouts, scalers, warps, colours, grading]:
            for peer, job, largest, limit in compare(rgb, size):
                results[peer, job, limit] = max(results.get((peer, job, limit), 0), largest)

    print(f"# Pillow {Image.__version__}, OpenCV {cv2.__version__}")
    for (peer, job, limit), largest in results.items():
        print(peer, job, f"{largest:.3g}", *["TOO LARGE"] * int(largest > limit), sep="\t")
    sys.exit(any(largest > limit for (_, _, limit), largest in results.items()))


if __name__ == "__main__":
    main()

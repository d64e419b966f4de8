# SPDX-License-Identifier: LGPL-2.1-or-later
"""gputensor, against a reference in double precision and against torchvision."""

import gstgpu
import numpy as np
import pytest
from support import noise, run_on, source, to_host, video

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
NORMALISE = 'mean="<0.485,0.456,0.406>" std="<0.229,0.224,0.225>"'
ROUNDING = 1e-5


def weights(n_in, n_out, ratio=None, origin=0.5):
    """An antialiased bilinear filter. Input i lies at i + origin, and output o covers `ratio`."""
    ratio = ratio or n_in / n_out
    distance = (np.arange(n_out)[:, None] + 0.5) * ratio - (np.arange(n_in) + origin)
    w = np.maximum(0, 1 - abs(distance) / max(ratio, 1))
    return w / w.sum(1, keepdims=True)


def resize(rgb, width, height):
    across, down = weights(rgb.shape[1], width), weights(rgb.shape[0], height)
    return np.einsum("yj,jic,xi->yxc", down, rgb / 255, across, optimize=True)


@pytest.fixture
def tensor_of(tmp_path):
    def run(rgb, properties):
        caps = video("RGB", rgb.shape[1], rgb.shape[0])
        return run_on(tmp_path / "in", rgb, caps, f"gputensor {properties}")

    return run


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize("channels", ["rgb", "bgr", "gray"])
@pytest.mark.parametrize("size", [(33, 21), (100, 60), (131, 77)])
def test_every_kind_of_tensor(tensor_of, dtype, layout, channels, size):
    rgb = noise(60, 100, 3)
    properties = f"width={size[0]} height={size[1]} {dtype=!s} {layout=!s} {channels=!s} "
    got = to_host(tensor_of(rgb, properties + (NORMALISE if dtype != "uint8" else "")))

    wanted = resize(rgb, *size)
    if channels == "gray":
        wanted = (wanted @ [0.299, 0.587, 0.114])[..., None]
    n = wanted.shape[2]
    wanted = wanted * 255 if dtype == "uint8" else (wanted - MEAN[:n]) / STD[:n]
    wanted = wanted[..., ::-1] if channels == "bgr" else wanted
    wanted = (wanted.transpose(2, 0, 1) if layout == "nchw" else wanted)[None]

    assert (got.shape, got.dtype, got.flags.c_contiguous) == (wanted.shape, dtype, True)
    half_step = 0.5 if dtype == "uint8" else np.spacing(abs(got)).astype(float) / 2
    assert (abs(got - wanted) <= half_step + ROUNDING * (20 if dtype == "uint8" else 1)).all()


def test_half_floats_round_as_numpy_does(tensor_of):
    rgb = noise(32, 32, 3)
    for std in (1e-5, 1, 3e4, 1e7):
        with np.errstate(over="ignore"):
            wanted = to_host(tensor_of(rgb, f'mean="<0.5>" std="<{std}>"')).astype(np.float16)
        got = to_host(tensor_of(rgb, f'mean="<0.5>" std="<{std}>" dtype=float16'))
        assert np.array_equal(got, wanted)


@pytest.mark.parametrize("format", ["NV12", "I420"])
@pytest.mark.parametrize("size", [(64, 64), (200, 37), (700, 400)])
def test_yuv(tmp_path, format, size):
    y, u, v = noise(360, 640), noise(180, 320), noise(180, 320)[::-1]
    chroma = np.stack([u, v], 2 if format == "NV12" else 0)
    caps = video(format, 640, 360) + ",colorimetry=bt709,chroma-site=mpeg2"
    line = f"gputensor width={size[0]} height={size[1]} {NORMALISE}"
    got = to_host(run_on(tmp_path / "in", np.concatenate([y, chroma], None), caps, line))

    luma = (weights(360, size[1]) @ y @ weights(640, size[0]).T - 16) / 219
    down, across = weights(180, size[1]), weights(320, size[0], origin=0.25)
    cb, cr = ((down @ plane @ across.T - 128) / 224 for plane in (u, v))
    red, blue = luma + 1.5748 * cr, luma + 1.8556 * cb
    rgb = np.stack([red, (luma - 0.2126 * red - 0.0722 * blue) / 0.7152, blue], 2).clip(0, 1)
    assert abs(got[0].transpose(1, 2, 0) - (rgb - MEAN) / STD).max() < ROUNDING


def test_letterbox(tensor_of):
    rgb = noise(45, 80, 3)
    frame = tensor_of(
        rgb, f"width=32 height=32 fit=letterbox pad-value=114 layout=nhwc {NORMALISE}"
    )

    wanted = np.full((32, 32, 3), 114 / 255)
    wanted[7:25] = resize(rgb, 32, 18)
    assert abs(to_host(frame)[0] - (wanted - MEAN) / STD).max() < ROUNDING
    assert frame.mapping == gstgpu.Mapping(80, 45, 2.5, 2.5, 0, -17.5)
    assert frame.mapping.to_frame(32, 25) == (80, 45)


@pytest.mark.parametrize(
    "height, width, resized, corner",
    [(45, 80, (56, 32), (12, 0)), (81, 40, (32, 64), (0, 16)), (32, 35, (35, 32), (2, 0))],
)
def test_crop(tensor_of, height, width, resized, corner):
    rgb = noise(height, width, 3)
    frame = tensor_of(rgb, "width=32 height=32 fit=crop layout=nhwc")

    wanted = resize(rgb, *resized)[corner[1] :, corner[0] :][:32, :32]
    assert abs(to_host(frame)[0] - wanted).max() < ROUNDING
    assert frame.mapping.to_frame(-corner[0], -corner[1]) == pytest.approx((0, 0))


@pytest.mark.parametrize("method", ["bilinear", "bicubic"])
@pytest.mark.parametrize("size", [(1080, 1920), (451, 300), (100, 173)])
def test_torchvision_agrees(tensor_of, method, size):
    torch = pytest.importorskip("torch")
    transforms = pytest.importorskip("torchvision.transforms")
    rgb = noise(*size, 3)
    picture = torch.from_numpy(rgb).permute(2, 0, 1)[None].double() / 255
    mode = transforms.InterpolationMode(method)

    for fit, side in ("stretch", (224, 224)), ("crop", 224):
        steps = [transforms.Resize(side, mode), transforms.CenterCrop(224)]
        wanted = transforms.Compose([*steps, transforms.Normalize(MEAN, STD)])(picture)
        got = tensor_of(rgb, f"width=224 height=224 scale-method={method} {fit=!s} {NORMALISE}")
        assert abs(to_host(got) - wanted.numpy()).max() < ROUNDING


@pytest.mark.parametrize(
    "properties, shape",
    [("", (1, 3, 48, 64)), ("width=32", (1, 3, 24, 32)), ("height=6 channels=gray", (1, 1, 6, 8))],
)
def test_a_missing_side_follows_the_input(properties, shape):
    [frame] = gstgpu.frames(f"{source('NV12', 64, 48)} ! gputensor {properties}")
    assert frame.shape == shape


@pytest.mark.parametrize(
    "properties, message",
    [
        ('std="<1,0,1>"', "std of 0"),
        ('mean="<1,2>"', "mean.*3 numbers"),
        ('mean="<a,b,c>"', "mean.*not a finite number"),
    ],
)
def test_bad_values(properties, message):
    with pytest.raises(gstgpu.Error, match=message):
        list(gstgpu.frames(f"{source('NV12', 64, 48)} ! gputensor {properties}"))


def test_bytes_are_not_normalised_silently():
    with pytest.warns(RuntimeWarning, match="not applied"):
        list(gstgpu.frames(f"{source('NV12', 64, 48)} ! gputensor dtype=uint8 {NORMALISE}"))

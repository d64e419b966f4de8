# SPDX-License-Identifier: LGPL-2.1-or-later
"""Frames, or regions of one, as the rows of a tensor."""

import ctypes
import functools
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy

from ._array import Array, BorrowedFrame
from ._boxes import Region, add_regions, read_regions
from ._driver import START, Converter, IdleCache
from ._frame import Frame, Mapping
from ._library import BatchMeta, BatchRow, CropMeta, ParamSpec, Reference, Value, load

MOST_ROWS = 1024
UPRIGHT = b"rotate-0"

# These properties of gpubatch are not gputensor's, and the package sets them itself.
_OWN_PROPERTIES = ("batch-size", "timeout", "rows", "labels")
_CROP_LABEL = "gstgpu-crop"

# Each name as GStreamer spells it, with its value as text.
Properties = tuple[tuple[str, str], ...]


class Item(NamedTuple):
    """A frame on its way into a batch."""

    sample: Reference
    orientation: bytes  # its image-orientation tag
    source: Any
    time: float | None
    arrived: float


class _Turner(Converter):
    def __init__(self, direction: int, device: str) -> None:
        super().__init__(f"gpuprocess name={START} video-direction={direction} ! queue", device)
        self._start()

    def turn(self, sample: Reference) -> Reference:
        self._push_sample(sample)
        return Reference(self._gst.gst_sample_new(*self._take_output(), None, None))


_turners: IdleCache[_Turner] = IdleCache(4)


class Row:
    """Where one row of a `Batch` comes from."""

    def __init__(self, item: Item, row: BatchRow, device: str) -> None:
        self.source = item.source  # as it was given
        self.time = item.time  # in seconds from the start of its stream
        self.arrived = item.arrived  # as time.time() gives it
        self.mapping = Mapping(row.width, row.height, *row.scales, *row.offsets)
        self._sample = item.sample
        self._turn = row.direction, device

    @functools.cached_property
    def frame(self) -> Frame:
        """The whole picture, upright."""
        sample = self._sample
        if self._turn[0]:
            with _turners.borrow(self._turn, lambda: _Turner(*self._turn)) as turner:
                sample = turner.turn(sample)
        frame = Frame._from_address(sample.address)
        frame.time = self.time
        return frame


class Batch(Array):
    """A tensor with a row for each picture. It speaks DLPack and `__cuda_array_interface__`, and
    stays valid for as long as it is held."""

    def __init__(self, borrowed: BorrowedFrame, items: Sequence[Item], rows: Any) -> None:
        super().__init__(borrowed, [0], len(items))
        self._items, self._rows = items, rows

    def __len__(self) -> int:
        return len(self._items)

    @functools.cached_property
    def rows(self) -> tuple[Row, ...]:
        return tuple(Row(item, self._rows[i], self.device) for i, item in enumerate(self._items))


def read_properties(given: dict[str, Any]) -> Properties:
    def spell(name: str, value: Any) -> str:
        if name in ("mean", "std") and not isinstance(value, str):
            numbers = numpy.array(value.tolist() if hasattr(value, "tolist") else value, float)
            return f"<{','.join(map(repr, numbers.ravel().tolist()))}>"
        return str(value)

    return tuple(sorted((name.replace("_", "-"), spell(name, v)) for name, v in given.items()))


class Batcher(Converter):
    """A gpubatch. The first frame gives the tensor any side that `properties` leave open."""

    def __init__(self, properties: Properties, device: str, takes_regions: bool = False) -> None:
        rows = f"rows=regions labels={_CROP_LABEL}" if takes_regions else ""
        super().__init__(f"gpubatch name={START} {rows}", device)
        self._element = self._find(START)
        self._orientation = UPRIGHT
        for name, text in properties:
            self._set(name, text)
        self._start()
        self._watch(self._use())

    def _set(self, name: str, text: str) -> None:
        gst, value = self._gst, ctypes.byref(Value())
        klass = ctypes.c_void_p.from_address(self._element.address).value or 0
        address = gst.g_object_class_find_property(klass, name.encode())
        spec = ParamSpec.from_address(address) if address and name not in _OWN_PROPERTIES else None
        if not spec or spec.owner_type != ctypes.c_size_t.from_address(klass).value:
            raise TypeError(f"gputensor has no property {name.replace('-', '_')}.")

        gst.g_value_init(value, spec.value_type)
        try:
            is_read = gst.gst_value_deserialize(value, text.encode())
            if not is_read or gst.g_param_value_validate(address, value):
                raise ValueError(f"{name.replace('-', '_')} cannot be {text}.")
            gst.g_object_set_property(self._element, name.encode(), value)
        finally:
            gst.g_value_unset(value)

    def get_input_caps(self) -> Reference:
        return Reference(self._gst.gst_pad_get_pad_template_caps(self._pad))

    def make(self, inputs: Sequence[Item], rows: Sequence[Item] | None = None) -> Batch:
        """There is a row for each input, unless `rows` lists them. It may then be empty."""
        gst, rows = self._gst, inputs if rows is None else rows
        gst.gst_util_set_object_arg(self._element, b"batch-size", b"%d" % max(len(rows), 1))
        for item in inputs:
            if item.orientation != self._orientation:
                self._orientation = item.orientation
                tags = b"taglist,image-orientation=" + item.orientation
                self._send(gst.gst_event_new_tag(gst.gst_tag_list_new_from_string(tags)))
            self._push_sample(item.sample)

        buffer, caps = self._take_output()
        meta = BatchMeta.from_address(gst.gst_gpu_buffer_get_batch_meta(buffer))
        described = (BatchRow * meta.n_rows).from_address(meta.rows)
        copies = type(described).from_buffer_copy(described)
        # The meta would keep the frames for as long as the tensor lives.
        gst.gst_buffer_remove_meta(buffer, ctypes.addressof(meta))
        return Batch(BorrowedFrame(buffer.address, caps.address), rows, copies)


batchers: IdleCache[Batcher] = IdleCache(8)


def crops(frame: Frame, boxes: Any, *, width: int, height: int, **properties: Any) -> Batch:
    """Cuts a row out of the frame for each box, which is left, top, right and bottom in its pixels.
    It takes any property of gputensor, with _ for -."""
    if not isinstance(frame, Frame) or not frame.format:
        raise TypeError("crops needs a Frame of video, such as a row's frame.")
    if min(width, height) < 1:
        raise ValueError(f"A crop cannot be {width} by {height} pixels.")
    regions = read_regions(boxes, _CROP_LABEL)
    if len(regions) > MOST_ROWS:
        raise ValueError(
            f"There are {len(regions)} boxes, but a batch has at most {MOST_ROWS} rows."
        )

    gst, whole = load(), frame._borrowed
    marked = Reference(gst.gst_mini_object_copy(whole.planes.buffer))
    gst.gst_buffer_add_parent_buffer_meta(marked, whole.planes.buffer)
    # Boxes count from the corner of the picture, and metas from that of the buffer.
    if crop := gst.gst_buffer_get_meta(marked, gst.gst_video_crop_meta_api_get_type()):
        corner = CropMeta.from_address(crop)
        for region in regions:
            region.rectangle[0] += corner.x
            region.rectangle[1] += corner.y
    add_regions(marked.address, regions or [Region([0, 0, 0, 0], _CROP_LABEL.encode())])

    def describe(buffer: int | Reference) -> Item:
        sample = Reference(gst.gst_sample_new(buffer, whole.caps, None, None))
        return Item(sample, UPRIGHT, frame, frame.time, time.time())

    key = read_properties({"width": width, "height": height, **properties}), frame.device, True
    with batchers.borrow(key, lambda: Batcher(*key)) as batcher:
        return batcher.make([describe(marked)], [describe(whole.planes.buffer)] * len(regions))

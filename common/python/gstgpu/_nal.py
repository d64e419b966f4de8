# SPDX-License-Identifier: LGPL-2.1-or-later
"""What the units of H.264 and H.265 say, and GStreamer's parsers do not pass on."""

import contextlib
import ctypes
import re
from collections.abc import Iterator
from typing import NamedTuple

from ._library import Reference, load

# The headers before the first slice are shorter than this.
_HEAD_SIZE = 1 << 13
_EXTENDED_ASPECT = 255
_PROFILES_WITH_CHROMA_FORMAT = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)


class Signal(NamedTuple):
    """From a sequence parameter set. The defaults are the standards'."""

    is_full_range: bool = False
    chroma_location: int = 0


class _Bits:
    """Raises ValueError beyond the end."""

    def __init__(self, payload: bytes) -> None:
        self._text = "".join(f"{byte:08b}" for byte in payload.replace(b"\0\0\3", b"\0\0"))
        self._at = 0

    def take(self, count: int = 1) -> int:
        self._at += count
        return int(self._text[self._at - count : self._at], 2) if count else 0

    def take_golomb(self, count: int = 1) -> int:
        """Returns the last of `count` numbers."""
        value = 0
        for _ in range(count):
            value = self.take(2 * (self._text.index("1", self._at) - self._at) + 1) - 1
        return value


def _read_signal(bits: _Bits) -> Signal:
    """Both standards start their video usability information like this."""
    is_full_range = False
    if not bits.take():
        return Signal()
    if bits.take() and bits.take(8) == _EXTENDED_ASPECT:
        bits.take(32)
    bits.take(bits.take())  # overscan
    if bits.take():
        is_full_range = bool(bits.take(4) & 1)
        bits.take(24 * bits.take())  # which the parsers do pass on
    return Signal(is_full_range, bits.take_golomb(bits.take()))


def _skip_h264_scaling_list(bits: _Bits, size: int) -> None:
    scale = 8
    for _ in range(size):
        code = bits.take_golomb()
        scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
        if scale == 0:
            return


def _read_h264_sequence(bits: _Bits) -> Signal:
    """The syntax is in section 7.3.2.1.1 of H.264."""
    profile = bits.take(24) >> 16
    bits.take_golomb()
    if profile in _PROFILES_WITH_CHROMA_FORMAT:
        is_444 = bits.take_golomb() == 3
        bits.take(is_444)
        bits.take_golomb(2)  # depths
        for index in range((12 if is_444 else 8) * (bits.take(2) & 1)):
            if bits.take():
                _skip_h264_scaling_list(bits, 16 if index < 6 else 64)
    order_type = bits.take_golomb(2)
    if order_type == 0:
        bits.take_golomb()
    elif order_type == 1:
        bits.take()
        bits.take_golomb(bits.take_golomb(3))
    bits.take_golomb()
    bits.take()
    bits.take_golomb(2)  # size
    bits.take(1 if bits.take() else 2)
    bits.take_golomb(4 * bits.take())  # crop
    return _read_signal(bits)


def _skip_h265_scaling_lists(bits: _Bits) -> None:
    for n_lists, n_numbers in (6, 16), (6, 64), (6, 65), (2, 65):
        for _ in range(n_lists):
            bits.take_golomb(n_numbers if bits.take() else 1)


def _skip_h265_reference_sets(bits: _Bits) -> None:
    n_pictures = 0
    for index in range(bits.take_golomb()):
        if index > 0 and bits.take():  # It is predicted from the last.
            bits.take()
            bits.take_golomb()
            n_pictures = sum(bits.take() or bits.take() for _ in range(n_pictures + 1))
            continue
        n_pictures = bits.take_golomb() + bits.take_golomb()
        for _ in range(n_pictures):
            bits.take_golomb()
            bits.take()


def _read_h265_sequence(bits: _Bits) -> Signal:
    """The syntax is in section 7.3.2.2.1 of H.265."""
    n_layers = (bits.take(8) >> 1 & 7) + 1
    bits.take(96)  # profile and level
    if n_layers > 1:
        flags = [bits.take(2) for _ in range(8)][: n_layers - 1]
        bits.take(sum(88 * (flag >> 1) + 8 * (flag & 1) for flag in flags))
    bits.take(bits.take_golomb(2) == 3)
    bits.take_golomb(2)  # size
    bits.take_golomb(4 * bits.take())  # crop
    order_length = bits.take_golomb(3) + 4
    bits.take_golomb(3 * (n_layers if bits.take() else 1) + 6)  # buffering and block sizes
    if bits.take() and bits.take():
        _skip_h265_scaling_lists(bits)
    if bits.take(3) & 1:  # PCM
        bits.take(8)
        bits.take_golomb(2)
        bits.take()
    _skip_h265_reference_sets(bits)
    bits.take(bits.take_golomb(bits.take()) * (order_length + 1))  # long-term pictures
    bits.take(2)
    return _read_signal(bits)


class Syntax:
    """Reads the packets that have these caps. Of other codecs it knows nothing."""

    def __init__(self, caps: bytes) -> None:
        self._is_h264 = caps.startswith(b"video/x-h264")
        self._is_h265 = caps.startswith(b"video/x-h265")

        # Without the record of ISO/IEC 14496-15, start codes part the units.
        match = re.search(rb"codec_data=\(buffer\)((?:[0-9a-f]{2})*)", caps)
        has_record = match and re.search(rb"stream-format=\(string\)(?!byte-stream)", caps)
        record = bytes.fromhex(match[1].decode()) if match and has_record else b""
        record = record[4 if self._is_h264 else 21 :]
        self._length_size = (record[0] & 3) + 1 if record else 0
        self._parameter_sets = record[1 if self._is_h264 else 2 :]

    def _split(self, data: bytes) -> Iterator[bytes]:
        if not (start := self._length_size):
            yield from data.split(b"\0\0\1")[1:]
        while size := int.from_bytes(data[:start], "big"):
            yield data[start : start + size]
            data = data[start + size :]

    def _list_units(self, sample: Reference | None) -> list[bytes]:
        if not sample or not (self._is_h264 or self._is_h265):
            return []
        gst, head = load(), ctypes.create_string_buffer(_HEAD_SIZE)
        size = gst.gst_buffer_extract(gst.gst_sample_get_buffer(sample), 0, head, len(head))
        return [unit for unit in self._split(head.raw[:size]) if len(unit) > 3]

    def _list_units_in_caps(self) -> Iterator[bytes]:
        """They come in lists, each after its count. In H.265 a type precedes that."""
        data, start = self._parameter_sets, 1 if self._is_h264 else 3
        while len(data) > start:
            count, data = data[start - 1] & 31, data[start:]
            for _ in range(count):
                end = 2 + int.from_bytes(data[:2], "big")
                yield data[2:end]
                data = data[end:]

    def can_start_at(self, keyframe: Reference) -> bool:
        """The parsers flag every intra picture as a keyframe, although later pictures may refer to
        earlier ones."""
        units = self._list_units(keyframe)
        if self._is_h265:
            return any(16 <= unit[0] >> 1 <= 21 for unit in units)
        # An IDR picture, or a recovery point whose count of frames is 0.
        return not self._is_h264 or any(
            u[0] & 31 == 5 or (u[0] & 31 == 6 and u[1] == 6 and u[3] >> 7) for u in units
        )

    def is_disposable(self, packet: Reference) -> bool:
        """Whether the other packets decode the same without it. Only H.264 says so in the packet
        itself. Parameter sets count as references there."""
        units = self._list_units(packet) if self._is_h264 else []
        has_slice = any(unit[0] & 31 == 1 for unit in units)
        return has_slice and not any(unit[0] >> 5 for unit in units)

    def read_signal(self, keyframe: Reference | None = None) -> Signal | None:
        """Looks in the `keyframe`, and then in the caps."""
        for unit in (*self._list_units(keyframe), *self._list_units_in_caps()):
            with contextlib.suppress(ValueError, IndexError):
                if self._is_h264 and unit[0] & 31 == 7:
                    return _read_h264_sequence(_Bits(unit[1:]))
                if self._is_h265 and unit[0] >> 1 == 33:
                    return _read_h265_sequence(_Bits(unit[2:]))
        return None

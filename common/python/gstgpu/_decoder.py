# SPDX-License-Identifier: LGPL-2.1-or-later
"""GStreamer's video decoders: which to use, what they leave out, and one that takes packets."""

import ctypes
import functools
from collections.abc import Collection, Iterable

from ._batch import UPRIGHT
from ._colours import with_colours_of
from ._driver import START, Driver
from ._library import Link, Reference, TimestampMeta, get_pad, load
from ._pipeline import DROP, END, PASS

_VIDEO_DECODERS = 1 | 1 << 49 | 1 << 51  # of GstElementFactoryListType, with those for images
_RANK_MARGINAL = 64
_SINK = 2
_TAG_EVENT = 80 << 8 | 30
_STREAM_SCOPE = 0
_PARSERS = {
    f"video/x-{codec}".encode(): f"{codec}parse" for codec in ("h264", "h265", "vp9", "av1")
}


def is_nvdec(name: str) -> bool:
    return name.startswith("nv")


def _find_parser(media_type: bytes) -> str | None:
    name = _PARSERS.get(media_type)
    is_installed = name and Reference(load().gst_element_factory_find(name.encode()), True).address
    return name if is_installed else None


@functools.cache
def _list_factories() -> list[int]:
    """The best come first."""
    gst = load()
    link = gst.gst_element_factory_list_get_elements(_VIDEO_DECODERS, _RANK_MARGINAL)
    link = gst.g_list_sort(link, gst.gst_plugin_feature_rank_compare_func)
    return Link.walk(link)


@functools.cache
def get_decodable_caps() -> Reference:
    """Every kind of video that can be played, with no fields."""
    gst, names = load(), {b"video/x-raw"}
    for factory in _list_factories():
        for template in Link.walk(gst.gst_element_factory_get_static_pad_templates(factory)):
            caps = Reference(gst.gst_static_pad_template_get_caps(template))
            structures = (
                gst.gst_caps_get_structure(caps, i) for i in range(gst.gst_caps_get_size(caps))
            )
            names.update(map(gst.gst_structure_get_name, structures))
    pictures = (name for name in sorted(names) if name.startswith((b"video/", b"image/")))
    return Reference(gst.gst_caps_from_string(b";".join(pictures)))


@functools.lru_cache
def choose_decoders(caps_text: bytes, device: str) -> list[str]:
    """Returns launch lines that end with a decoder: NVDEC if it takes the caps, then software. They
    go by rank, as in decodebin, since the decoders of JPEG and MPEG-4 differ in their pixels."""
    gst = load()
    caps, loose = (Reference(gst.gst_caps_from_string(caps_text)) for _ in range(2))
    structure = gst.gst_caps_get_structure(loose, 0)
    kind = gst.gst_structure_get_name(structure)
    if kind == b"video/x-raw":
        return ["identity"]

    # A parser can change these.
    if parser := _find_parser(kind):
        for field in (b"stream-format", b"alignment"):
            gst.gst_structure_remove_field(structure, field)

    hardware, software = [], []
    for factory in _list_factories():
        if not gst.gst_element_factory_can_sink_any_caps(factory, loose):
            continue
        name = gst.take_string(gst.gst_object_get_name(factory)).decode()
        is_direct = gst.gst_element_factory_can_sink_any_caps(factory, caps)
        line = name if is_direct else f"{parser} ! {name}"
        if b"Hardware" not in gst.gst_element_factory_get_metadata(factory, b"klass"):
            software.append(line)
        elif is_nvdec(name) and device.startswith("cuda") and not software:
            # The decoders of the first GPU have no number in their names.
            if ("device" not in name and device == "cuda:0") or f"device{device[5:]}dec" in name:
                hardware.append(line)
    return hardware[:1] + software[:1]


def find_orientation(element: int | Reference) -> bytes:
    """The image-orientation tag that has come to an element. The stream's overrides the global."""
    gst, found = load(), UPRIGHT
    pad = get_pad(element)
    for index in range(2):
        event = Reference(gst.gst_pad_get_sticky_event(pad, _TAG_EVENT, index))
        tags, value = ctypes.c_void_p(), ctypes.c_void_p()
        if not event.address:
            break
        gst.gst_event_parse_tag(event, ctypes.byref(tags))
        if gst.gst_tag_list_get_string(tags, b"image-orientation", ctypes.byref(value)):
            found = gst.take_string(value)
            if gst.gst_tag_list_get_scope(tags) == _STREAM_SCOPE:
                break
    return found


class Decoder(Driver):
    """Decodes stretches of packets, of one file after another. Each packet carries its number to
    its frame in a meta, because decoders change timestamps that they find wrong."""

    def __init__(self, line: str, device: str) -> None:
        sink = f"appsink name={END} sync=false async=false enable-last-sample=false"
        queue = f"queue name={START} max-size-time=0"
        super().__init__(f"{queue} ! {line} ! gpuupload name=up ! {sink}", device)
        gst = self._gst
        self.name = line.split()[-1]
        label = self._label = Reference(gst.gst_caps_from_string(b"timestamp/x-gstgpu-packet"))
        wanted: set[int] = set()
        shown: list[int] = []
        self._wanted, self._shown = wanted, shown
        self._coded_caps: dict[int, Reference] = {}

        def choose(buffer: int) -> int:
            meta = gst.gst_buffer_get_reference_timestamp_meta(buffer, label)
            shown.append(TimestampMeta.from_address(meta).timestamp if meta else -1)
            return PASS if shown[-1] in wanted else DROP

        self._add_probe("up", choose)
        self._start()

    def begin(
        self, packets: Iterable[tuple[int, Reference, Reference]], wanted: Collection[int]
    ) -> None:
        """Takes the number, the sample and the caps of each packet, from a keyframe on."""
        gst = self._gst
        self._shown.clear()
        self._wanted.clear()
        self._wanted.update(wanted)

        for number, sample, caps in packets:
            buffer = gst.gst_mini_object_copy(gst.gst_sample_get_buffer(sample))
            gst.gst_buffer_add_reference_timestamp_meta(buffer, self._label, number, 0)
            self._push(buffer, caps)
            if number in self._wanted:
                self._coded_caps[number] = caps
        self._send(gst.gst_event_new_eos())

    def finish(self) -> tuple[list[int], dict[int, Reference]]:
        """Returns the numbers in the order in which they are shown, and the wanted frames."""
        gst, frames = self._gst, {}
        coded_caps, self._coded_caps = self._coded_caps, {}
        samples = list(self._pull_all())
        self._send(gst.gst_event_new_flush_start())
        self._send(gst.gst_event_new_flush_stop(True))
        self._caps = None

        numbers = (number for number in self._shown if number in self._wanted)
        # The software decoders of H.264 and H.265 leave out a chroma site that they were told.
        lacks_colours = is_nvdec(self.name) or "h26" in self.name
        for number, sample in zip(numbers, samples, strict=False):
            frames[number] = (
                with_colours_of(sample, coded_caps[number]) if lacks_colours else sample
            )
        return self._shown.copy(), frames

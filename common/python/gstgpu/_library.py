# SPDX-License-Identifier: LGPL-2.1-or-later
"""The C functions and structures that the package uses. A call releases the GIL."""

import ctypes
import os
import sys
import threading
import weakref
from collections.abc import Callable
from ctypes import c_char_p, c_double, c_int, c_size_t, c_ssize_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any

ALL_STREAMS = -1
FORMAT_TIME = 3
READ_ONLY = 2  # of GstMemoryFlags
SECOND = 10**9
TIME_NONE = 2**64 - 1
GPU_FEATURE = b"memory:GPUMemory"


class Error(RuntimeError):
    """A pipeline failed, or a frame cannot be used."""


class GError(ctypes.Structure):
    _fields_ = [("domain", c_uint), ("code", c_int), ("message", c_char_p)]


class MiniObject(ctypes.Structure):
    _fields_ = [
        ("type", c_size_t),
        ("counts", c_int * 2),
        ("flags", c_uint),
        ("functions", c_void_p * 3),
        ("n_private", c_uint),
        ("private", c_void_p),
    ]


class Buffer(ctypes.Structure):
    _fields_ = [
        ("parent", MiniObject),
        ("pool", c_void_p),
        ("pts", c_uint64),
        ("dts", c_uint64),
        ("duration", c_uint64),
    ]


class Event(ctypes.Structure):
    _fields_ = [("parent", MiniObject), ("type", c_uint)]


class Message(ctypes.Structure):
    _fields_ = [("parent", MiniObject), ("type", c_uint), ("time", c_uint64), ("src", c_void_p)]


class Segment(ctypes.Structure):
    _fields_ = [
        ("flags", c_uint),
        ("rates", c_double * 2),
        ("format", c_int),
        *((name, c_uint64) for name in ("base", "offset", "start", "stop", "time")),
    ]


class FormatInfo(ctypes.Structure):
    _fields_ = [
        ("format", c_int),
        ("name", c_char_p),
        ("description", c_char_p),
        ("flags", c_uint),
        ("bits", c_uint),
        ("n_components", c_uint),
        ("shift", c_uint * 4),
        ("depth", c_uint * 4),
        ("pixel_stride", c_int * 4),
        ("n_planes", c_uint),
        ("plane", c_uint * 4),
        ("poffset", c_uint * 4),
        ("w_sub", c_uint * 4),
        ("h_sub", c_uint * 4),
    ]


class Planes(ctypes.Structure):
    _fields_ = [
        ("buffer", c_void_p),
        ("context", c_void_p),
        ("width", c_uint),
        ("height", c_uint),
        ("n_planes", c_uint),
        ("address", c_size_t * 4),
        ("stride", c_ssize_t * 4),
        ("row_size", c_size_t * 4),
        ("rows", c_uint * 4),
        ("access", c_uint),
        ("reserved", c_void_p * 4),
    ]


class TensorMeta(ctypes.Structure):
    _fields_ = [
        ("flags", c_uint),
        ("info", c_void_p),
        ("width", c_uint),
        ("height", c_uint),
        ("scale_x", c_double),
        ("scale_y", c_double),
        ("offset_x", c_double),
        ("offset_y", c_double),
    ]


class BatchRow(ctypes.Structure):
    _fields_ = [
        ("pad", c_void_p),
        ("frame", c_void_p),
        ("times", c_uint64 * 2),
        ("direction", c_int),
        ("region", c_int * 4),
        ("label", c_void_p),
        ("width", c_uint),
        ("height", c_uint),
        ("scales", c_double * 2),
        ("offsets", c_double * 2),
        ("reserved", c_void_p * 4),
    ]


class BatchMeta(ctypes.Structure):
    _fields_ = [("meta", c_void_p * 2), ("n_rows", c_uint), ("rows", c_void_p)]


class CropMeta(ctypes.Structure):
    _fields_ = [("meta", c_void_p * 2), ("x", c_uint), ("y", c_uint)]


class TimestampMeta(ctypes.Structure):
    _fields_ = [("meta", c_void_p * 2), ("reference", c_void_p), ("timestamp", c_uint64)]


class ProbeInfo(ctypes.Structure):
    _fields_ = [("type", c_uint), ("id", c_size_t), ("data", c_void_p)]


class Value(ctypes.Structure):
    _fields_ = [("type", c_size_t), ("data", c_uint64 * 2)]


class ParamSpec(ctypes.Structure):
    _fields_ = [
        ("instance", c_void_p),
        ("name", c_char_p),
        ("flags", c_uint),
        ("value_type", c_size_t),
        ("owner_type", c_size_t),
    ]


class Link(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("next", c_void_p)]

    @classmethod
    def walk(cls, address: int | None) -> list[int]:
        """The items of a GList."""
        items = []
        while address:
            link = cls.from_address(address)
            items.append(link.data)
            address = link.next
        return items


# Each function's result and arguments, a letter for each.
_TYPES: dict[str, Any] = {
    "p": c_void_p,
    "s": c_char_p,
    "i": c_int,
    "z": c_size_t,
    "t": c_uint64,
    "-": None,
}
_GSTREAMER = {
    "g_error_free": "-p",
    "g_free": "-p",
    "g_list_sort": "ppp",
    "g_object_class_find_property": "pps",
    "g_object_get": "-pspp",
    "g_object_set": "-pssp",
    "g_object_set_property": "-psp",
    "g_param_value_validate": "ipp",
    "g_signal_connect_data": "zpspppi",
    "g_value_get_object": "pp",
    "g_value_init": "ppz",
    "g_value_unset": "-p",
    "gst_app_sink_is_eos": "ip",
    "gst_app_sink_set_caps": "-pp",
    "gst_app_sink_try_pull_sample": "ppt",
    "gst_app_src_end_of_stream": "ip",
    "gst_app_src_get_current_level_buffers": "tp",
    "gst_app_src_push_buffer": "ipp",
    "gst_app_src_set_caps": "-pp",
    "gst_base_sink_set_drop_out_of_segment": "-pi",
    "gst_bin_get_by_name": "pps",
    "gst_bin_iterate_recurse": "pp",
    "gst_buffer_add_parent_buffer_meta": "ppp",
    "gst_buffer_add_reference_timestamp_meta": "ppptt",
    "gst_buffer_append": "ppp",
    "gst_buffer_copy_deep": "pp",
    "gst_buffer_extract": "zpzpz",
    "gst_buffer_get_meta": "ppz",
    "gst_buffer_get_reference_timestamp_meta": "ppp",
    "gst_buffer_get_size": "zp",
    "gst_buffer_new": "p",
    "gst_buffer_new_memdup": "ppz",
    "gst_buffer_new_wrapped_full": "pipzzzpp",
    "gst_buffer_remove_meta": "ipp",
    "gst_bus_set_flushing": "-pi",
    "gst_bus_timed_pop_filtered": "ppti",
    "gst_caps_features_from_string": "ps",
    "gst_caps_from_string": "ps",
    "gst_caps_get_size": "ip",
    "gst_caps_get_structure": "ppi",
    "gst_caps_is_fixed": "ip",
    "gst_caps_is_strictly_equal": "ipp",
    "gst_caps_set_features": "-pip",
    "gst_caps_to_string": "pp",
    "gst_element_factory_can_sink_any_caps": "ipp",
    "gst_element_factory_find": "ps",
    "gst_element_factory_get_metadata": "sps",
    "gst_element_factory_get_static_pad_templates": "pp",
    "gst_element_factory_list_get_elements": "pti",
    "gst_element_get_bus": "pp",
    "gst_element_get_factory": "pp",
    "gst_element_get_metadata": "sps",
    "gst_element_get_static_pad": "pps",
    "gst_element_request_pad_simple": "pps",
    "gst_element_seek_simple": "ipiit",
    "gst_element_set_state": "ipi",
    "gst_event_new_caps": "pp",
    "gst_event_new_eos": "p",
    "gst_event_new_flush_start": "p",
    "gst_event_new_flush_stop": "pi",
    "gst_event_new_segment": "pp",
    "gst_event_new_stream_start": "ps",
    "gst_event_new_tag": "pp",
    "gst_event_parse_tag": "-pp",
    "gst_flow_get_name": "si",
    "gst_init_check": "ippp",
    "gst_iterator_free": "-p",
    "gst_iterator_next": "ipp",
    "gst_message_parse_error": "-ppp",
    "gst_message_parse_warning": "-ppp",
    "gst_mini_object_copy": "pp",
    "gst_mini_object_ref": "pp",
    "gst_mini_object_unref": "-p",
    "gst_object_get_name": "pp",
    "gst_object_ref_sink": "pp",
    "gst_object_unref": "-p",
    "gst_pad_add_probe": "zpippp",
    "gst_pad_chain": "ipp",
    "gst_pad_get_current_caps": "pp",
    "gst_pad_get_pad_template_caps": "pp",
    "gst_pad_get_sticky_event": "ppii",
    "gst_pad_remove_probe": "-pz",
    "gst_pad_send_event": "ipp",
    "gst_parse_launch_full": "pspip",
    "gst_plugin_feature_rank_compare_func": "ipp",
    "gst_plugin_get_filename": "sp",
    "gst_plugin_load_by_name": "ps",
    "gst_plugin_load_file": "psp",
    "gst_sample_get_buffer": "pp",
    "gst_sample_get_caps": "pp",
    "gst_sample_get_segment": "pp",
    "gst_sample_new": "ppppp",
    "gst_segment_clip": "ipittpp",
    "gst_segment_free": "-p",
    "gst_segment_init": "-pi",
    "gst_segment_new": "p",
    "gst_segment_to_running_time_full": "ipitp",
    "gst_segment_to_stream_time_full": "ipitp",
    "gst_static_pad_template_get_caps": "pp",
    "gst_structure_free": "-p",
    "gst_structure_get_fraction": "ipspp",
    "gst_structure_get_int": "ipsp",
    "gst_structure_get_name": "sp",
    "gst_structure_get_string": "sps",
    "gst_structure_get_uint64": "ipsp",
    "gst_structure_get_value": "pps",
    "gst_structure_n_fields": "ip",
    "gst_structure_new_from_string": "ps",
    "gst_structure_nth_field_name": "spi",
    "gst_structure_remove_field": "-ps",
    "gst_structure_set_value": "-psp",
    "gst_tag_list_get_scope": "ip",
    "gst_tag_list_get_string": "ipsp",
    "gst_tag_list_new_from_string": "ps",
    "gst_uri_protocol_is_supported": "iis",
    "gst_util_set_object_arg": "-pss",
    "gst_value_deserialize": "ips",
}
_TAGS = {"gst_tag_list_from_exif_buffer_with_tiff_header": "pp"}
_PLUGIN = {
    "gst_buffer_add_video_meta_full": "ppiiiiipp",
    "gst_buffer_add_video_region_of_interest_meta": "ppsiiii",
    "gst_gpu_buffer_get_batch_meta": "pp",
    "gst_gpu_buffer_get_tensor_meta": "pp",
    "gst_gpu_buffer_new_wrapped": "ppipzpppp",
    "gst_gpu_context_attach": "-pp",
    "gst_gpu_context_get_device_name": "sp",
    "gst_gpu_context_new": "psp",
    "gst_gpu_context_trim": "-p",
    "gst_gpu_planes_borrow": "ipppipp",
    "gst_gpu_planes_give_back": "ippp",
    "gst_video_colorimetry_from_string": "ips",
    "gst_video_crop_meta_api_get_type": "z",
    "gst_video_format_from_string": "is",
    "gst_video_format_get_info": "pi",
    "gst_video_region_of_interest_meta_add_param": "-pp",
}


class Library:
    """Has each of those functions as an attribute."""

    def __init__(self) -> None:
        self.contexts: dict[str, int] = {}  # by the name of the device
        self._bind("libgstapp-1.0.so.0", _GSTREAMER)
        self._bind("libgsttag-1.0.so.0", _TAGS)
        self.call(self.gst_init_check, None, None)

        # A process can have only one copy of the plugin, so GStreamer's own comes first.
        bundled = Path(__file__).parent / "lib" / "gstreamer-1.0" / "libgstgpu.so"
        plugin = self.gst_plugin_load_by_name(b"gpu")
        if not plugin and not bundled.exists():
            raise Error("GStreamer has no gpu plugin. Install it, or name it in GST_PLUGIN_PATH.")
        plugin = plugin or self.call(self.gst_plugin_load_file, os.fsencode(bundled))
        self._bind(os.fsdecode(self.gst_plugin_get_filename(plugin)), _PLUGIN)
        self.gst_object_unref(plugin)

    def _bind(self, path: str, functions: dict[str, str]) -> None:
        try:
            library = ctypes.CDLL(path)
            for name, letters in functions.items():
                function = library[name]
                function.restype, *function.argtypes = (_TYPES[letter] for letter in letters)
                setattr(self, name, function)
        except (OSError, AttributeError) as cause:
            raise Error(f"{path} is missing or too old: {cause}") from None

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)

    def take_string(self, address: int | c_void_p) -> bytes:
        text = ctypes.string_at(address)
        self.g_free(address)
        return text

    def take_message(self, error: c_void_p) -> str:
        message: bytes = GError.from_address(error.value or 0).message
        self.g_error_free(error)
        return message.decode(errors="replace")

    def call(self, function: Any, *arguments: object) -> int:
        """Calls a function whose last argument is a GError **, and raises that."""
        error = c_void_p()
        result: int = function(*arguments, ctypes.byref(error))
        if error:
            raise Error(self.take_message(error))
        return result

    def open_device(self, device: str | None) -> tuple[str, int]:
        """Returns the device's name and context. It stays open, as opening it takes long."""
        if device and device in self.contexts:
            return device, self.contexts[device]
        context = self.call(self.gst_gpu_context_new, device.encode() if device else None)
        name: str = self.gst_gpu_context_get_device_name(context).decode()
        if self.contexts.setdefault(name, context) is not context:
            self.gst_object_unref(context)
        return name, context


_library: Library | None = None
_loading = threading.Lock()
_is_forked = False


def _note_fork() -> None:
    global _is_forked
    _is_forked = _library is not None or _loading.locked()


os.register_at_fork(after_in_child=_note_fork)


def is_forked() -> bool:
    """Whether GStreamer was started by a parent of this process, whose threads are not here."""
    return _is_forked


def load() -> Library:
    """Starts GStreamer on first use, so that importing the package is safe before a fork."""
    global _library
    if _is_forked:
        raise Error(
            "This process was forked after its parent had used gstgpu, and neither GStreamer nor "
            'CUDA survives that. Start it with multiprocessing\'s "spawn" method; a DataLoader '
            'takes multiprocessing_context="spawn".'
        )
    if _library is None:
        with _loading:
            _library = _library or Library()
    return _library


class Reference:
    """Takes over a reference to a mini object, or else to a GstObject, which may be NULL. The
    library's functions take this in place of the address."""

    __slots__ = ("_as_parameter_", "_unref", "address")

    def __init__(self, address: int | None, is_object: bool = False) -> None:
        assert _library
        self.address = address or 0
        self._as_parameter_ = c_void_p(address)
        self._unref = _library.gst_object_unref if is_object else _library.gst_mini_object_unref

    # The default is still there while the interpreter shuts down.
    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.address and not is_finalizing() and not is_forked():
            self._unref(self.address)


def get_pad(element: int | Reference, name: bytes = b"sink") -> Reference:
    return Reference(load().gst_element_get_static_pad(element, name), True)


def _call_unless_forked(function: Callable[..., None], *arguments: object) -> None:
    if not is_forked():
        function(*arguments)


def finalize(
    owner: object, function: Callable[..., None], *arguments: object
) -> "weakref.finalize[..., object]":
    """As `weakref.finalize`, but a forked child leaves its parent's things alone."""
    return weakref.finalize(owner, _call_unless_forked, function, *arguments)

# SPDX-License-Identifier: LGPL-2.1-or-later
"""What readers and writers share: a running pipeline and its bus."""

import ctypes
import warnings
import weakref
from ctypes import byref, c_void_p

from ._library import Error, Library, Message, load

# In nanoseconds. No call waits longer, so that Python sees Ctrl-C.
PATIENCE = 50_000_000

END = "gstgpu-end"
_NULL, _PAUSED, _PLAYING = 1, 3, 4
_NO_PREROLL = 3
_EOS, _ERROR, _WARNING = 1, 2, 4
_FATAL_ERRORS = 1


def _stop(gst: Library, pipeline: int, bus: int, end: int) -> None:
    gst.gst_element_set_state(pipeline, _NULL)
    gst.gst_bus_set_flushing(bus, True)
    for thing in (end, bus, pipeline):
        gst.gst_object_unref(thing)


class Pipeline:
    """Runs a launch line, in which the application's element is called END."""

    def __init__(self, line: str) -> None:
        gst = self._gst = load()
        parsed = gst.call(gst.gst_parse_launch_full, line.encode(), None, _FATAL_ERRORS)
        self._pipeline = gst.gst_object_ref_sink(parsed)
        self._bus = gst.gst_element_get_bus(parsed)
        self._end = gst.gst_bin_get_by_name(parsed, END.encode())
        self._stop = weakref.finalize(self, _stop, gst, parsed, self._bus, self._end)
        self._has_ended = False

    def _set_state(self, state: int) -> int:
        result: int = self._gst.gst_element_set_state(self._pipeline, state)
        if not result:
            self._watch()
            self._stop()
            raise Error("The pipeline does not start.")
        return result

    def _pause_and_check_live(self) -> bool:
        return self._set_state(_PAUSED) == _NO_PREROLL

    def _start(self) -> None:
        self._set_state(_PLAYING)

    def _check_running(self) -> None:
        if not self._stop.alive:
            raise Error("The pipeline has stopped.")

    def _take_text(self, message: int, is_error: bool) -> str:
        gst = self._gst
        error, debug = c_void_p(), c_void_p()
        parse = gst.gst_message_parse_error if is_error else gst.gst_message_parse_warning

        parse(message, byref(error), byref(debug))
        name = gst.gst_object_get_name(Message.from_address(message).src)
        text = f"{ctypes.string_at(name).decode()}: {gst.take_message(error)}"
        # The first line of the details says only where in the source they come from.
        if debug and (details := ctypes.string_at(debug).partition(b"\n")[2]):
            text += f" ({details.decode(errors='replace')})"
        gst.g_free(name)
        gst.g_free(debug)
        return text

    def _watch(self, timeout: int = 0) -> None:
        """Reads the bus. An error stops the pipeline, and is raised."""
        gst = self._gst
        while message := gst.gst_bus_timed_pop_filtered(
            self._bus, timeout, _EOS | _ERROR | _WARNING
        ):
            kind = Message.from_address(message).type
            text = "" if kind == _EOS else self._take_text(message, kind == _ERROR)
            gst.gst_mini_object_unref(message)
            self._has_ended |= kind == _EOS
            timeout = 0
            if kind == _ERROR:
                self._stop()
                raise Error(text)
            if kind == _WARNING:
                warnings.warn(text, RuntimeWarning, stacklevel=3)

    def stats(self, name: str) -> dict[str, int]:
        """The counters of the gst-gpu element with this `name`."""
        self._check_running()
        gst = self._gst
        element = gst.gst_bin_get_by_name(self._pipeline, name.encode())
        stats, value = c_void_p(), ctypes.c_uint64()

        if not element:
            raise KeyError(f"No element is called {name}.")
        if gst.g_object_class_find_property(c_void_p.from_address(element), b"stats"):
            gst.g_object_get(element, b"stats", byref(stats), None)
        gst.gst_object_unref(element)
        if not stats:
            raise KeyError(f"{name} has no stats.")

        fields = range(gst.gst_structure_n_fields(stats))
        counters = {
            field.decode(): value.value
            for field in (gst.gst_structure_nth_field_name(stats, i) for i in fields)
            if gst.gst_structure_get_uint64(stats, field, byref(value))
        }
        gst.gst_structure_free(stats)
        return counters

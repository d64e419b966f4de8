# SPDX-License-Identifier: LGPL-2.1-or-later
"""What readers and writers share: a running pipeline and its bus."""

import contextlib
import ctypes
import warnings
import weakref
from collections.abc import Iterator
from ctypes import byref, c_void_p

from ._library import Error, Library, Message, ProbeInfo, Reference, finalize, get_pad, load

# In nanoseconds. No call waits longer, so that Python sees Ctrl-C.
PATIENCE = 50_000_000

END = "gstgpu-end"
_NULL, _PAUSED, _PLAYING = 1, 3, 4
_NO_PREROLL = 3
EOS, ERROR, _WARNING = 1, 2, 4
_FATAL_ERRORS = 1
_BLOCK_PULLS = 1 << 1 | 1 << 13
_CONNECT_AFTER = 1

PROBE_BUFFERS, PROBE_EVENTS = 1 << 4, 1 << 6
DROP, PASS, PASS_AND_REMOVE, TAKEN = 0, 1, 2, 4  # what a probe has done with its data
Probe = ctypes.CFUNCTYPE(ctypes.c_int, c_void_p, ctypes.POINTER(ProbeInfo), c_void_p)


def _unref(gst: Library, *objects: int) -> None:
    for thing in objects:
        gst.gst_object_unref(thing)


class Objects:
    """A pipeline's objects. They are freed once it has stopped and no call refers to this any more,
    so one thread can stop it while another is using it."""

    def __init__(self, gst: Library, pipeline: int) -> None:
        self.pipeline: int = gst.gst_object_ref_sink(pipeline)
        self.bus: int = gst.gst_element_get_bus(pipeline)
        self.end: int = gst.gst_bin_get_by_name(pipeline, END.encode())
        self.probes: list[object] = []  # functions that the pipeline calls
        self.has_ended = False
        self.has_stopped = False
        finalize(self, _unref, gst, self.end, self.bus, pipeline).atexit = False


def _stop(gst: Library, objects: Objects) -> None:
    objects.has_stopped = True
    gst.gst_element_set_state(objects.pipeline, _NULL)
    gst.gst_bus_set_flushing(objects.bus, True)


def take_text(gst: Library, message: int, is_error: bool) -> str:
    error, debug = c_void_p(), c_void_p()
    parse = gst.gst_message_parse_error if is_error else gst.gst_message_parse_warning

    parse(message, byref(error), byref(debug))
    name = gst.take_string(gst.gst_object_get_name(Message.from_address(message).src))
    text = f"{name.decode()}: {gst.take_message(error)}"
    # The first line of the details says only where in the source they come from.
    if debug and (details := ctypes.string_at(debug).partition(b"\n")[2]):
        text += f" ({details.decode(errors='replace')})"
    gst.g_free(debug)
    return text


class Pipeline:
    """Runs a launch line, in which the application's element is called END. Its elements use
    the `device` unless they name another."""

    def __init__(self, line: str, device: str | None = None) -> None:
        gst = self._gst = load()
        parsed = gst.call(gst.gst_parse_launch_full, line.encode(), None, _FATAL_ERRORS)
        objects = Objects(gst, parsed)
        self._objects = weakref.ref(objects)
        self._stop = finalize(self, _stop, gst, objects)
        if device:
            gst.gst_gpu_context_attach(gst.open_device(device)[1], objects.pipeline)

    def _find(self, name: str) -> Reference:
        return Reference(self._gst.gst_bin_get_by_name(self._use().pipeline, name.encode()), True)

    def _keep_early_errors(self) -> None:
        """parsebin and decodebin drop the errors of a demuxer that they are still plugging, but its
        thread runs already. A broken file would then give neither frames nor an error. So the
        demuxer may read only once it is plugged."""
        gst, typefind = self._gst, self._find("typefind")
        pad = get_pad(typefind, b"src")
        probe = gst.gst_pad_add_probe(pad, _BLOCK_PULLS, None, None, None)
        release = ctypes.CFUNCTYPE(None)(lambda: gst.gst_pad_remove_probe(pad, probe))
        self._use().probes.append(release)
        gst.g_signal_connect_data(typefind, b"have-type", release, None, None, _CONNECT_AFTER)

    def _warn(self, text: str) -> None:
        warnings.warn(text, RuntimeWarning, stacklevel=4)

    def _set_state(self, state: int) -> int:
        objects = self._use()
        result: int = self._gst.gst_element_set_state(objects.pipeline, state)
        if not result:
            self._watch(objects)
            self._stop()
            raise Error("The pipeline does not start.")
        return result

    def _pause_and_check_live(self) -> bool:
        return self._set_state(_PAUSED) == _NO_PREROLL

    def _start(self) -> None:
        self._set_state(_PLAYING)

    def _use(self) -> Objects:
        """Fails unless the pipeline runs. The caller keeps the result for as long as it uses it."""
        load()  # which fails in a forked child
        objects = self._objects()
        if not objects or objects.has_stopped:
            raise Error("The pipeline has stopped.")
        return objects

    def _watch(self, objects: Objects, timeout: int = 0) -> None:
        """Reads the bus. An error stops the pipeline, and is raised."""
        gst = self._gst
        while message := gst.gst_bus_timed_pop_filtered(
            objects.bus, timeout, EOS | ERROR | _WARNING
        ):
            kind = Message.from_address(message).type
            text = "" if kind == EOS else take_text(gst, message, kind == ERROR)
            gst.gst_mini_object_unref(message)
            timeout = 0
            objects.has_ended |= kind == EOS
            if kind == ERROR:
                self._stop()
                raise Error(text)
            if kind == _WARNING:
                self._warn(text)

    def _pull(self, timeout: int = PATIENCE) -> Reference | None:
        """The next sample of an appsink, if one comes in time. Raises EOFError at the end."""
        gst, objects = self._gst, self._use()
        if address := gst.gst_app_sink_try_pull_sample(objects.end, timeout):
            # After a flush, GStreamer 1.22 changes its own sample even if that is still in use.
            return Reference(gst.gst_mini_object_copy(Reference(address)))
        has_ended = gst.gst_app_sink_is_eos(objects.end)
        self._watch(objects)
        if has_ended:
            raise EOFError
        return None

    def _pull_all(self) -> Iterator[Reference]:
        with contextlib.suppress(EOFError):
            while True:
                if sample := self._pull():
                    yield sample

    def stats(self, name: str) -> dict[str, int]:
        """The counters of the gst-gpu element with this `name`."""
        gst, element = self._gst, self._find(name)
        stats, value = c_void_p(), ctypes.c_uint64()

        if not element.address:
            raise KeyError(f"No element is called {name}.")
        if gst.g_object_class_find_property(c_void_p.from_address(element.address), b"stats"):
            gst.g_object_get(element, b"stats", byref(stats), None)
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

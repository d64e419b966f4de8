# SPDX-License-Identifier: LGPL-2.1-or-later
"""DLPack's capsules, both ways."""

import ctypes
from ctypes import c_int, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from types import SimpleNamespace
from typing import Any, Protocol

import numpy

from ._layout import Shape, packed_strides

CPU, CUDA, CUDA_HOST = 1, 2, 3
DEFAULT_STREAM = 1  # CUDA's legacy one
NO_STREAM = -1
_IS_COPIED = 1 << 1


class Tensor(Protocol):
    """Anything that speaks DLPack."""

    def __dlpack__(self, *arguments: Any, **options: Any) -> Any: ...

    def __dlpack_device__(self) -> tuple[int, int]: ...


class _Tensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device", c_int * 2),
        ("ndim", c_int),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", ctypes.POINTER(c_int64)),
        ("strides", ctypes.POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class _Managed(ctypes.Structure):
    _fields_ = [("tensor", _Tensor), ("manager", c_void_p), ("deleter", c_void_p)]


class _Versioned(ctypes.Structure):
    _fields_ = [
        ("version", c_uint32 * 2),
        ("manager", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    ]


def _capsule_function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, *arguments)((name, ctypes.pythonapi))


_get_name = _capsule_function("PyCapsule_GetName", ctypes.c_char_p)
_get_pointer = _capsule_function("PyCapsule_GetPointer", c_void_p, ctypes.c_char_p)
_set_name = _capsule_function("PyCapsule_SetName", c_int, ctypes.c_char_p)

# A capsule keeps only a pointer to its name.
_USED = {b"dltensor": b"used_dltensor", b"dltensor_versioned": b"used_dltensor_versioned"}


def _open(capsule: object) -> _Managed | _Versioned:
    name = _get_name(capsule)
    kind = _Managed if name == b"dltensor" else _Versioned
    return kind.from_address(_get_pointer(capsule, name))


def _ask(tensor: Tensor, max_version: tuple[int, int] | None, **options: int) -> object:
    try:
        return tensor.__dlpack__(max_version=max_version, **options)
    except TypeError:  # from before DLPack 1.0
        return tensor.__dlpack__(**options)


def export(
    interface: dict[str, Any],
    device: tuple[int, int],
    owner: object,
    max_version: tuple[int, int] | None,
    is_copy: bool,
) -> object:
    """A capsule that keeps `owner` alive.

    Its destructor and deleter must be C functions, because they run on any thread and while
    exceptions are pending. So numpy makes it, from an array that nobody reads.
    """
    source = SimpleNamespace(__array_interface__=interface, owner=owner)
    capsule = _ask(numpy.asarray(source), max_version)
    managed = _open(capsule)
    managed.tensor.device[:] = device
    if is_copy and isinstance(managed, _Versioned):
        managed.flags |= _IS_COPIED
    return capsule


def name_device(device: tuple[int, int]) -> str:
    kind, number = device
    names = {CPU: "cpu", CUDA_HOST: "cpu", CUDA: f"cuda:{number}"}
    return names.get(kind, f"a device of DLPack's type {int(kind)}")


class Import:
    """Somebody's tensor, which is ready on the default stream."""

    def __init__(self, source: Tensor) -> None:
        options = {"stream": DEFAULT_STREAM} if source.__dlpack_device__()[0] == CUDA else {}
        self._capsule = _ask(source, (1, 0), **options)
        managed = _open(self._capsule)
        tensor = managed.tensor
        kind = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}

        self.release = (ctypes.addressof(managed), managed.deleter)
        self.address: int = (tensor.data or 0) + tensor.byte_offset
        self.dtype = f"{kind.get(tensor.code, 'unknown')}{tensor.bits * tensor.lanes}"
        self.shape: Shape = tuple(tensor.shape[i] for i in range(tensor.ndim))
        self.strides = packed_strides(self.shape, tensor.bits // 8)
        if tensor.strides:
            self.strides = tuple(tensor.strides[i] * tensor.bits // 8 for i in range(tensor.ndim))

    def take_over(self) -> None:
        """From now on the caller must see to it that `release`, data and a function, is called."""
        _set_name(self._capsule, _USED[_get_name(self._capsule)])

"""The only module that uses wgpu-py's private layer: its cffi binding of wgpu-native's C interface.

wgpu aborts the process on an invalid submission, so `Device.submit` is the one way to the queue, and it
submits nothing that failed to encode.
"""

from __future__ import annotations

import ctypes
import functools
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from wgpu.backends.wgpu_native._ffi import ffi, lib, lib_path

from cubenb.errors import CompilationError, DeviceError

FEATURES = {
    "immediates": lib.WGPUNativeFeature_Immediates,
    "shader-f16": lib.WGPUFeatureName_ShaderF16,
    "shader-f64": lib.WGPUNativeFeature_ShaderF64,
    "shader-int64": lib.WGPUNativeFeature_ShaderInt64,
    "shader-float32-atomic": lib.WGPUNativeFeature_ShaderFloat32Atomic,
    "shader-int64-atomic-all-ops": lib.WGPUNativeFeature_ShaderInt64AtomicAllOps,
    "shader-int64-atomic-min-max": lib.WGPUNativeFeature_ShaderInt64AtomicMinMax,
    "subgroup": lib.WGPUNativeFeature_Subgroup,
    "subgroup-barrier": lib.WGPUNativeFeature_SubgroupBarrier,
    "timestamp-query": lib.WGPUFeatureName_TimestampQuery,
}
_BINDING_TYPES = {
    "read": lib.WGPUBufferBindingType_ReadOnlyStorage,
    "read_write": lib.WGPUBufferBindingType_Storage,
    "uniform": lib.WGPUBufferBindingType_Uniform,
    "inputs": lib.WGPUBufferBindingType_Uniform,
}
MAP_READ, MAP_WRITE = 1, 2
_COMPUTE_STAGE = 4
_NULL = ffi.NULL
_NO_QUERY = 0xFFFFFFFF

INPUT_RING_BYTES = 2**20
_INPUT_ALIGNMENT = 256

# Recording a dispatch takes less time than handing the GIL over and getting it back, and cffi always does
# that. These calls never block, so they go through ctypes, which can keep it.
_holding_gil = ctypes.PyDLL(lib_path)
_set_pipeline = _holding_gil.wgpuComputePassEncoderSetPipeline
_set_group = _holding_gil.wgpuComputePassEncoderSetBindGroup
_set_immediates = _holding_gil.wgpuComputePassEncoderSetImmediates
_dispatch = _holding_gil.wgpuComputePassEncoderDispatchWorkgroups
for _function in (_set_pipeline, _set_group, _set_immediates, _dispatch):
    _function.restype = None

_devices: weakref.WeakSet[Device] = weakref.WeakSet()
_forked = False


def _fork_error() -> DeviceError:
    return DeviceError(
        "this process was forked from one that had started the GPU driver, which doesn't survive a fork",
        'start processes with "spawn": multiprocessing.get_context("spawn")',
    )


def _after_fork() -> None:
    global _forked
    _forked = True
    for device in _devices:
        device.lose(_fork_error())
    # Drivers' exit handlers wait for threads that a child doesn't have. This one runs first, and skips them.
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):
        libc.on_exit(libc._exit, None)


@functools.cache
def watch_for_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_after_fork)


def refuse_after_fork() -> None:
    if _forked:
        raise _fork_error()


def _pointer(raw: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(int(ffi.cast("uintptr_t", raw)))


def _text(view: Any) -> str:
    return ffi.string(view.data, view.length).decode(errors="replace") if view.data else ""


class Handle:
    """Owns one reference to a native object."""

    __slots__ = ("device", "raw", "release")

    def __init__(self, device: Device, raw: Any, release: Callable[[Any], None]) -> None:
        self.device, self.raw, self.release = device, raw, release

    def __del__(self) -> None:
        if not _forked:
            self.release(self.raw)


class Buffer(Handle):
    __slots__ = ("nbytes", "size")
    size: int
    nbytes: int
    """How much of it a tensor uses."""


class Group(Handle):
    __slots__ = ("pointer",)
    pointer: ctypes.c_void_p


class Pipeline(Handle):
    __slots__ = ("immediate_size", "pointer")
    pointer: ctypes.c_void_p
    immediate_size: ctypes.c_size_t | None


class Indirect(NamedTuple):
    buffer: Buffer
    offset: int


Command = tuple[Any, Any, Any, Any]
"""`(pipeline, group, packed inputs, grid or Indirect)`, or what `copy` and `clear` give."""


def copy(source: Buffer, start: int, target: Buffer, target_start: int, nbytes: int) -> Command:
    arguments = source.raw, start, target.raw, target_start, nbytes
    return None, lib.wgpuCommandEncoderCopyBufferToBuffer, arguments, (source, target)


def clear(buffer: Buffer, start: int, nbytes: int) -> Command:
    return None, lib.wgpuCommandEncoderClearBuffer, (buffer.raw, start, nbytes), buffer


class Stopwatch:
    """Commands that read the device's clock, and leave both readings at the start of `buffer`."""

    def __init__(self, device: Device, buffer: Buffer) -> None:
        described = ffi.new("WGPUQuerySetDescriptor *", {"type": lib.WGPUQueryType_Timestamp, "count": 2})
        queries = Handle(device, lib.wgpuDeviceCreateQuerySet(device.raw, described), lib.wgpuQuerySetRelease)
        self.buffer = buffer
        self.seconds_per_tick = lib.wgpuQueueGetTimestampPeriod(device.queue) * 1e-9
        self.start: Command = None, self._stamp, (queries, 0), None
        resolve = None, lib.wgpuCommandEncoderResolveQuerySet, (queries.raw, 0, 2, buffer.raw, 0), buffer
        self.stop: tuple[Command, Command] = (None, self._stamp, (queries, 1), None), resolve

    @staticmethod
    def _stamp(encoder: Any, queries: Handle, index: int) -> None:
        writes = ffi.new("WGPUPassTimestampWrites *", (_NULL, queries.raw, _NO_QUERY, index))
        described = ffi.new("WGPUComputePassDescriptor *", {"timestampWrites": writes})
        _end_pass(lib.wgpuCommandEncoderBeginComputePass(encoder, described))


class Mapping:
    """Maps a staging buffer into the host's memory. `status` stays empty until the driver is done."""

    def __init__(self, buffer: Buffer, mode: int) -> None:
        self.buffer, self.mode = buffer, mode
        self.status: list[int] = []
        self._info = buffer.device.answering("WGPUBufferMapCallback", self.status)

    def request(self, nbytes: int) -> None:
        self.status.clear()
        lib.wgpuBufferMapAsync(self.buffer.raw, self.mode, 0, nbytes, self._info[0])

    def memory(self, nbytes: int) -> np.ndarray:
        """The mapped bytes, which are valid until `unmap`, and only while this object lives."""
        device = self.buffer.device
        if self.status != [lib.WGPUMapAsyncStatus_Success] or device.lost is not None:
            raise device.lose_over("a transfer failed")
        return np.frombuffer(
            ffi.buffer(lib.wgpuBufferGetMappedRange(self.buffer.raw, 0, nbytes), nbytes), "u1"
        )

    def unmap(self) -> None:
        lib.wgpuBufferUnmap(self.buffer.raw)


class Device:
    """A wgpu device. It is never released, since that waits for its work, which may never end."""

    def __init__(self, adapter: Any, on_loss: Callable[[DeviceError], None]) -> None:
        self.lost: DeviceError | None = None
        self._on_loss = on_loss
        self._errors: dict[int, tuple[int, str]] = {}
        self.features = FEATURES.keys() & adapter.features
        self.raw = self._request(adapter._internal)
        self.queue = lib.wgpuDeviceGetQueue(self.raw)
        self._finished = ffi.new("WGPUCommandBuffer[1]")
        self._done: list[int] = []
        self._on_done = self.answering("WGPUQueueWorkDoneCallback", self._done)
        self._asked, self._awaited = True, 0
        """Whether a callback was asked for since the last submission, and how many were in all."""
        self.input_ring = self.create_buffer(INPUT_RING_BYTES, 0x48)  # UNIFORM | COPY_DST
        _devices.add(self)

    def _request(self, adapter: Any) -> Any:
        answers = []

        def on_error(_: Any, kind: int, message: Any, *__: Any) -> None:
            self._errors.setdefault(threading.get_ident(), (kind, _text(message)))

        def on_loss(_: Any, __: int, message: Any, *___: Any) -> None:
            self.lose_over(_text(message) or "the driver gave it up")

        def on_answer(_: int, device: Any, message: Any, *__: Any) -> None:
            answers.append((device, _text(message)))

        self._callbacks = [
            ffi.callback("WGPUUncapturedErrorCallback", on_error),
            ffi.callback("WGPUDeviceLostCallback", on_loss),
            ffi.callback("WGPURequestDeviceCallback", on_answer),
        ]
        limits = ffi.new("WGPULimits *")
        lib.wgpuAdapterGetLimits(adapter, limits)
        features = ffi.new("WGPUFeatureName[]", [FEATURES[name] for name in self.features])
        spontaneous = lib.WGPUCallbackMode_AllowSpontaneous
        wanted = {
            "requiredFeatureCount": len(features),
            "requiredFeatures": features,
            "requiredLimits": limits,
            "uncapturedErrorCallbackInfo": {"callback": self._callbacks[0]},
            "deviceLostCallbackInfo": {"mode": spontaneous, "callback": self._callbacks[1]},
        }
        answer = {"mode": spontaneous, "callback": self._callbacks[2]}
        lib.wgpuAdapterRequestDevice(adapter, ffi.new("WGPUDeviceDescriptor *", wanted), answer)
        device, message = answers[0]
        if not device:
            raise DeviceError(f"the device would not open: {message}", 'try cb.client("simulator")')
        return device

    def lose(self, error: DeviceError) -> DeviceError:
        if self.lost is None:
            self.lost = error
            self._on_loss(error)
        return self.lost

    def lose_over(self, cause: str) -> DeviceError:
        """Give the device up, since work that was accepted can no longer be trusted to have run."""
        _, detail = self._errors.pop(threading.get_ident(), (0, ""))
        fix = "cb.client() gives a fresh client: make the tensors again"
        return self.lose(DeviceError(f"the device was lost: {cause}\n{detail}".strip(), fix))

    def destroy(self) -> None:
        """Lose the device on purpose, as a driver reset would."""
        lib.wgpuDeviceDestroy(self.raw)
        self.poll()

    def _check(self) -> None:
        """Raise what wgpu has reported to this thread."""
        if self.lost is not None:
            raise self.lost
        if self._errors and (error := self._errors.pop(threading.get_ident(), None)):
            if error[0] == lib.WGPUErrorType_OutOfMemory or "Not enough memory" in error[1]:
                raise DeviceError("the device is out of memory", "delete tensors that you no longer need")
            if "device is lost" in error[1]:
                raise self.lose_over("the driver failed, perhaps in compiling a shader")
            raise CompilationError(error[1])

    def create_buffer(self, size: int, usage: int) -> Buffer:
        self._check()
        described = ffi.new("WGPUBufferDescriptor *", {"size": size, "usage": usage})
        buffer = Buffer(self, lib.wgpuDeviceCreateBuffer(self.raw, described), lib.wgpuBufferRelease)
        buffer.size = buffer.nbytes = size
        self._check()
        return buffer

    def create_layout(self, slots: Sequence[tuple[int, str]]) -> Handle:
        """A layout of (binding, access) pairs. The access "inputs" is a window on the input ring."""
        entries = ffi.new("WGPUBindGroupLayoutEntry[]", len(slots))
        for entry, (number, access) in zip(entries, slots, strict=True):
            entry.binding, entry.visibility = number, _COMPUTE_STAGE
            entry.buffer.type, entry.buffer.hasDynamicOffset = _BINDING_TYPES[access], access == "inputs"
        described = ffi.new("WGPUBindGroupLayoutDescriptor *", {"entryCount": len(slots), "entries": entries})
        raw = lib.wgpuDeviceCreateBindGroupLayout(self.raw, described)
        layout = Handle(self, raw, lib.wgpuBindGroupLayoutRelease)
        self._check()
        return layout

    def create_group(self, layout: Handle, ranges: Sequence[tuple[int, Buffer, int, int]]) -> Group:
        """A bind group of (binding, buffer, start, nbytes)."""
        listed = [(_NULL, number, buffer.raw, start, nbytes) for number, buffer, start, nbytes in ranges]
        entries = ffi.new("WGPUBindGroupEntry[]", listed)
        wanted = {"layout": layout.raw, "entryCount": len(listed), "entries": entries}
        raw = lib.wgpuDeviceCreateBindGroup(self.raw, ffi.new("WGPUBindGroupDescriptor *", wanted))
        group = Group(self, raw, lib.wgpuBindGroupRelease)
        group.pointer = _pointer(raw)
        self._check()
        return group

    def create_pipeline(
        self, text: str, entry: str, layout: Handle, immediate: int, trusted: bool
    ) -> Pipeline:
        """Compile WGSL. A trusted shader gets none of wgpu's bounds and loop guards."""
        code, name = (ffi.new("char[]", part.encode()) for part in (text, entry))
        chain = {"sType": lib.WGPUSType_ShaderSourceWGSL}
        source = ffi.new("WGPUShaderSourceWGSL *", {"chain": chain, "code": (code, len(code) - 1)})
        described = ffi.new("WGPUShaderModuleDescriptor *", [ffi.cast("WGPUChainedStruct *", source)])
        if trusted:
            raw = lib.wgpuDeviceCreateShaderModuleTrusted(self.raw, described, 0)
        else:
            raw = lib.wgpuDeviceCreateShaderModule(self.raw, described)
        module = Handle(self, raw, lib.wgpuShaderModuleRelease)
        self._check()
        layouts = ffi.new("WGPUBindGroupLayout[]", [layout.raw])
        wanted = {"bindGroupLayoutCount": 1, "bindGroupLayouts": layouts, "immediateSize": immediate}
        raw = lib.wgpuDeviceCreatePipelineLayout(self.raw, ffi.new("WGPUPipelineLayoutDescriptor *", wanted))
        whole = Handle(self, raw, lib.wgpuPipelineLayoutRelease)
        self._check()
        wanted = {"layout": whole.raw, "compute": {"module": module.raw, "entryPoint": (name, len(name) - 1)}}
        raw = lib.wgpuDeviceCreateComputePipeline(
            self.raw, ffi.new("WGPUComputePipelineDescriptor *", wanted)
        )
        pipeline = Pipeline(self, raw, lib.wgpuComputePipelineRelease)
        pipeline.pointer, pipeline.immediate_size = (
            _pointer(raw),
            ctypes.c_size_t(immediate) if immediate else None,
        )
        self._check()
        return pipeline

    def write_buffer(self, buffer: Buffer, start: int, data: Any) -> None:
        """Copy contiguous bytes in, after all that is submitted and before the next submission."""
        self._check()
        memory = ffi.from_buffer(data)
        lib.wgpuQueueWriteBuffer(self.queue, buffer.raw, start, memory, len(memory))
        if self._errors and threading.get_ident() in self._errors:
            raise self.lose_over("a write failed")

    def poll(self) -> None:
        """Let wgpu answer the requests that are done."""
        if self.lost is not None:
            raise self.lost
        lib.wgpuDevicePoll(self.raw, False, _NULL)

    def is_done(self) -> bool:
        """Whether all submitted work has run. A poll's result doesn't tell, so this asks for a callback."""
        if not self._asked:
            ask, queue, info = lib.wgpuQueueOnSubmittedWorkDone, self.queue, self._on_done[0]
            self._asked, self._awaited = True, self._awaited + 1
            ask(queue, info)
        self.poll()
        if len(self._done) < self._awaited:
            return False
        self._awaited, self._done[:] = 0, ()
        return True

    def answering(self, kind: str, answers: list[int]) -> Any:
        """A request's callback, which appends its status to a list.

        One with Python code in it would swallow a KeyboardInterrupt. C lets it ignore its other arguments.
        """
        callback = ffi.callback("void(int)", answers.append)
        self._callbacks.append(callback)  # An abandoned request may be answered at any time.
        info = ffi.new(f"{kind}Info *", {"mode": lib.WGPUCallbackMode_AllowProcessEvents})
        info.callback = ffi.cast(kind, callback)
        return info

    def validate(self, command: Command) -> None:
        """Encode a command and throw it away. `CompilationError` says what wgpu has against it."""
        lib.wgpuCommandBufferRelease(self._encode([command])[0])
        self._check()

    def submit(self, commands: list[Command]) -> None:
        """Submit commands from the front of the list, as many as the input ring allows, and remove them."""
        self._check()
        finished, count, inputs = self._encode(commands)
        try:
            if self._errors and threading.get_ident() in self._errors:
                raise self.lose_over("wgpu turned down a batch of work")
            if inputs:
                self.write_buffer(self.input_ring, 0, inputs)
            self._check()
            self._finished[0], self._asked, submit = finished, False, lib.wgpuQueueSubmit
            # Python delivers no signal between these lines, so an interrupt neither drops nor repeats work.
            taken, commands[:count] = commands[:count], ()
            submit(self.queue, 1, self._finished)
            del taken
        finally:
            lib.wgpuCommandBufferRelease(finished)

    def _encode(self, commands: list[Command]) -> tuple[Any, int, bytearray]:
        """A command buffer, how many commands are in it, and what the input ring must hold for it."""
        encoder = lib.wgpuDeviceCreateCommandEncoder(self.raw, _NULL)
        inputs, count = bytearray(), 0
        raw_pass = this_pass = last_pipeline = last_group = None
        try:
            for pipeline, group, data, grid in commands:
                if pipeline is None:
                    if raw_pass is not None:
                        ended, raw_pass = raw_pass, None
                        _end_pass(ended)
                    group(encoder, *data)
                    count += 1
                    continue
                if raw_pass is None:
                    raw_pass = lib.wgpuCommandEncoderBeginComputePass(encoder, _NULL)
                    this_pass, last_pipeline, last_group = _pointer(raw_pass), None, None
                if pipeline is not last_pipeline:
                    _set_pipeline(this_pass, pipeline.pointer)
                    last_pipeline, immediate_size = pipeline, pipeline.immediate_size
                if data and immediate_size is None:
                    if len(inputs) + len(data) + _INPUT_ALIGNMENT > INPUT_RING_BYTES:
                        break
                    lib.wgpuComputePassEncoderSetBindGroup(raw_pass, 0, group.raw, 1, [len(inputs)])
                    inputs += data + bytes(-len(data) % _INPUT_ALIGNMENT)
                    last_group = None
                else:
                    if group is not last_group:
                        _set_group(this_pass, 0, group.pointer, None, None)
                        last_group = group
                    if data:
                        _set_immediates(this_pass, 0, data, immediate_size)
                if type(grid) is tuple:
                    x, y, z = grid
                    _dispatch(this_pass, x, y, z)
                else:
                    lib.wgpuComputePassEncoderDispatchWorkgroupsIndirect(
                        raw_pass, grid.buffer.raw, grid.offset
                    )
                count += 1
            if raw_pass is not None:
                ended, raw_pass = raw_pass, None
                _end_pass(ended)
            return lib.wgpuCommandEncoderFinish(encoder, _NULL), count, inputs
        finally:
            if raw_pass is not None:
                _end_pass(raw_pass)
            lib.wgpuCommandEncoderRelease(encoder)


def _end_pass(raw_pass: Any) -> None:
    lib.wgpuComputePassEncoderEnd(raw_pass)
    lib.wgpuComputePassEncoderRelease(raw_pass)

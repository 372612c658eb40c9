"""As much of OpenCL as it takes to build a kernel and time it. Needs numpy and an OpenCL loader."""

import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_ulong, c_void_p
from typing import Any

import numpy as np
from workloads import Workload

LOADER = ctypes.CDLL("libOpenCL.so.1")
GPU, PROFILING, COPY_HOST_PTR = 4, 2, 32
DEVICE_NAME, DRIVER_VERSION, BUILD_LOG, STARTED, ENDED = 0x102B, 0x102D, 0x1183, 0x1282, 0x1283


def call(name: str, *arguments: Any) -> None:
    if status := LOADER[name](*arguments):
        raise RuntimeError(f"{name} gave {status}")


def create(name: str, *arguments: Any) -> c_void_p:
    function, status = LOADER[name], c_int()
    function.restype = c_void_p
    handle = function(*arguments, byref(status))
    if status.value:
        raise RuntimeError(f"{name} gave {status.value}")
    return c_void_p(handle)


def text(name: str, *arguments: Any) -> str:
    room = ctypes.create_string_buffer(1 << 20)
    call(name, *arguments, c_size_t(len(room)), room, None)
    return room.value.decode()


class Device:
    """The first GPU."""

    def __init__(self) -> None:
        platforms, self.device = (c_void_p * 16)(), c_void_p()
        call("clGetPlatformIDs", len(platforms), platforms, None)
        for platform in filter(None, platforms):
            if LOADER.clGetDeviceIDs(c_void_p(platform), c_ulong(GPU), 1, byref(self.device), None) == 0:
                break
        else:
            raise SystemExit("no OpenCL platform has a GPU")
        self.context = create("clCreateContext", None, 1, byref(self.device), None, None)
        self.queue = create("clCreateCommandQueue", self.context, self.device, c_ulong(PROFILING))
        self.name = ", driver ".join(text("clGetDeviceInfo", self.device, key) for key in (DEVICE_NAME, DRIVER_VERSION))

    def program(self, contents: bytes, is_binary: bool) -> c_void_p:
        start, length = byref(c_char_p(contents)), byref(c_size_t(len(contents)))
        if is_binary:
            program = create("clCreateProgramWithBinary", self.context, 1, byref(self.device), length, start, None)
        else:
            program = create("clCreateProgramWithSource", self.context, 1, start, length)
        if LOADER.clBuildProgram(program, 0, None, b"", None, None):
            raise RuntimeError(text("clGetProgramBuildInfo", program, self.device, BUILD_LOG))
        return program


class Launch:
    """A workload's buffers on the device."""

    def __init__(self, device: Device, workload: Workload) -> None:
        self.device, self.workload = device, workload
        self.buffers = {
            index: create("clCreateBuffer", device.context, c_ulong(COPY_HOST_PTR), *self.span(argument.data))
            for index, argument in enumerate(workload.arguments)
            if argument.space == "global"
        }

    @staticmethod
    def span(data: Any) -> tuple[c_size_t, c_void_p]:
        return c_size_t(data.nbytes), c_void_p(data.ctypes.data)

    def seconds(self, program: c_void_p, offset: tuple[int, int, int] = (0, 0, 0)) -> float:
        kernel = create("clCreateKernel", program, self.workload.kernel.encode())
        for index, argument in enumerate(self.workload.arguments):
            size, start = self.span(argument.data)
            if index in self.buffers:
                call("clSetKernelArg", kernel, index, c_size_t(8), byref(self.buffers[index]))
            else:
                call("clSetKernelArg", kernel, index, size, start if argument.space == "value" else None)
        sizes = [(c_size_t * 3)(*it) for it in (offset, self.workload.global_size, self.workload.local_size)]
        event, times = c_void_p(), [c_ulong(), c_ulong()]
        call("clEnqueueNDRangeKernel", self.device.queue, kernel, 3, *sizes, 0, None, byref(event))
        call("clFinish", self.device.queue)
        for key, moment in zip((STARTED, ENDED), times, strict=True):
            call("clGetEventProfilingInfo", event, key, c_size_t(8), byref(moment), None)
        return (times[1].value - times[0].value) / 1e9

    def results(self) -> list[Any]:
        """Only the arguments that are dumped are read back."""
        found = [np.empty_like(argument.data) for argument in self.workload.arguments]
        for index, buffer in self.buffers.items():
            if "dump" in self.workload.arguments[index].header:
                size, start = self.span(found[index])
                call("clEnqueueReadBuffer", self.device.queue, buffer, 1, c_size_t(0), size, start, 0, None, None)
        return found

    def release(self) -> None:
        for buffer in self.buffers.values():
            call("clReleaseMemObject", buffer)

"""Calls the routines of the drop-in, or of CLBlast, by the parameter names of CLBlast's header."""

import ctypes
import functools
import os
import re
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np
from processes import shell

DROP_IN = f"{os.environ['SAMEBITS_PREFIX']}/lib/libsamebits-clblast.so"
CLBLAST = os.environ["CLBLAST_LIBRARY"]
HEADER = Path(os.environ["CLBLAST_HEADER"]).read_text()
ENUMS = {name: int(code) for name, code in re.findall(r"CLBlast(\w+) *= *(-?\d+)", HEADER)}
PARAMETERS = {
    name: re.findall(r"(\w+)\s*(\*?)\s*(\w+)(?:,|$)", parameters)
    for name, parameters in re.findall(r"PUBLIC_API CLBlast(\w+)\(([^)]*)\)", HEADER)
}
SCALAR_TYPES = {"float": c_float, "double": ctypes.c_double, "size_t": c_size_t, "cl_mem": c_void_p}

opencl = ctypes.CDLL("libOpenCL.so.1")


@functools.cache
def exported(library):
    """Maps each symbol of the library to its demangled name."""
    columns = [
        shell(f"nm -D --defined-only --no-sort {option} {library}").splitlines()
        for option in ("", "--demangle")
    ]
    return {a.split()[2]: b.split(maxsplit=2)[2] for a, b in zip(*columns, strict=True)}


def cpp_symbol(routine, type_name="float"):
    """Returns the mangled name of the C++ routine behind a C routine such as iSamax."""
    template = re.sub("^i?[SD]|WithTempBuffer", "", routine)
    start = f"clblast::StatusCode clblast::{template[0].upper()}{template[1:]}<{type_name}>("
    (symbol,) = (symbol for symbol, name in exported(CLBLAST).items() if name.startswith(start))
    return symbol


def check(code):
    assert code == 0, f"OpenCL's error {code}"


def create(function, *arguments):
    code = c_int()
    function.restype = c_void_p
    handle = c_void_p(function(*arguments, byref(code)))
    check(code.value)
    return handle


class Queue:
    """An out-of-order queue on the first device, so that only events and barriers give an order."""

    def __init__(self):
        platform, device = c_void_p(), c_void_p()
        any_type, out_of_order = c_uint64(0xFFFFFFFF), c_uint64(1)
        check(opencl.clGetPlatformIDs(1, byref(platform), None))
        check(opencl.clGetDeviceIDs(platform, any_type, 1, byref(device), None))
        self.context = create(opencl.clCreateContext, None, 1, byref(device), None, None)
        self.handle = create(opencl.clCreateCommandQueue, self.context, device, out_of_order)

    def upload(self, array):
        copy_host_pointer = c_uint64(32)
        size, data = c_size_t(array.nbytes), c_void_p(array.ctypes.data)
        return create(opencl.clCreateBuffer, self.context, copy_host_pointer, size, data)

    def transfer(self, function, buffer, array, blocks, after):
        span = (c_size_t(0), c_size_t(array.nbytes), c_void_p(array.ctypes.data))
        waits = (1, byref(after)) if after else (0, None)
        check(function(self.handle, buffer, blocks, *span, *waits, None))

    def write_after(self, event, buffer, array):
        self.transfer(opencl.clEnqueueWriteBuffer, buffer, array, False, event)

    def take(self, buffer, like, after):
        """Returns the buffer's contents after the event, and releases the buffer."""
        array = np.empty_like(like)
        self.transfer(opencl.clEnqueueReadBuffer, buffer, array, True, after)
        check(opencl.clReleaseMemObject(buffer))
        return array

    def call(self, library, routine, arguments, symbol=None):
        """Returns the status and the event."""
        event, values = c_void_p(), []
        arguments = arguments | {"queue": byref(self.handle), "event": byref(event)}
        for type_name, is_pointer, name in PARAMETERS[routine]:
            value, kind = arguments[name], SCALAR_TYPES.get(type_name, c_int)
            if is_pointer and isinstance(value, list):
                value = (kind * len(value))(*value)
            elif not is_pointer and not isinstance(value, c_void_p):
                value = kind(ENUMS[value] if isinstance(value, str) else value)
            values.append(value)
        # The last value is for the temporary buffer that Gemm takes in C++.
        return ctypes.CDLL(library)[symbol or f"CLBlast{routine}"](*values, None), event

    def run(self, case, library=DROP_IN, symbol=None, **changes):
        """Returns the status, and the memory of each operand after the call."""
        buffers = {name: self.upload(x.memory) for name, x in case.operands.items()}
        status, event = self.call(library, case.routine, case.arguments(buffers) | changes, symbol)
        return status, self.collect(case, buffers, event)

    def collect(self, case, buffers, event):
        return {
            name: self.take(buffers[name], x.memory, event) for name, x in case.operands.items()
        }

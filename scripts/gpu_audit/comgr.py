"""Binds what the audit needs of amd_comgr.h, the interface of ROCm's compiler library."""

import ctypes
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path

from .common import AuditError

Handle = ctypes.c_uint64
LANGUAGE_OPENCL_1_2 = 1


class Data(IntEnum):
    SOURCE = 1
    LOG = 5


class Action(IntEnum):
    LINK_BITCODE = 4
    GENERATE_ASSEMBLY = 7
    COMPILE_WITH_DEVICE_LIBRARIES = 15


class Comgr:
    """Handles are never released, as the process that uses them is short-lived."""

    def __init__(self, library: Path, processor: str) -> None:
        self.library = ctypes.CDLL(str(library))
        self.isa = f"amdgcn-amd-amdhsa--{processor}".encode()

    def call(self, function: str, *arguments: object) -> None:
        if status := self.library[f"amd_comgr_{function}"](*arguments):
            raise AuditError(f"amd_comgr_{function} failed with status {status}")

    def create(self, function: str, *arguments: object) -> Handle:
        handle = Handle()
        self.call(function, *arguments, ctypes.byref(handle))
        return handle

    def source_set(self, text: str) -> Handle:
        data, data_set = self.create("create_data", Data.SOURCE), self.create("create_data_set")
        encoded = text.encode()
        self.call("set_data", data, ctypes.c_size_t(len(encoded)), encoded)
        self.call("set_data_name", data, b"program.cl")
        self.call("data_set_add", data_set, data)
        return data_set

    def text_in(self, data_set: Handle, kind: Data) -> str:
        data = self.create("action_data_get_data", data_set, kind, ctypes.c_size_t(0))
        size = ctypes.c_size_t()
        self.call("get_data", data, ctypes.byref(size), None)
        text = ctypes.create_string_buffer(size.value)
        self.call("get_data", data, ctypes.byref(size), text)
        return text.raw.decode(errors="replace")

    def act(self, action: Action, inputs: Handle, options: Sequence[str] = ()) -> Handle:
        settings, outputs = self.create("create_action_info"), self.create("create_data_set")
        words = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
        self.call("action_info_set_language", settings, LANGUAGE_OPENCL_1_2)
        self.call("action_info_set_isa_name", settings, self.isa)
        self.call("action_info_set_option_list", settings, words, ctypes.c_size_t(len(words)))
        self.call("action_info_set_logging", settings, True)
        if self.library.amd_comgr_do_action(action, settings, inputs, outputs):
            raise AuditError(self.text_in(outputs, Data.LOG))
        return outputs

"""Checks that diff and sb_parameters_load accept exactly the files that safetensors accepts."""

import ctypes
import json
import os
import random
import subprocess
from pathlib import Path

import pytest
import safetensors

W = '"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}'
TYPES = """BOOL U8 I8 I16 U16 F16 BF16 I32 U32 F32 C64 F64 I64 U64 F4 F6_E2M3 F6_E3M2 F8_E5M2
    F8_E4M3 F8_E8M0 F8_E4M3FNUZ F8_E5M2FNUZ f32 F128 C128""".split()  # noqa: SIM905
VALUES = r"""null true nul NaN 0 -0 01 1. .5 1.5e3 1e 1e308 1e309 -1e999 1e-999 +1
    "" "\u0000" "\ud83d\ude42" "\ud83d" "\ude42" "\ud83d\u0041" "\u00e" "\/" "\x" "é" [] [1,] [,]
    {} {"a":"b"} {"a":"b","a":"c"} {"a":1} {"a":null} {"a":["b"]} {"a"} {1:2} {"F32":null}
    {"F32":{}} ["F32",[0],[8,8]] ["F32",[0],[8,8],1] ["F32",[0]] 18446744073709551616
""".split()  # noqa: SIM905
BAD_BYTES = [b"\0", b"\n", b"\x7f", b"\x80", b"\xc0\x80", b"\xc3", b"\xe0\x9f\xbf", b"\xed\xa0\x80"]
BAD_BYTES += [b"\xef\xbf\xbf", b"\xf4\x8f\xbf\xbf", b"\xf4\x90\x80\x80", b"\xf8\x88\x80\x80\x80"]
SHAPES = [[], [0], [2, 0], [1] * 99, [-1], [1.0], [2**64 - 1, 0], [2**64, 0], [2**63, 4, 0]]
SHAPES += [[0, 2**63, 4], [2**59], [2**62 + 1], [[1]]]


def file_of(header, size=8):
    text = header if isinstance(header, bytes) else header.encode()
    return len(text).to_bytes(8, "little") + text + bytes(size)


def with_tensor(dtype="F32", shape=(1,), offsets=(8, 12), name="x", size=None):
    entry = json.dumps({"dtype": dtype, "shape": shape, "data_offsets": offsets})
    return file_of(f'{{{W},"{name}":{entry}}}', offsets[1] if size is None else size)


def chosen_files():
    for value in VALUES + ["[" * depth + "]" * depth for depth in (125, 126)]:
        yield file_of(f"{{{W},{value}:{W[4:].replace('2', '0').replace('[0,', '[8,')}}}")
        yield file_of(f'{{{W[:-1]},"extra":{value}}}}}')
        yield file_of(f'{{{W},"x":{value}}}')
        yield file_of(f'{{"w":{value},{W}}}')
        yield file_of(f'{{"__metadata__":{value},{W}}}')
        yield file_of("{" + W.replace('"F32"', value) + "}")
    for text in BAD_BYTES:
        yield file_of(b'{%s,"%s":["U8",[0],[8,8]]}' % (W.encode(), text))
    for space in (" ", "\t\r\n", "\0", "\f", "\ufeff", "x", "{}"):
        yield from (file_of(f"{space}{{{W}}}"), file_of(f"{{{W}}}{space}"))
    for dtype in TYPES:
        yield from (with_tensor(dtype, [4], (8, 8 + size)) for size in (2, 3, 4, 8, 16, 32))
    for shape in SHAPES:
        yield from (with_tensor(shape=shape, offsets=(8, end)) for end in (8, 12))
    for offsets in ((0, 4), (4, 8), (6, 10), (12, 16), (12, 8), (8, 12, 12), (0, 0), (4, 4)):
        yield from (
            with_tensor(shape=[n], offsets=offsets, size=size) for n, size in ((1, 12), (0, 8))
        )
    yield from (with_tensor(size=size) for size in (11, 12, 13))
    yield from (with_tensor("F4", [3], (8, end)) for end in (9, 10))
    yield from (with_tensor(shape=[n], offsets=(0, 4 * n), name="\\u0077") for n in (1, 2))
    yield file_of(f'{{{W[:-1]},"shape":[2]}}}}')
    yield file_of(f'{{"__metadata__":null,"__metadata__":null,{W}}}')
    yield from (file_of(header, 0) for header in ("", "{}", "[]", "null"))
    yield from (file_of(f"{{{W}}}".ljust(length)) for length in (10**8, 10**8 + 1))


def mutated_files():
    generator = random.Random(60)
    header = f'{{"__metadata__":{{"é":"\\u00e9\\n"}},{W},"x":["U8",[1,3],[8,11]]}} '.encode()
    for _ in range(1000):
        text = bytearray(header)
        for _ in range(generator.randint(1, 2)):
            at = generator.randrange(len(text))
            new = generator.choices(b'{}[],:"\\ \t0138-.eudx\xc3\xa9', k=generator.randint(0, 1))
            text[at : at + generator.randint(0, 1)] = new
        yield file_of(bytes(text), 11)


@pytest.fixture(scope="module")
def load():
    """Returns a function that loads a file into a parameter w of shape [2], and gives the error."""
    library = ctypes.CDLL(str(Path(os.environ["SAMEBITS"]).with_name("libsamebits.so")))
    library.sb_context_error.restype = ctypes.c_char_p
    context, parameters, added = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    assert library.sb_context_open(ctypes.byref(context), None, None) == 0
    assert library.sb_parameters_create(ctypes.byref(parameters), context) == 0
    assert (
        library.sb_parameters_add(parameters, ctypes.byref(added), b"w", 1, (ctypes.c_int64 * 1)(2))
        == 0
    )

    def error_of(path):
        has_failed = library.sb_parameters_load(parameters, bytes(path), None)
        return library.sb_context_error(context).decode(errors="replace") if has_failed else ""

    yield error_of
    library.sb_parameters_destroy(parameters)
    library.sb_context_close(context)


@pytest.mark.parametrize("files", [chosen_files, mutated_files])
def test_both_agree_with_the_official_reader(files, load, tmp_path):
    path, verdicts = tmp_path / "file", []
    for contents in files():
        path.write_bytes(contents)
        try:
            tensors = dict(safetensors.deserialize(contents))
        except safetensors.SafetensorError:
            tensors = None
        verdicts.append(tensors is not None)
        done = subprocess.run([os.environ["SAMEBITS"], "diff", path, path], capture_output=True)
        expected = (2, b"") if tensors is None else (0, b"equal: %d tensors\n" % len(tensors))
        assert (done.returncode, done.stdout) == expected, contents[:300]
        # A valid file may still lack the parameter, and then the message is about that tensor.
        w, error = (tensors or {}).get("w"), load(path)
        assert (not error) == bool(w and (w["dtype"], w["shape"]) == ("F32", [2])), contents[:300]
        assert not error or error.startswith(f"in {path}") == verdicts[-1], contents[:300]
    path.unlink()
    assert 50 < sum(verdicts) < len(verdicts) - 50

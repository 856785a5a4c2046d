"""The least time that decoding a CUDA library or wheel can take on this machine.

It is what libdeflate, zstd and LZ4 need for the bytes that fatscope decodes, called on one
thread into memory that is already mapped, and divided by the cores.
"""

import ctypes
import json
import os
import re
import struct
import subprocess
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from measure import Command

SIZE, POINTER = ctypes.c_size_t, ctypes.c_void_p
UNITS = {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9}
ROUNDS = 3
# A codec, its stream, and the stream's size once decoded.
Stream = tuple[str, bytes, int]
Decoder = Callable[[bytes, ctypes.Array[ctypes.c_char], int], bool]


def decoders() -> dict[str, Decoder]:
    deflate, zstd, lz4 = map(
        ctypes.CDLL, ["libdeflate.so.0", "libzstd.so.1", "liblz4.so.1"]
    )
    deflate.libdeflate_alloc_decompressor.restype = POINTER
    zstd.ZSTD_createDCtx.restype = POINTER
    zstd.ZSTD_decompressDCtx.restype = SIZE
    inflater = POINTER(deflate.libdeflate_alloc_decompressor())
    context = POINTER(zstd.ZSTD_createDCtx())
    inflate, unzstd = deflate.libdeflate_deflate_decompress, zstd.ZSTD_decompressDCtx
    return {
        "deflate": lambda data, out, size: bool(
            inflate(inflater, data, SIZE(len(data)), out, SIZE(size), None) == 0
        ),
        "zstd": lambda data, out, size: bool(
            unzstd(context, out, SIZE(size), data, SIZE(len(data))) == size
        ),
        "lz4": lambda data, out, size: bool(
            lz4.LZ4_decompress_safe(data, out, len(data), size) == size
        ),
    }


def decode(streams: list[Stream]) -> float:
    """The seconds of the fastest of a few rounds."""
    by_codec = decoders()
    out = ctypes.create_string_buffer(max((size for *_, size in streams), default=0))

    def once() -> float:
        start = time.thread_time()
        for codec, data, size in streams:
            if not by_codec[codec](data, out, size):
                raise SystemExit(f"a {codec} stream of {size} bytes did not decode")
        return time.thread_time() - start

    return min(once() for _ in range(ROUNDS))


def member_stream(wheel: Path, member: zipfile.ZipInfo) -> Stream:
    with wheel.open("rb") as stream:
        stream.seek(member.header_offset + 26)
        stream.seek(sum(struct.unpack("<HH", stream.read(4))), os.SEEK_CUR)
        return "deflate", stream.read(member.compress_size), member.file_size


def image_streams(data: bytes, binary: dict[str, Any]) -> Iterator[Stream]:
    for image in (i for unit in binary["units"] for i in unit["images"]):
        if "codec" in image and image["kind"] != "lto-ir":
            start = image["offset"]
            stream = data[start : start + image["stored_bytes"]]
            yield image["codec"], stream, image["bytes"]


def decoded_bytes(command: Command) -> float:
    done = subprocess.run([*command, "--timings"], capture_output=True, check=True)
    ((number, unit),) = re.findall(r"([\d.]+) (\w+) decompressed", done.stderr.decode())
    return float(number) * UNITS[unit]


def seconds(command: Command) -> float:
    """The floor of a fatscope command whose last word is its input."""
    fatscope, path = command[0], Path(command[-1])
    listing = subprocess.check_output([fatscope, "list", "--format", "json", path])
    members: list[Stream] = []
    images: list[Stream] = []
    for binary in json.loads(listing)["binaries"]:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as wheel:
                members.append(member_stream(path, wheel.getinfo(binary["path"][-1])))
                images.extend(image_streams(wheel.read(binary["path"][-1]), binary))
        else:
            images.extend(image_streams(path.read_bytes(), binary))
    # A command may need only some images, or only their start.
    needed = decoded_bytes(command) - sum(size for *_, size in members)
    share = min(1.0, needed / sum(size for *_, size in images))
    return (decode(members) + share * decode(images)) / len(os.sched_getaffinity(0))

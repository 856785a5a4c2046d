#!/usr/bin/env python3
"""Compress an offload bundle as an LLVM built without zstd does; no packaged LLVM is.

usage: zlib_bundle.py VERSION BUNDLE OUTPUT
"""

import hashlib
import struct
import sys
import zlib
from pathlib import Path

ZLIB = 0


def compress(version: int, bundle: bytes) -> bytes:
    stream = zlib.compress(bundle)
    sizes = {
        1: struct.pack("<I", len(bundle)),
        2: struct.pack("<II", 24 + len(stream), len(bundle)),
        3: struct.pack("<QQ", 32 + len(stream), len(bundle)),
    }[version]
    digest = hashlib.md5(bundle, usedforsecurity=False).digest()[:8]
    return b"CCOB" + struct.pack("<HH", version, ZLIB) + sizes + digest + stream


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    Path(sys.argv[3]).write_bytes(
        compress(int(sys.argv[1]), Path(sys.argv[2]).read_bytes())
    )

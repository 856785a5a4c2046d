#!/usr/bin/env python3
"""Write an AdaptiveCpp container (HCF) around real images. AdaptiveCpp itself is not packaged.

usage: hcf.py MARKER generic BITCODE KERNEL...      portable IR, whose kernels only the text names
       hcf.py MARKER explicit ARCH=IMAGE...         PTX or a HIP bundle per architecture
"""

import sys
from pathlib import Path


def node(name: str, *lines: str) -> str:
    return "\n".join(["{." + name, *lines, "}." + name])


def binary(start: int, image: bytes) -> str:
    return node("__binary", f"start={start}", f"size={len(image)}")


def main(marker: str, flow: str, arguments: list[str]) -> None:
    if flow == "generic":
        appendix = Path(arguments[0]).read_bytes()
        providers = node("image-providers", node("llvm-ir.global"))
        lines = [
            "generator=hipSYCL SSCP",
            node("images", node("llvm-ir.global", binary(0, appendix))),
            node("kernels", *(node(name, providers) for name in arguments[1:])),
        ]
    else:
        appendix, lines = b"", ["generator=syclcc"]
        for arch, path in (argument.split("=") for argument in arguments):
            image = Path(path).read_bytes()
            lines.append(node(arch, binary(len(appendix), image)).replace("\n", "\n "))
            appendix += image
    text = "\n".join(["object-id=1", *lines, f"__{marker}_hcf_binary_appendix"])
    sys.stdout.buffer.write(text.encode() + appendix)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])

#!/usr/bin/env python3
"""Write an AdaptiveCpp container (HCF) around real images. AdaptiveCpp itself is not packaged.

usage: hcf.py MARKER generic BITCODE KERNEL...      portable IR, whose kernels only the text names;
                                                    imported=NAME and exported=NAME list a function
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
        kernels = [name for name in arguments[1:] if "=" not in name]
        symbols = [name.split("=") for name in arguments[1:] if "=" in name]
        lists = (node(f"{kind}-symbols", node(name)) for kind, name in symbols)
        lines = [
            "generator=hipSYCL SSCP",
            node("images", node("llvm-ir.global", binary(0, appendix), *lists)),
            node("kernels", *(node(name, providers) for name in kernels)),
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

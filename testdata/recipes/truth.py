#!/usr/bin/env python3
"""Print what the vendors' tools see in each fixture, as `file<TAB>target<TAB>kernel` lines.

usage: truth.py FIXTURES INPUTS [PRIVATE_PATH]...

The kernel is `-` for an image without any, and `?` where no tool can name them. Where
INPUTS/FILE is a folder, the images in it answer for FILE. Fails if a fixture, or an image that
the tools extract from it, contains one of the private paths.

This is the tests' oracle, so it parses no format itself: it only picks the tool to ask.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Image = tuple[str, list[str]]
"""A target and its kernels."""

BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
BUNDLE_ALIGNMENT = 4096
BUNDLE_TYPES = {"i", "ii", "cui", "hipi", "s", "ll", "bc", "gch", "ast"}
EM_CUDA, EM_AMDGPU = 190, 224
UNKNOWN = ["?"]


def run(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, check=True)
    return done.stdout.decode(errors="replace")


def one(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    if not match:
        raise ValueError(f"no {pattern!r} in: {text[:300]}")
    return match[1]


def cuobjdump(*arguments: str | Path) -> str:
    return run(os.environ["CUOBJDUMP"], *arguments)


def cubin_kernels(symbols: str) -> list[str]:
    # cuobjdump 13.5 dropped the STT_ and STO_ prefixes.
    return re.findall(r"^(?:STT_)?FUNC .*[ _]ENTRY +(\S+)$", symbols, re.MULTILINE)


def ptx(text: str) -> Image:
    kernels = re.findall(
        r"^(?:\.visible |\.weak )?\.entry ([\w$]+)", text, re.MULTILINE
    )
    return "compute_" + one(r"^\s*\.target\s+sm_(\w+)", text), kernels


def cubin(path: Path) -> Image:
    dump = cuobjdump("-elf", path)
    # Only the assembler's recorded command line shows an `f` suffix.
    asked = re.search(r"-arch sm_(\w+)", dump)
    number = asked[1] if asked else one(r"\bsm=(\w+)", dump)
    return f"sm_{number}", cubin_kernels(cuobjdump("-symbols", path))


def fatbin(path: Path) -> Iterator[Image]:
    dump = cuobjdump("-all", "-symbols", "-ptx", path)
    _, *entries = re.split(r"^\s*Fatbin (\w+) code:$", dump, flags=re.MULTILINE)
    for kind, text in zip(entries[::2], entries[1::2], strict=True):
        number = one(r"^\s*arch = \w+_(\w+)", text)
        if kind == "elf":
            yield f"sm_{number}", cubin_kernels(text)
        elif kind == "ptx":
            yield ptx(text)
        else:
            yield f"lto_{number}", UNKNOWN


def code_object(path: Path) -> Image:
    dump = run("llvm-readobj", "--file-header", "--symbols", "--dyn-symbols", path)
    target = one(r"EF_AMDGPU_MACH_AMDGCN_(\w+)", dump).lower().replace("_", "-")
    for feature, mode in re.findall(
        r"EF_AMDGPU_FEATURE_(SRAMECC|XNACK)_(ON|OFF)_V4", dump
    ):
        target += f":{feature.lower()}{'+' if mode == 'ON' else '-'}"
    descriptors = re.findall(r"Name: (\S+)\.kd ", dump)
    version_2 = re.findall(
        r"Name: (\S+) \(\d+\)\n(?:.*\n){3} *Type: AMDGPU_HSA_KERNEL", dump
    )
    return target, descriptors + version_2


def llvm_ir(text: str) -> Iterator[Image]:
    architecture = one(r'^target triple = "(\w+)', text)
    kernels = re.findall(
        r'^define .*\b(?:amdgpu|ptx|spir)_kernel .*?@"?([^"(]+)', text, re.MULTILINE
    )
    processor = re.search(r'"target-cpu"="((?:gfx|sm_)[^"]+)"', text)
    if architecture in ("spir64", "spirv64"):
        yield "amdgcnspirv" if "spirv64-amd-amdhsa" in text else "spir64", kernels
    elif architecture in ("amdgcn", "nvptx64"):
        features = sorted(
            set(re.findall(r'[",]([+-])(sramecc|xnack)\b', text)), key=lambda f: f[1]
        )
        suffix = "".join(f":{name}{mode}" for mode, name in features)
        yield (processor[1] if processor else architecture) + suffix, kernels


def spirv(path: Path) -> Image:
    return "spir64", re.findall(
        r'OpEntryPoint Kernel \S+ "([^"]+)"', run("spirv-dis", path)
    )


@dataclass(frozen=True)
class Oracle:
    scratch: Path
    private_paths: list[str]

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def read(self, path: Path) -> bytes:
        data = path.read_bytes()
        for private in self.private_paths:
            if private.encode() in data:
                raise ValueError(f"{path.name} contains the path {private}")
        return data

    def all_in(self, folder: Path) -> Iterator[Image]:
        for path in sorted(folder.iterdir()):
            yield from self.images(path)

    def unpacked(self, *command: str | Path) -> Iterator[Image]:
        folder = self.folder()
        run(*command, cwd=folder)
        return self.all_in(folder)

    def offload_binaries(self, path: Path) -> Iterator[Image]:
        folder = self.folder()
        for kind in ("openmp", "cuda", "hip"):
            run("llvm-offload-binary", path, f"--image=kind={kind}", cwd=folder)
        if not any(folder.iterdir()):
            # LLVM 22 numbers HIP differently, and no longer finds LLVM 19's images.
            run("clang-offload-packager-19", path, "--image=kind=hip", cwd=folder)
        if not any(folder.iterdir()):
            raise ValueError(f"no image was extracted from {path.name}")
        return self.all_in(folder)

    def bundle(self, path: Path, kind: str) -> Iterator[Image]:
        source = (f"--type={kind}", f"--input={path}")
        entries = run("clang-offload-bundler", *source, "--list").split()
        # LLVM 22 lists a bundle with this old host ID, but refuses to unbundle it.
        is_old = "host-x86_64-unknown-linux" in entries
        bundler = (
            "clang-offload-bundler-15" if is_old else "clang-offload-bundler",
            *source,
        )
        for entry in entries:
            if entry.startswith("host-"):
                continue
            image = self.folder() / "image"
            run(*bundler, "--unbundle", f"--targets={entry}", f"--output={image}")
            found = [kernels for _, kernels in self.images(image)]
            yield one(r"-(gfx.+|amdgcnspirv)$", entry), found[0] if found else UNKNOWN

    def bundles_in_section(self, path: Path, section: str) -> Iterator[Image]:
        """The bundler reads one bundle at a time, so the section is cut where each one starts."""
        folder = self.folder()
        run(
            "llvm-objcopy",
            f"--dump-section={section}={folder}/section",
            path,
            folder / "copy",
        )
        data = (folder / "section").read_bytes()
        blocks = range(0, len(data), BUNDLE_ALIGNMENT)
        starts = [at for at in blocks if data.startswith((BUNDLE, b"CCOB"), at)]
        for start, end in zip(starts, [*starts[1:], len(data)], strict=True):
            (folder / "bundle").write_bytes(data[start:end])
            yield from self.bundle(folder / "bundle", "o")

    def host(self, path: Path) -> Iterator[Image]:
        sections = run("llvm-objdump", "--section-headers", path).split()
        if ".nv_fatbin" in sections or "__nv_relfatbin" in sections:
            self.check_compressed_cubins(path)
            yield from fatbin(path)
        for section in {".hip_fatbin", ".hip_fat"}.intersection(sections):
            yield from self.bundles_in_section(path, section)
        if ".llvm.offloading" in sections:
            yield from self.offload_binaries(path)
        if any(section.startswith(BUNDLE.decode()) for section in sections):
            yield from self.bundle(path, "o")

    def check_compressed_cubins(self, path: Path) -> None:
        folder = self.folder()
        run(os.environ["CUOBJDUMP"], "-all", "-xelf", "all", path, cwd=folder)
        for image in folder.iterdir():
            self.read(image)

    def images(self, path: Path) -> Iterator[Image]:
        data = self.read(path)
        is_elf = data.startswith(b"\x7fELF")
        machine = int.from_bytes(data[18:20], "little") if is_elf else None
        if machine == EM_CUDA:
            yield cubin(path)
        elif machine == EM_AMDGPU:
            yield code_object(path)
        elif is_elf or path.suffix in (".obj", ".dll", ".exe"):
            yield from self.host(path)
        elif data.startswith(b"!<arch>\n"):
            yield from self.unpacked("llvm-ar", "x", path)
        elif data.startswith(b"\x50\xed\x55\xba"):
            yield from fatbin(path)
        elif data.startswith(b"\x10\xff\x10\xad"):
            yield from self.offload_binaries(path)
        elif data.startswith(b"BC\xc0\xde"):
            yield from llvm_ir(run("llvm-dis", path, "-o", "-"))
        elif data.startswith(b"\x03\x02\x23\x07"):
            yield spirv(path)
        elif data.startswith(b"CCOB") or BUNDLE in data:
            yield from self.bundle(
                path, path.suffix[1:] if path.suffix[1:] in BUNDLE_TYPES else "o"
            )
        elif re.search(rb"^\s*\.target\s+sm_", data, re.MULTILINE):
            yield ptx(data.decode())
        elif re.search(rb"^target triple = ", data, re.MULTILINE):
            yield from llvm_ir(data.decode())
        elif b".amdgcn_target" in data:
            text = data.decode()
            yield (
                one(r"--(gfx[^\"]+)", text),
                re.findall(r"\.amdhsa_kernel (\S+)", text),
            )


def main(fixtures: Path, inputs: Path, private_paths: list[str]) -> None:
    rows: set[str] = set()
    with tempfile.TemporaryDirectory() as scratch:
        oracle = Oracle(Path(scratch), private_paths)
        for path in filter(Path.is_file, fixtures.rglob("*")):
            name = path.relative_to(fixtures)
            oracle.read(path)
            images = (
                oracle.all_in(inputs / name)
                if (inputs / name).is_dir()
                else oracle.images(path)
            )
            for target, kernels in images:
                rows.update(
                    f"{name}\t{target}\t{kernel}" for kernel in kernels or ["-"]
                )
    print(*sorted(rows), sep="\n")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:])

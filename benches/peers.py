#!/usr/bin/env python3
"""Times fatscope beside the vendors' tools, and checks that their answers agree.

usage: peers.py [WORD...]      (default: every row; otherwise the rows that hold a word)

Needs Linux, pip, apt-get, unzip, cuobjdump, cubloaty, spirv-dis, and LLVM 22's tools under
their Debian names, and the libdeflate, zstd and LZ4 libraries. $FATSCOPE_RELEASED names a build
of the last release, and adds a row against it. Downloads 1.3 GB once. Exits 1 if a row misses
both its ratio and its floor.
"""

import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import floor
import inputs
from measure import Command, peak_heap_mib, seconds

TOOLS = [
    "cuobjdump",
    "cubloaty",
    "unzip",
    "spirv-dis",
    "llvm-readobj-22",
    "llvm-objdump-22",
    "llvm-nm-22",
    "clang-offload-bundler-22",
]
NEAR_THE_FLOOR = 1.15
GPUS = {"A100": "sm_80", "H100": "sm_90", "B200": "sm_100"}


@dataclass
class Row:
    work: str
    peer_name: str
    target: float
    ours: Command
    peer: Command
    agree: Callable[[str, str], bool]
    rounds: int = 5
    # Whether decoding is most of the work.
    has_floor: bool = False


def images(listing: str) -> Iterator[tuple[dict[str, Any], list[str]]]:
    """Each registered image of a JSON listing, with its kernels' names."""
    for binary in json.loads(listing)["binaries"]:
        for image in (i for unit in binary["units"] for i in unit["images"]):
            if image["role"] != "embedded":
                yield image, [binary["kernels"][k] for k in image.get("kernels", ())]


def same_cubins(ours: str, peer: str) -> bool:
    # `-lelf` drops the f of a family target.
    cubins = (i["target"] for i, _ in images(ours) if i["kind"] == "cubin")
    theirs = re.findall(r"\.(sm_\w+)\.cubin", peer)
    return Counter(target.rstrip("f") for target in cubins) == Counter(theirs)


def cuobjdump_kernels(dump: str) -> set[tuple[str, str]]:
    target, kernels = "", set()
    for line in dump.splitlines():
        if line.startswith("arch = "):
            target = line.split()[-1]
        elif "STO_ENTRY" in line and " U " not in line:
            kernels.add((target, line.split()[-1]))
    return kernels


def same_cubin_kernels(ours: str, peer: str) -> bool:
    cubins = (pair for pair in images(ours) if pair[0]["kind"] == "cubin")
    kernels = {(image["target"], name) for image, names in cubins for name in names}
    return kernels == cuobjdump_kernels(peer)


def same_total(as_json: Command) -> Callable[[str, str], bool]:
    """A table leaves names out, so its total is held to the JSON, and that to the peer."""

    def agree(ours: str, peer: str) -> bool:
        listing = subprocess.check_output(as_json, text=True)
        (binary,) = json.loads(listing)["binaries"]
        total = f" {len(binary['kernels']):,} kernels,"
        return total in ours.splitlines()[-1] and same_cubin_kernels(listing, peer)

    return agree


def same_verdict(ours: str, peer: str) -> bool:
    """cuobjdump gives no verdict, but must show kernels for each GPU that passes."""
    targets = {target for target, _ in cuobjdump_kernels(peer)}
    return json.loads(ours)["verdict"] == "pass" and targets >= set(GPUS.values())


def same_sizes(ours: str, peer: str) -> bool:
    """The unpacked bytes of each target. cubloaty finds embedded images too."""
    sizes: Counter[str] = Counter()
    for binary in json.loads(ours)["binaries"]:
        for image in (i for unit in binary["units"] for i in unit["images"]):
            sizes[image["target"]] += image["bytes"]
    theirs = json.loads(peer)["architectures"]
    return dict(sizes) == {target: theirs[target]["size"] for target in theirs}


def same_code_objects(ours: str, peer: str) -> bool:
    theirs = re.findall(r"^hip\S*--(gfx\S+)", peer, re.MULTILINE)
    return Counter(i["target"] for i, _ in images(ours)) == Counter(theirs)


def same_names(pattern: str) -> Callable[[str, str], bool]:
    def agree(ours: str, peer: str) -> bool:
        names = {name for _, names in images(ours) for name in names}
        return bool(names) and names == set(re.findall(pattern, peer, re.MULTILINE))

    return agree


def same_lines(ours: str, peer: str) -> bool:
    return bool(ours) and sorted(ours.splitlines()) == sorted(peer.splitlines())


def shell(script: str, *arguments: Path) -> Command:
    return ["sh", "-ec", script.format(*(shlex.quote(str(a)) for a in arguments))]


def rows(fatscope: str, scratch: Path) -> Iterator[Row]:
    targets = [fatscope, "list", "--format", "json"]
    kernels = [*targets, "--kernels"]
    # cuBLAS has gaps by design. --lenient changes their level, and none of the work.
    check = [fatscope, "check", "--gpu", ",".join(GPUS), "--lenient", "--format=json"]

    cublas = inputs.largest_member("nv-cublas-cu12")
    lelf: Command = ["cuobjdump", "-lelf", cublas]
    symbols: Command = ["cuobjdump", "-symbols", cublas]
    name = "cuobjdump -symbols"
    yield Row(
        "cuBLASLt targets", "cuobjdump -lelf", 45, [*targets, cublas], lelf, same_cubins
    )
    yield Row(
        "cuBLASLt kernels",
        name,
        12,
        [*kernels, cublas],
        symbols,
        same_cubin_kernels,
        has_floor=True,
    )
    yield Row(
        "cuBLASLt kernels, as a table",
        name,
        12,
        [fatscope, "list", "--kernels", cublas],
        symbols,
        same_total([*kernels, cublas]),
        has_floor=True,
    )
    yield Row(
        "cuBLASLt verdict",
        name,
        2,
        [*check, cublas],
        symbols,
        same_verdict,
        has_floor=True,
    )

    yield Row(
        "cuBLASLt sizes",
        "cubloaty",
        2,
        [*targets, "--sizes", cublas],
        ["cubloaty", "--format", "json", cublas],
        same_sizes,
    )

    wheel = inputs.package("nv-cublas-cu12")
    script = (
        "unzip -q {} -d w; for f in w/nvidia/cublas/lib/libcublas*; "
        "do cuobjdump -symbols $f; done; rm -r w"
    )
    both = shell(script, wheel)
    yield Row(
        "cuBLAS wheel verdict",
        f"unzip, {name}",
        5,
        [*check, wheel],
        both,
        same_verdict,
        has_floor=True,
    )
    if released := os.environ.get("FATSCOPE_RELEASED"):
        vllm = inputs.package("vllm-0.11.0")
        # It has nothing for a B200 in one library.
        asked = ["check", "--gpu", "A100,L4,H100", "--format", "json"]
        yield Row(
            "vLLM wheel verdict",
            "the last release with --verify",
            1.4,
            [fatscope, *asked, "--lenient", vllm],
            [released, *asked, "--verify", vllm],
            lambda ours, peer: bool(
                json.loads(ours)["verdict"] == json.loads(peer)["verdict"]
            ),
            has_floor=True,
        )

    rocsparse = inputs.largest_member("amd-rocsparse")
    jax = inputs.largest_member("amd-jax-pjrt")
    for label, library, target in (
        ("rocSPARSE", rocsparse, 30),
        ("JAX ROCm plugin", jax, 150),
    ):
        yield Row(
            f"{label} targets",
            "llvm-readobj --offloading",
            target,
            [*targets, library],
            ["llvm-readobj-22", "--offloading", library],
            same_code_objects,
        )
    script = (
        "mkdir x; cd x; ln -s {} l; llvm-objdump-22 --offloading l >/dev/null; "
        "llvm-nm-22 -D l.*gfx*; cd ..; rm -r x"
    )
    yield Row(
        "rocSPARSE kernels",
        "llvm-objdump, llvm-nm",
        80,
        [*kernels, rocsparse],
        shell(script, rocsparse),
        same_names(r" (\S+)\.kd$"),
    )

    # No vendor tool finds these images, so the peer gets them extracted for free.
    dpnp, modules = inputs.largest_member("sycl-dpnp"), scratch / "spirv"
    extract: Command = [fatscope, "extract", dpnp, "--output", modules]
    subprocess.run(extract, check=True, capture_output=True)
    script = "find {} -type f -exec spirv-dis {{}} ';' | grep OpEntryPoint"
    yield Row(
        "dpnp kernels",
        "spirv-dis",
        500,
        [*kernels, dpnp],
        shell(script, modules),
        same_names(r'OpEntryPoint Kernel \S+ "([^"]+)"'),
    )

    listing = ["--list", "--type=o", f"--input={inputs.ROOT}/testdata/hip/rdc.o"]
    yield Row(
        "One small object",
        "clang-offload-bundler --list",
        2,
        [fatscope, *listing],
        ["clang-offload-bundler-22", *listing],
        same_lines,
        rounds=101,
    )


def run(row: Row, scratch: Path) -> bool:
    ours, peer = scratch / "ours", scratch / "peer"
    # These two runs also warm the cache.
    heaps = [peak_heap_mib(command, scratch) for command in (row.ours, row.peer)]
    times = [
        (seconds(row.ours, ours), seconds(row.peer, peer)) for _ in range(row.rounds)
    ]
    our_time, peer_time = map(statistics.median, zip(*times))
    agrees = row.agree(ours.read_text(), peer.read_text())
    ratio = peer_time / our_time
    least = floor.seconds(row.ours) if row.has_floor else None
    is_met = ratio >= row.target or bool(least and our_time <= NEAR_THE_FLOOR * least)
    verdict = "met" if is_met else "MISSED"
    over_floor = f"{our_time / least:.2f}" if least else ""
    print(
        f"| {row.work} | `{row.peer_name}` | {our_time * 1000:,.1f} | {peer_time * 1000:,.0f}",
        f"| **{ratio:,.1f}×** | {row.target}× {verdict} | {over_floor}",
        f"| {heaps[0]:.0f} | {heaps[1]:,.0f}",
        f"| {'yes' if agrees else 'NO'} |",
        flush=True,
    )
    return agrees and is_met


def main(words: list[str]) -> int:
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        sys.exit(f"not on PATH: {', '.join(missing)}; see docs/performance.md")
    fatscope = inputs.fatscope()
    print(
        "| Work | Peer | fatscope, ms | Peer, ms | Ratio | Target | Times the floor",
        "| Heap, MiB | Peer's heap | Agree |\n|---|---|--:|--:|--:|---|--:|--:|--:|---|",
    )
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        results = [
            run(row, scratch)
            for row in rows(fatscope, scratch)
            if not words or any(word in row.work for word in words)
        ]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

#!/usr/bin/env python3
"""Compares `list --resources` with `cuobjdump -res-usage` and `llvm-readelf --notes`.

usage: resources.py PATH...           compare on every image; exits 1 if any row differs
       resources.py --print IMAGE...  print the vendors' figures for bare images, as TSV
"""

import csv
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import inputs

# A kernel's mangled name, registers, stack bytes and shared bytes.
Usage = tuple[str, ...]
COLUMNS = ["mangled", "registers", "stack_bytes", "shared_bytes"]
AMD_KEYS = [
    "name",
    "vgpr_count",
    "private_segment_fixed_size",
    "group_segment_fixed_size",
]


def output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def nvidia(cubin: Path) -> Iterator[Usage]:
    # Device functions are listed too, but only kernels have parameters in constant bank 0.
    pattern = (
        r"Function (\S+):\s+REG:(\d+) STACK:(\w+) SHARED:(\d+) [^\n]*CONSTANT\[0\]"
    )
    for usage in re.findall(pattern, output("cuobjdump", "-res-usage", cubin)):
        yield tuple("?" if value == "UNKNOWN" else value for value in usage)


def amd(code_object: Path) -> Iterator[Usage]:
    notes = output("llvm-readelf-22", "--notes", code_object)
    for kernel in re.split(r"^  - (?=\.)", notes, flags=re.MULTILINE)[1:]:
        fields = dict(re.findall(r"^(?:    )?\.(\w+): +(\S+)$", kernel, re.MULTILINE))
        if fields.get("uses_dynamic_stack") == "true":
            fields["private_segment_fixed_size"] = "?"
        yield tuple(fields[key] for key in AMD_KEYS)


def vendors(image: Path) -> Iterator[Usage]:
    with image.open("rb") as stream:
        header = stream.read(20)
    machine = int.from_bytes(header[18:], "little") if header[:4] == b"\x7fELF" else 0
    # A relocatable object's figures are not final.
    if machine in (190, 224) and header[16] != 1:
        yield from nvidia(image) if machine == 190 else amd(image)


def compare(fatscope: str, path: str) -> bool:
    table = output(fatscope, "list", path, "--resources", "--format", "tsv")
    rows = csv.DictReader(table.splitlines(), delimiter="\t")
    ours = {
        (row["target"].replace(":", "_"), *(row[column] for column in COLUMNS))
        for row in rows
        if not row["target"].startswith("intel")
    }
    with tempfile.TemporaryDirectory() as folder:
        output(fatscope, "extract", path, "--output", folder)
        images = (image for image in Path(folder).rglob("*") if image.is_file())
        theirs = {
            (image.suffixes[-2][1:], *usage)
            for image in images
            for usage in vendors(image)
        }
    differing = sorted(ours ^ theirs)
    print(f"{path}: {len(theirs):,} rows, {len(differing):,} differ", flush=True)
    for row in differing[:10]:
        print("  ours  " if row in ours else "  theirs", *row)
    return bool(theirs) and not differing


def main(arguments: list[str]) -> int:
    if arguments[0] == "--print":
        for image in map(Path, arguments[1:]):
            for usage in sorted(vendors(image)):
                print(image.name, *usage, sep="\t")
        return 0
    fatscope = inputs.fatscope()
    results = [compare(fatscope, path) for path in arguments]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)

#!/usr/bin/env python3
"""Build small CUDA artifacts, launch them on the local GPU, and record what the driver did.

usage: record.py OUT_DIR [SEED]

Needs nvcc, fatbinary and a GPU. SEED adds 60 random mixes of images.
Each kernel writes a tag, which tells which image the driver chose.
"""

import ctypes
import json
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

Record = dict[str, object]

PROBE = """extern "C" __global__ void NAME(int *out) {
#ifdef __CUDA_ARCH__
*out = TAG;
#endif
}
"""
PRELUDE = r"""#include <cstdio>
#define RUN(label, kernel) { int *p, v = 0; cudaMalloc(&p, 4); cudaMemset(p, 0, 4); \
  kernel<<<1, 1>>>(p); cudaError_t e = cudaGetLastError(); \
  if (!e) e = cudaMemcpy(&v, p, 4, cudaMemcpyDeviceToHost); \
  printf("%s %s %d\n", label, cudaGetErrorName(e), v); }
template <class T> __global__ void common(T *out) { *out = 1; }
"""
MAIN = """__global__ void first(int *out) { *out = 1; }
void second_unit();
int main() { RUN("first", first); EXTRA; second_unit(); }
"""
PLAIN = """__global__ void second(int *out) { *out = 1; }
void second_unit() { RUN("second", second); }
"""
GUARDED = """__global__ void second(int *out) {
#if __CUDA_ARCH__ >= 1000
*out = 1;
#else
ELSE
#endif
}
void second_unit() { RUN("second", second); }
"""
HIDDEN = f"#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ != 900\n{PLAIN}#endif\n"
COMMON = 'void second_unit() { RUN("common_from_second", common<int>); }\n'

SM80 = "-gencode arch=compute_80,code=sm_80"
SM90 = "-gencode arch=compute_90,code=sm_90"
SM100 = "-gencode arch=compute_100,code=sm_100"
PTX80 = "-gencode arch=compute_80,code=compute_80"
BOTH = f"{SM80} {SM90}"
RDC80, RDC = f"{SM80} -rdc=true", f"{BOTH} -rdc=true"
MERGED = "-static-global-template-stub=false"


@dataclass(frozen=True)
class Program:
    """Two translation units: the flags of each and of the link, and the second one's source."""

    first: str = BOTH
    second: str = BOTH
    link: str = BOTH
    source: str = PLAIN
    link_order: str = "ab"


PROGRAMS = {
    "healthy": Program(),
    "one_unit_lacks_sm90": Program(second=SM80),
    "kernelless_unit_lacks_sm90": Program(
        second=SM80, source="void second_unit() {}\n"
    ),
    "link_stub_only_has_sm90": Program(SM80, SM80, SM90),
    "kernel_hidden_from_sm90": Program(second=f"{BOTH} {PTX80} {SM100}", source=HIDDEN),
    "body_compiled_out": Program(source=GUARDED.replace("ELSE", "")),
    "body_traps": Program(source=GUARDED.replace("ELSE", "__trap();")),
    "rdc_healthy": Program(RDC, RDC, RDC),
    "rdc_link_drops_sm90": Program(RDC, RDC, RDC80),
    "template_twice_static": Program(second=SM80, source=COMMON),
    "template_twice_merged": Program(
        f"{BOTH} {MERGED}", f"{SM80} {MERGED}", source=COMMON
    ),
    "template_twice_merged_reversed": Program(
        f"{BOTH} {MERGED}", f"{SM80} {MERGED}", source=COMMON, link_order="ba"
    ),
    "rdc_unit_dropped_at_link": Program(RDC, RDC80, RDC),
    "rdc_relink_incomplete": Program(RDC, RDC80, RDC80),
}

COMPRESS = "-arch=sm_90 -Xfatbin -compress-all --compress-mode"
NVCC_FATBINS = {
    "default": "",
    "arch_sm80": "-arch=sm_80",
    "arch_sm90a": "-arch=sm_90a",
    "arch_all_major": "-arch=all-major",
    "sm90_from_compute80": "-gencode arch=compute_80,code=sm_90",
    "lto90_only": "-rdc=true -gencode arch=compute_90,code=lto_90",
    "lto80_only": "-rdc=true -gencode arch=compute_80,code=lto_80",
    "rdc_sm90": "-rdc=true -arch=sm_90",
    **{f"compress_{mode}": f"{COMPRESS}={mode}" for mode in ("none", "speed", "size")},
}

ARCHITECTURES = ["75", "80", "86", "89", "90", "90a", "100", "100a", "100f", "120"]
TARGETS = [f"{kind}_{number}" for kind in ("sm", "compute") for number in ARCHITECTURES]
# TARGET[@PTX_VERSION][!], where ! means that the image holds another kernel instead of probe.
IMAGE_SPEC = re.compile(r"(sm|compute)_(\d+[af]?)(?:@([\d.]+))?(!)?")
MIXES = [
    *TARGETS,
    "sm_80 compute_80",
    "sm_90 sm_90a",
    "sm_90a sm_90",
    "sm_90 compute_90a",
    "compute_90 compute_90a",
    "compute_90a compute_90",
    "compute_80 compute_90",
    "compute_90 compute_80",
    "compute_90@9.2",
    "compute_80@7.0",
    "compute_80 compute_90@9.2",
    "compute_90@9.2 compute_80",
    "sm_90 compute_90@9.2",
    "sm_90! compute_80",
    "sm_90! sm_90a",
    "sm_90 sm_90a!",
    "compute_80 compute_90!",
    "compute_80! compute_90",
    "sm_80! compute_80",
    "sm_100 compute_100 sm_89",
    "sm_90 sm_90!",
    "sm_90! sm_90",
]


def random_mixes(seed: str) -> list[str]:
    rng = random.Random(seed)

    def vary(target: str) -> str:
        too_new = target.startswith("compute") and rng.random() < 0.25
        return (
            target + ("@9.1" if too_new else "") + ("!" if rng.random() < 0.2 else "")
        )

    return [
        " ".join(map(vary, rng.sample(TARGETS, rng.randint(2, 5)))) for _ in range(60)
    ]


def launch(path: Path) -> tuple[str, int | None]:
    """Run `probe` from a fat binary: the driver's status, and the tag written if it ran."""
    cuda = ctypes.CDLL("libcuda.so.1")
    context, module, function = (ctypes.c_void_p() for _ in range(3))
    memory, tag, name = ctypes.c_uint64(), ctypes.c_int(), ctypes.c_char_p()
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(memory))
    status = (
        cuda.cuInit(0)
        or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        or cuda.cuCtxSetCurrent(context)
        or cuda.cuMemAlloc_v2(ctypes.byref(memory), 4)
        or cuda.cuModuleLoadData(ctypes.byref(module), path.read_bytes() + b"\0")
        or cuda.cuModuleGetFunction(ctypes.byref(function), module, b"probe")
        or cuda.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)
        or cuda.cuMemcpyDtoH_v2(ctypes.byref(tag), memory, 4)
    )
    cuda.cuGetErrorName(status, ctypes.byref(name))
    return (name.value or b"unknown").decode(), None if status else tag.value


@dataclass(frozen=True)
class Recorder:
    work: Path
    out: Path

    def run(self, command: str, *paths: str | Path, **environment: str) -> str:
        done = subprocess.run(
            [*shlex.split(command), *paths],
            cwd=self.work,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise RuntimeError(
                f"{shlex.join(map(str, done.args))}: {done.stderr[-300:]}"
            )
        return done.stdout

    def launch_alone(self, fatbin: Path) -> tuple[str, int | None]:
        """A process per launch, because some errors spoil the whole context."""
        script = Path(__file__).resolve()
        status, tag = json.loads(
            self.run("", sys.executable, script, "--launch", fatbin)
        )
        return status, tag

    def write_probe(self, stem: str, name: str, tag: str) -> None:
        (self.work / f"{stem}.cu").write_text(
            PROBE.replace("NAME", name).replace("TAG", tag)
        )

    def image(self, case: str, index: int, spec: str) -> str:
        """Compile one image of a mix, and return fatbinary's option for it."""
        match = IMAGE_SPEC.fullmatch(spec)
        if not match:
            raise ValueError(f"bad image {spec!r}")
        kind, arch, version, other = match.groups()
        stem = f"{case}.{index}"
        self.write_probe(stem, "other" if other else "probe", str(index + 1))
        if kind == "sm":
            self.run(f"nvcc -cubin -arch=sm_{arch} {stem}.cu -o {stem}.cubin")
            return f"--image3=kind=elf,sm={arch},file={stem}.cubin"
        self.run(f"nvcc -ptx -arch=compute_{arch} {stem}.cu -o {stem}.ptx")
        if version:
            ptx = self.work / f"{stem}.ptx"
            ptx.write_text(
                re.sub(r"\.version [\d.]+", f".version {version}", ptx.read_text())
            )
        return f"--image3=kind=ptx,sm={arch},file={stem}.ptx"

    def mix(self, number: int, mix: str) -> Record:
        case, specs = f"mix{number:03}", mix.split()
        fatbin = self.out / f"{case}.fatbin"
        images = [self.image(case, index, spec) for index, spec in enumerate(specs)]
        self.run("fatbinary --64", f"--create={fatbin}", *images)
        status, tag = self.launch_alone(fatbin)
        chosen = specs[tag - 1] if tag else None
        return {
            "file": fatbin.name,
            "images": specs,
            "result": status,
            "chosen": chosen,
        }

    def nvcc_fatbin(self, name: str, flags: str) -> Record:
        fatbin = self.out / f"{name}.fatbin"
        self.write_probe(name, "probe", "__CUDA_ARCH__")
        self.run(f"nvcc -fatbin {flags} {name}.cu -o", fatbin)
        status, tag = self.launch_alone(fatbin)
        return {"file": fatbin.name, "nvcc": flags, "result": status, "cuda_arch": tag}

    def program(self, name: str, program: Program) -> Record:
        extra = (
            'RUN("common_from_first", common<int>)' if program.source == COMMON else ""
        )
        (self.work / f"{name}_a.cu").write_text(PRELUDE + MAIN.replace("EXTRA", extra))
        (self.work / f"{name}_b.cu").write_text(PRELUDE + program.source)
        self.run(f"nvcc -c {program.first} {name}_a.cu")
        self.run(f"nvcc -c {program.second} {name}_b.cu")
        objects = " ".join(f"{name}_{unit}.o" for unit in program.link_order)
        self.run(f"nvcc -cudart shared {program.link} {objects} -o", self.out / name)
        output = self.run("", self.out / name, CUDA_MODULE_LOADING="LAZY")
        rows = [line.split() for line in output.splitlines()]
        return {
            "file": name,
            "first_unit": program.first,
            "second_unit": program.second,
            "link": program.link,
            "launches": {kernel: status for kernel, status, _ in rows},
            "wrote_result": {kernel: value == "1" for kernel, _, value in rows},
        }

    def everything(self, mixes: list[str]) -> Record:
        gpu = "nvidia-smi --query-gpu=name,compute_cap,driver_version --format=csv,noheader"
        with ThreadPoolExecutor() as pool:
            return {
                "gpu": self.run(gpu).strip(),
                "nvcc": self.run("nvcc --version").splitlines()[-1],
                "programs": list(pool.map(self.program, PROGRAMS, PROGRAMS.values())),
                "nvcc_fatbins": list(
                    pool.map(self.nvcc_fatbin, NVCC_FATBINS, NVCC_FATBINS.values())
                ),
                "mixes": list(pool.map(self.mix, range(len(mixes)), mixes)),
            }


def record(out: Path, mixes: list[str]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        results = Recorder(Path(work), out).everything(mixes)
    (out / "results.json").write_text(json.dumps(results, indent=1) + "\n")


def main() -> None:
    match sys.argv[1:]:
        case ["--launch", fatbin]:
            print(json.dumps(launch(Path(fatbin))))
        case [out] if not out.startswith("-"):
            record(Path(out).resolve(), MIXES)
        case [out, seed] if not out.startswith("-"):
            record(Path(out).resolve(), MIXES + random_mixes(seed))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()

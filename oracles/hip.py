"""AMD's libamdhip64, comgr and ROCr, unmodified, over a stand-in for /dev/kfd."""

import random
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path

import amd
from amd import offload_arch as arch
from builds import (
    CHOSE_IR,
    LAUNCHED,
    SOURCES,
    TOOLS,
    Binary,
    Build,
    Flags,
    plain,
    run_compiler,
)

GPUS = """gfx900:xnack- gfx900:xnack+ gfx902:xnack- gfx906:sramecc-:xnack- gfx906:sramecc+:xnack+
    gfx908:sramecc+:xnack- gfx90a:sramecc+:xnack- gfx90a:sramecc+:xnack+ gfx90a:sramecc-:xnack-
    gfx90c:xnack- gfx942:sramecc+:xnack- gfx942:sramecc+:xnack+ gfx950:sramecc+:xnack-
    gfx1010:xnack- gfx1011:xnack- gfx1012:xnack+ gfx1013:xnack- gfx1030 gfx1032 gfx1035 gfx1036
    gfx1100 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1200 gfx1201"""
# Each release, and the processors that it does not know.
RELEASES = {
    "7.2": "",
    "6.4": "gfx950",
    "6.3": "gfx950 gfx1152 gfx1153",
    "6.1": "gfx950 gfx1152 gfx1153 gfx1200 gfx1201",
}
RANDOM_BUILDS = 40
COMPRESS = "--offload-compress"
# No flag of Clang's, which takes this from the environment.
BUNDLE_V2 = "COMPRESSED_BUNDLE_FORMAT_VERSION=2"
# What a packager's tools may do to a code object, harmless or not.
EDITS = {
    "strip-unneeded": "--strip-unneeded",
    "strip-debug": "--strip-debug",
    "discard-locals": "--discard-all",
    "only-debug": "--only-keep-debug",
    "no-comment": "-R .comment",
    "no-note": "-R .note",
    "no-symtab": "-R .symtab",
    "no-dynsym": "-R .dynsym -R .hash -R .gnu.hash -R .dynamic",
    "no-descriptor-symbol": "-N _Z4fillPi.kd",
    "no-function-symbol": "-N _Z4fillPi",
    "renamed-strtab": "--rename-section .strtab=.names",
}
STRIP = ["-Xoffload-linker", "-s"]
CLANG = ["clang-22", "-O1", "-w", "-fPIC", "-nogpuinc", "-nogpulib", "-no-hip-rt"]


def version(number: int) -> str:
    return f"-mcode-object-version={number}"


def fixed_builds() -> Iterator[Build]:
    def kept(name: str, *binaries: Binary) -> Build:
        return Build("hip", name, binaries, kept=True)

    for processor in amd.GENERIC:
        yield kept(processor, plain(arch(processor)))
    for name, ids in {
        "modes": "gfx906:sramecc- gfx90a:xnack+ gfx942:sramecc+:xnack- gfx1012:xnack-",
        "own-beside-generic": "gfx11-generic gfx1152 gfx9-generic gfx906",
        "generic-for-other-mode": "gfx942:xnack+ gfx9-4-generic gfx900:xnack+ gfx9-generic",
        "generic-with-mode": "gfx9-4-generic:sramecc- gfx9-generic:xnack-",
        "spirv-for-other-mode": "gfx90a:xnack+ amdgcnspirv",
        "spirv-beside-generic": "gfx9-generic gfx11-generic amdgcnspirv",
    }.items():
        yield kept(name, plain(arch(*ids.split())))
    yield kept(
        "wave64", plain([*arch("gfx1030", "gfx1201"), version(5), "-mwavefrontsize64"])
    )
    generics = arch("gfx9-generic", "gfx9-4-generic", "gfx11-generic")
    yield kept("compressed-generic", plain([*generics, COMPRESS, BUNDLE_V2]))
    wide, narrow = (
        [*arch(*ids), version(5)] for ids in (["gfx90a", "gfx1100"], ["gfx90a"])
    )
    yield kept("odd-object", Binary([wide, narrow], []))
    yield kept("odd-library", plain(wide), plain(narrow))
    yield kept("generic-object", Binary([arch("gfx1100"), arch("gfx11-generic")], []))
    yield kept("stripped-bundle", Binary([wide, [*wide, *STRIP]], []))
    for name, edit in EDITS.items():
        fixture = "hip/code-object-v5.hsaco"
        yield Build("hip", name, (), fixture, "_Z4fillPi", edit.split(), kept=True)
    # Formats that Clang 22 no longer writes.
    for number in range(2, 7):
        name = f"code-object-v{number}"
        yield Build(
            "hip", name, fixture=f"hip/{name}.hsaco", kernel="_Z4fillPi", kept=True
        )
    yield Build("hip", "clang15-v3", fixture="hip/clang15-v3.o", kept=True)
    for number in range(1, 4):
        name = f"ccob-v{number}"
        yield Build("hip", name, fixture=f"hip/{name}.so", kept=True)


def random_flags(rng: random.Random, ids: Sequence[str]) -> list[str]:
    is_portable = any("generic" in target or "spirv" in target for target in ids)
    storage = rng.choice([[], [], [], [COMPRESS], [COMPRESS, BUNDLE_V2]])
    return [
        *arch(*ids),
        version(6 if is_portable else rng.choice([4, 5, 5, 6])),
        *storage,
        *(STRIP if rng.random() < 0.1 else []),
    ]


def random_binaries(rng: random.Random) -> list[Binary]:
    """One object, or several of which some were built for other targets than the rest."""
    pool = amd.PROCESSORS + amd.WITH_BOTH_MODES + amd.GENERIC * rng.randint(0, 1)
    ids = amd.random_ids(rng, pool, 5) + ["amdgcnspirv"] * (rng.random() < 0.15)
    usual = random_flags(rng, ids)
    if rng.random() < 0.6:
        return [plain(usual)]

    def flags() -> list[str]:
        fewer = rng.sample(ids, rng.randint(1, len(ids)))
        odd = rng.choice([fewer, fewer, amd.random_ids(rng, pool, 2)])
        return random_flags(rng, odd) if rng.random() < 0.4 else usual

    shape = rng.choice([[2], [3], [1, 1], [2, 1], [1, 1, 1]])
    return [Binary([flags() for _ in range(objects)], []) for objects in shape]


def devices(build: Build) -> Iterator[tuple[str, str]]:
    for release, unknown in RELEASES.items():
        # Debian pairs HIP 6.4 with the comgr of 7.0, and that pair reads no compressed bundle.
        if release == "6.4" and (build.has_flag(COMPRESS) or build.has_flag("ccob")):
            continue
        # HIP 6.1 dies while loading a compressed bundle, so it gets one file at a time, and few.
        if release == "6.1" and not build.fixture:
            continue
        for gpu in GPUS.split():
            if gpu.partition(":")[0] not in unknown.split():
                yield release, gpu


def compile_object(flags: Flags, number: int, output: Path) -> None:
    command = [*CLANG, "-xhip", "-c", f"-DNUMBER={number}", str(SOURCES / "probe.hip")]
    command += [flag for flag in flags if flag != BUNDLE_V2]
    bundle = "2" if BUNDLE_V2 in flags else "3"
    run_compiler(command, output, COMPRESSED_BUNDLE_FORMAT_VERSION=bundle)


def link(flags: Flags, inputs: Flags, output: Path, is_entry: bool) -> None:
    """Each object already holds its bundle, so the link takes no flags."""
    run_compiler(["clang-22", "-shared", *inputs], output)


def loadable(build: Build) -> Path:
    """An object is linked, outside the folder that fatscope is shown."""
    if build.entry.suffix != ".o":
        return build.entry
    library = build.folder / f"{build.name}.so"
    if not library.exists():
        link([], [str(build.entry)], library, True)
    return library


def launch(release: str, gpu: str, builds: Sequence[Build]) -> None:
    # HIP 6.4 chooses for every bundle at start-up, so its log would not say whose SPIR-V it tried.
    alone = [
        build for build in builds if release == "6.4" and build.has_flag("amdgcnspirv")
    ]
    alone += builds if release == "6.1" else []
    together = [build for build in builds if build not in alone]
    for group in [together, *([build] for build in alone)]:
        if group:
            launch_together(release, gpu, group)


def launch_together(release: str, gpu: str, builds: Sequence[Build]) -> None:
    files = [f"{loadable(build)}={build.kernel}".rstrip("=") for build in builds]
    library = next(amd.libraries(release).glob("libamdhip64.so.?"))
    command = [str(TOOLS / "launch-hip"), *files]
    done = amd.run_on(
        release, gpu, command, HIP_LIBRARY=str(library), AMD_LOG_LEVEL="1"
    )
    log = done.stdout
    if done.returncode < 0 and len(builds) == 1:
        builds[0].record(release, gpu, [signal.Signals(-done.returncode).name])
        return
    if f"device {gpu}\n" not in log:
        raise SystemExit(f"HIP {release} did not find {gpu}:\n{log[-2000:]}")
    outcomes: dict[str, list[str]] = {}
    spirv_choices = 0
    for line in log.splitlines():
        # Debian's comgr cannot compile SPIR-V, but each of these says that HIP chose it for a bundle.
        if "Failed to compile spirv" in line or "Failed to compile to ll" in line:
            spirv_choices += 1
        elif line.startswith("kernel /"):
            _, file, outcome = line.split(" ", 2)
            if spirv_choices and outcome != LAUNCHED:
                spirv_choices, outcome = spirv_choices - 1, CHOSE_IR
            outcomes.setdefault(file, []).append(outcome)
    for build in builds:
        build.record(release, gpu, outcomes.get(str(loadable(build)), []))


def driver(release: str) -> str:
    return f"rocm:{release}"

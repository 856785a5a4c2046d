#!/usr/bin/env python3
"""Holds fatscope's AMD and Intel verdicts to what the vendors' runtimes do. Needs no GPU.

Installs the runtimes, builds fixed and random programs, launches each on every pretended GPU, and
asks fatscope the same. All but the last step are kept in $FATSCOPE_ORACLES, so a second run only
compares. Exits 1 if any verdict differs.
"""

import argparse
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from random import Random

import hip
import openmp
import sycl
from builds import CHOSE_IR, HERE, LAUNCHED, TESTDATA, TOOLS, Build, Oracle, make

ORACLES: dict[str, Oracle] = {"hip": hip, "sycl": sycl, "openmp": openmp}


def builds_of(runtime: str, seed: int | None) -> list[Build]:
    """The fixed builds, or the random ones of a seed."""
    oracle, rng = ORACLES[runtime], Random(seed)
    if seed is None:
        return list(oracle.fixed_builds())
    names = (f"seed{seed}-{number}" for number in range(oracle.RANDOM_BUILDS))
    return [Build(runtime, name, oracle.random_binaries(rng)) for name in names]


def record(oracle: Oracle, builds: Sequence[Build]) -> None:
    waiting = defaultdict(list)
    for build in builds:
        make(oracle, build)
        done = build.launches()
        for release, gpu in oracle.devices(build):
            if gpu not in done.get(release, {}):
                waiting[release, gpu].append(build)
    for (release, gpu), group in waiting.items():
        print(
            f"launching {len(group)} builds on {gpu} under {release}", file=sys.stderr
        )
        oracle.launch(release, gpu, group)


def compare(fatscope: str, oracle: Oracle, builds: Sequence[Build]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for build in builds:
        launches = build.launches()
        for release, gpu in oracle.devices(build):
            command = [fatscope, "check", str(build.out), "--gpu", gpu]
            if driver := oracle.driver(release):
                command += ["--driver", driver]
            status = subprocess.run(
                command, capture_output=True, check=False
            ).returncode
            outcome = launches[release][gpu]
            launched = outcome in (LAUNCHED, CHOSE_IR)
            if status == (0 if launched else 1):
                counts["launch" if launched else "fail"] += 1
            else:
                counts["differ"] += 1
                print(
                    f"{build.name} on {gpu} under {release}: exit {status}, but: {outcome}"
                )
                print(f"    {build.recipe}")
    return counts


def save(runtime: str, builds: Sequence[Build]) -> None:
    """Writes the kept builds, and a line for each outcome of each, into testdata/oracles/."""
    oracle, folder = ORACLES[runtime], TESTDATA / "oracles" / runtime
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    lines = []
    for build in (build for build in builds if build.kept):
        files = sorted(build.out.iterdir())
        is_fixture = build.fixture and not build.edit
        paths = [build.fixture] if is_fixture else []
        for file in [] if is_fixture else files:
            shutil.copy(file, folder)
            paths.append(f"oracles/{runtime}/{file.name}")
        launches, gpus = build.launches(), defaultdict(list)
        for release, gpu in oracle.devices(build):
            gpus[oracle.driver(release) or "-", launches[release][gpu]].append(gpu)
        lines.append(f"# {build.recipe}")
        for (driver, outcome), names in gpus.items():
            lines.append("\t".join([" ".join(paths), driver, outcome, " ".join(names)]))
    (folder / "launches.tsv").write_text("\n".join(lines) + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fatscope", help="the program to compare")
    parser.add_argument(
        "--runtime", choices=ORACLES, action="append", help="default: all three"
    )
    parser.add_argument("--seeds", type=int, nargs="*", default=[1, 2, 3], metavar="N")
    parser.add_argument(
        "--save", action="store_true", help="also rewrite testdata/oracles/"
    )
    arguments = parser.parse_args()

    differences = 0
    for runtime in arguments.runtime or ORACLES:
        oracle = ORACLES[runtime]
        subprocess.run([HERE / "setup.sh", TOOLS, runtime], check=True)
        groups = {seed: builds_of(runtime, seed) for seed in [None, *arguments.seeds]}
        record(oracle, [build for builds in groups.values() for build in builds])
        if arguments.save:
            save(runtime, groups[None])
        for seed, builds in groups.items():
            counts = compare(arguments.fatscope, oracle, builds)
            differences += counts["differ"]
            print(
                f"{runtime}, {'fixed' if seed is None else f'seed {seed}'}: {len(builds)} builds, "
                f"{counts['launch']} both launch, {counts['fail']} both fail, "
                f"{counts['differ']} differ",
                flush=True,
            )
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())

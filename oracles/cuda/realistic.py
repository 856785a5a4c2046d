#!/usr/bin/env python3
"""Builds CUDA plugins shaped like real ones, runs them on an sm_90 GPU, and scores fatscope.

Each seed's plugin is built with and without its accident, and works if every entry point returns
42, whatever the generator meant. It is checked with no policy, and with the policy that `init`
writes for the healthy twin. Steps that are done are not repeated, so a copy of OUT can be scored
again on a machine with no GPU. Building needs nvcc 13, g++, CMake and Ninja.

Exits 1 unless 98% of the plugins that fail are caught with no policy, all of them with the twin's
policy, and every plugin that works passes after its own `init`.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from harness import LEAST_CAUGHT, build_once, each_seed, execute, local_gpu, parser
from plugin_files import plugin_files
from plugins import Plugin, draw

PROBE = """import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
for name in sys.argv[2:]:
    print("result", value := getattr(library, name)(90), flush=True)
    if value != 42: break  # A trap spoils the process.
"""


@dataclass
class Launches:
    """What each entry point returned: 42, another value, minus a CUDA error, or a crash's words."""

    gpu: str
    driver: str
    results: dict[str, int | str]

    def all_work(self) -> bool:
        return set(self.results.values()) == {42}


@dataclass
class Score:
    """The exit statuses of `check`. None where it does not apply, and -1 if `init` refused."""

    works: bool
    no_policy: int | None = None
    own_policy: int | None = None
    twins_policy: int | None = None


def launch(plugin: Plugin, folder: Path) -> Launches | None:
    """None if it does not build."""
    build_once(folder, plugin_files(plugin))
    if not (folder / "built").exists():
        return None
    record = folder / "launches.json"
    if not record.exists():
        launches = Launches(*local_gpu(), {})
        names = [f"{it.name}_op" for it in plugin.units if it.guard != "unused"]
        while left := names[len(launches.results) :]:
            probe = ["timeout", "60", sys.executable, "-S", "-c", PROBE]
            done = execute([*probe, "dist/_ext.so", *left], folder)
            lines = (it for it in done.stdout.splitlines() if it.startswith("result "))
            values: list[int | str] = [int(it.split()[1]) for it in lines]
            crash = f"status {done.returncode}: {done.stderr[-200:]}"
            launches.results |= zip(left, values or [crash], strict=False)
        record.write_text(json.dumps(asdict(launches), indent=1) + "\n")
    return Launches(**json.loads(record.read_text()))


def trial(fatscope: Path | None, seed: int, folder: Path) -> Score | None:
    healthy, plugin = draw(seed)
    twin = folder if plugin == healthy else folder / "healthy"
    launches, twins_launches = launch(plugin, folder), launch(healthy, twin)
    if not launches:
        return None
    score = Score(launches.all_work())
    if not fatscope:
        return score
    gpu, driver = ["--gpu", launches.gpu], ["--driver", launches.driver]

    def check(*options: str | Path) -> int:
        return execute(
            [fatscope, "check", "dist", *driver, *options], folder
        ).returncode

    def check_after_init(initialised: Path) -> int:
        policy = initialised.resolve() / "policy.toml"
        init = execute([fatscope, "init", "dist", *gpu], initialised)
        policy.write_text(init.stdout)
        return check("--policy", policy) if init.stdout else -1

    score.no_policy = check("--no-policy", *gpu)
    if score.works:
        score.own_policy = check_after_init(folder)
    elif twins_launches and twins_launches.all_work():
        score.twins_policy = check_after_init(twin)
    return score


def report(
    scores: dict[int, Score],
    what: str,
    status: Callable[[Score], int | None],
    wanted: int,
) -> float:
    """Prints the share of the plugins that give the wanted status, and the seeds of the rest."""
    asked = {seed: status(it) for seed, it in scores.items() if status(it) is not None}
    others = [seed for seed, it in asked.items() if it != wanted]
    share = 1 - len(others) / len(asked) if asked else 0
    print(f"{len(asked) - len(others):4} of {len(asked):4} {share:6.1%}  {what}")
    if 0 < len(others) <= 40:
        print(f"{'':21}but not", *others)
    return share


def main() -> int:
    options = parser(__doc__).parse_args()
    scores = each_seed(options, partial(trial, options.fatscope))
    working = {seed: it for seed, it in scores.items() if it and it.works}
    failing = {seed: it for seed, it in scores.items() if it and not it.works}
    unbuilt = len(scores) - len(working) - len(failing)
    print(
        f"{len(working)} plugins work, {len(failing)} fail, and {unbuilt} do not build"
    )
    if not options.fatscope:
        return 0 if working else 1
    alone = report(
        failing, "that fail exit 1 with no policy", lambda it: it.no_policy, 1
    )
    twin = report(
        failing,
        "that fail exit 1 with their healthy twin's",
        lambda it: it.twins_policy,
        1,
    )
    own = report(working, "that work pass after init", lambda it: it.own_policy, 0)
    report(working, "that work need init", lambda it: it.no_policy, 1)
    return 0 if alone >= LEAST_CAUGHT and twin == own == 1 else 1


if __name__ == "__main__":
    sys.exit(main())

"""Draws a plugin from a seed, as it should be and as an accident leaves it.

A plugin has general units, and units for one GPU generation that its bindings guard. Half of the
seeds have an accident, which may be harmless. Lists are chosen to be interesting on sm_90.
"""

from copy import deepcopy
from dataclasses import dataclass
from random import Random

from plugin_parts import GUARDS, LAUNCH_WEIGHTS, LAUNCHES, ROLES

# In CMake's spelling: a bare number is a cubin and PTX.
LISTS = ["80-real 90", "80-real 90-real", "75-real 80-real 90", "80-real 86-real 89", "80", "90",
         "80-real 90-real 100-real 120", "90a-real 100f-real", "80-real 90a-real 120"]  # fmt: skip
STALE = [
    "80-real 86-real",
    "75-real 80-real",
    "80-real 89-real",
    "75-real 80",
    "80-real 86",
]
NATIVE = [
    "86-real",
    "89-real",
    "90-real",
    "100-real",
    "120-real",
    "120",
    "100a-real",
    "100f",
]
ACCIDENTS = ["stale", "stale", "native", "native", "no-flags", "whole-list", "pruned", "link-list",
             "no-guard", "wrong-guard", "lost-suffix"]  # fmt: skip


@dataclass
class Unit:
    name: str
    role: str
    targets: str
    launch: str
    guard: str  # "unused" if no entry point reaches the unit.
    test: str
    otherwise: str | None  # What an #if leaves of the body, or None if there is no #if.
    flags: str
    in_core: bool
    is_rdc: bool


@dataclass
class Plugin:
    units: list[Unit]
    accident: str
    core: str  # STATIC or SHARED
    link_targets: str
    pruned_to: str
    host_flags: str
    link_flags: str
    runtime: str
    asks_sm_count: bool
    uses_cmake: bool
    has_program: bool


def draw_unit(rng: Random, stem: str, role: str, usual: str, is_rdc: bool) -> Unit:
    lists, test = ROLES[role].lists, ROLES[role].test
    word, number = ROLES[role].word, ROLES[role].number
    launch = rng.choices(list(LAUNCHES), LAUNCH_WEIGHTS)[0]
    otherwise = (
        rng.choice(["", "__trap();"])
        if rng.random() < (0.5 if lists else 0.2)
        else None
    )
    flags = rng.choice(["", "", "", "-lineinfo", "-G", "-Xfatbin=-compress-all"])
    name, targets, guard = stem, usual, "none"
    if lists:
        name = rng.choice(
            [f"{stem}_sm{number}"] * 2 + [f"{stem}_{role}", f"{word}_{stem}"]
        )
        is_in_usual = otherwise is not None and role != "hopper" and rng.random() < 0.4
        targets = usual if is_in_usual else rng.choice(lists)
        guard = rng.choice([*list(GUARDS)[1 : 5 if is_in_usual else 6], "attribute"])
    if stem != "base" and rng.random() < 0.04:
        guard = "unused"
    in_core = stem == "base" or rng.random() < 0.65
    is_rdc = is_rdc and in_core and not lists and launch not in ("module", "library")
    return Unit(
        name, role, targets, launch, guard, test, otherwise, flags, in_core, is_rdc
    )


def draw(seed: int) -> tuple[Plugin, Plugin]:
    """The plugin before its accident, and after."""
    rng = Random(seed)
    usual, is_rdc = rng.choice(LISTS), rng.random() < 0.25
    accident = rng.choice(ACCIDENTS) if rng.random() < 0.5 else "none"
    roles = ["general"] * rng.randint(2, 3)
    roles += rng.sample(list(ROLES)[1:], rng.choice([0, 0, 1, 1, 2]))
    roles += ["hopper"] * (accident == "lost-suffix")
    roles += [rng.choice(["blackwell", "ampere"])] * accident.endswith("guard")
    stems = [
        "base",
        *rng.sample(["gemm", "attention", "norm", "conv", "topk", "quant"], 5),
    ]
    is_rdc |= accident == "link-list"
    units = [
        draw_unit(rng, stem, role, usual, is_rdc)
        for stem, role in zip(stems, roles, strict=False)
    ]
    host = [rng.choice(["-O0", "-O2", "-O3"]), "-fPIC"]
    host += rng.choice([[], ["-fvisibility=hidden"]])
    link = rng.choice([[], ["-s"]])
    if rng.random() < 0.35:
        host += ["-ffunction-sections", "-fdata-sections"]
        link += ["-Wl,--gc-sections"]
    if (
        rng.random() < 0.15
    ):  # Two nvcc objects with host LTO in one link do not assemble.
        units[0].flags += " -Xcompiler=-flto,-ffat-lto-objects"
        link.append("-flto")
    if rng.random() < 0.3:
        for unit in units:
            unit.flags += " -static-global-template-stub=false"
    is_pruned = accident == "pruned"
    healthy = Plugin(
        units,
        accident="none",
        core="STATIC" if is_pruned else rng.choice(["STATIC", "SHARED"]),
        link_targets=usual,
        pruned_to="",
        host_flags=" ".join(host),
        link_flags=" ".join(link),
        runtime=rng.choice(["Shared"] * 3 + ["Static"]),
        asks_sm_count=rng.random() < 0.5,
        uses_cmake=not is_pruned and rng.random() < 0.25,
        has_program=rng.random() < 0.15,
    )
    damaged = suffer(rng, deepcopy(healthy), accident)
    if accident.endswith("guard"):
        # The accident is a new unit that is badly guarded. A guard alone is in no device code.
        healthy.units.pop()
    return healthy, damaged


def suffer(rng: Random, plugin: Plugin, accident: str) -> Plugin:
    plugin.accident = accident
    usual, last = plugin.link_targets, plugin.units[-1]
    victim = rng.choice([it for it in plugin.units if it.role == "general"])
    match accident:
        case "stale":
            victim.targets = rng.choice(STALE)
        case "native":
            victim.targets = rng.choice(NATIVE)
        case "no-flags":
            victim.targets = ""
        case "link-list":
            plugin.link_targets = rng.choice(STALE)
        case "whole-list":
            plugin.link_targets = rng.choice(STALE)
            for unit in plugin.units:
                if unit.targets == usual:
                    unit.targets = plugin.link_targets
        case "pruned":
            plugin.pruned_to = rng.choice(["80", "80 90", "90"])
        case "no-guard":
            last.guard = "none"
        case "wrong-guard":
            last.test = ROLES[last.role].wrong_test
        case "lost-suffix":
            last.targets = "90"
    return plugin

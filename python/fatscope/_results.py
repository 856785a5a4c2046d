"""The program's JSON documents, as objects. Each document keeps all its fields in `json`.

A `path` runs from the argument inward: package, member, archive member.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
Verdict = Literal["pass", "fail", "incomplete"]


@dataclass(frozen=True)
class Problem:
    """Something that could not be read."""

    path: tuple[str, ...]
    message: str

    @classmethod
    def all_of(cls, document: Json) -> tuple[Problem, ...]:
        return tuple(
            cls(tuple(it["path"]), it["message"]) for it in document["problems"]
        )

    def __str__(self) -> str:
        return f"not read: {'/'.join(self.path)}: {self.message}"


@dataclass(frozen=True)
class Finding:
    rule: str
    kind: str
    level: Literal["error", "warning", "note"]
    path: tuple[str, ...]
    target: str | None
    kernels: tuple[str, ...] = field(repr=False)
    message: str
    help: str

    @classmethod
    def of(cls, it: Json) -> Finding:
        return cls(
            rule=it["rule"],
            kind=it["kind"],
            level=it["level"],
            path=tuple(it["path"]),
            target=it["target"],
            kernels=tuple(it["kernels"]),
            message=it["message"],
            help=it["help"],
        )

    def __str__(self) -> str:
        return f"{self.level}[{self.rule}]: {self.message}"


@dataclass(frozen=True, repr=False)
class _Judged:
    verdict: Verdict
    problems: tuple[Problem, ...]
    json: Json = field(compare=False)

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        """So that `assert fatscope.check(...)` can fail."""
        return self.passed

    def _lines(self, *items: object) -> str:
        return "\n".join(map(str, (self.verdict, *items, *self.problems)))


@dataclass(frozen=True, repr=False)
class Report(_Judged):
    """The result of `check` or `diff`."""

    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, it: Json) -> Report:
        findings = tuple(map(Finding.of, it["findings"]))
        return cls(it["verdict"], Problem.all_of(it), it, findings)

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(it for it in self.findings if it.level == "error")

    def __repr__(self) -> str:
        return self._lines(*self.findings)


@dataclass(frozen=True)
class Failure:
    """Why a distribution does not run on a GPU, or what it lacks there."""

    target: str
    cause: str
    message: str

    @classmethod
    def of(cls, it: Json) -> Failure:
        return cls(it["target"], it["cause"], it["message"])


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str | None
    state: Literal["unused", "native", "run-time", "jit", "partial", "unread", "fails"]
    built_with: str | None
    failures: tuple[Failure, ...]
    gaps: tuple[Failure, ...]

    @classmethod
    def of(cls, it: Json) -> Distribution:
        return cls(
            name=it["name"],
            version=it.get("version"),
            state=it["state"],
            built_with=it.get("built_with"),
            failures=tuple(map(Failure.of, it["failures"])),
            gaps=tuple(map(Failure.of, it.get("gaps", ()))),
        )

    def __str__(self) -> str:
        reasons = (f"\n  {it.message}" for it in (*self.failures, *self.gaps))
        return f"{self.name}: {self.state}{''.join(reasons)}"


@dataclass(frozen=True, repr=False)
class Diagnosis(_Judged):
    """The result of `doctor`."""

    gpus: tuple[str, ...]
    distributions: tuple[Distribution, ...]

    @classmethod
    def of(cls, it: Json) -> Diagnosis:
        gpus = tuple(gpu["name"] for gpu in it["gpus"])
        distributions = tuple(map(Distribution.of, it["distributions"]))
        return cls(it["verdict"], Problem.all_of(it), it, gpus, distributions)

    def __repr__(self) -> str:
        return self._lines(*self.distributions)


@dataclass(frozen=True)
class Image:
    vendor: str
    target: str
    kind: str
    bytes: int


@dataclass(frozen=True)
class Binary:
    path: tuple[str, ...]
    images: tuple[Image, ...] = field(repr=False)
    #: Mangled; `None` unless they were asked for.
    kernels: tuple[str, ...] | None = field(repr=False)

    @classmethod
    def of(cls, it: Json) -> Binary:
        images = tuple(
            Image(image["vendor"], image["target"], image["kind"], image["bytes"])
            for unit in it["units"]
            for image in unit["images"]
        )
        kernels = tuple(it["kernels"]) if "kernels" in it else None
        return cls(tuple(it["path"]), images, kernels)

    @property
    def targets(self) -> frozenset[str]:
        return frozenset(image.target for image in self.images)


@dataclass(frozen=True)
class Inventory:
    """The result of `list`. With any `problems`, it is incomplete."""

    binaries: tuple[Binary, ...]
    problems: tuple[Problem, ...]
    json: Json = field(repr=False, compare=False)

    @classmethod
    def of(cls, it: Json) -> Inventory:
        return cls(tuple(map(Binary.of, it["binaries"])), Problem.all_of(it), it)

    @property
    def targets(self) -> frozenset[str]:
        return frozenset(it for binary in self.binaries for it in binary.targets)

"""Runs the fatscope program, and returns what it found as typed results.

    report = fatscope.check("dist", gpus=["A100", "H100"])
    assert report.passed, report

A finding is a result. Only a command that gives no report at all raises `Error`.
"""

from fatscope._commands import check, diff, doctor
from fatscope._commands import list as list
from fatscope._program import Error, find_program
from fatscope._results import (
    Binary,
    Diagnosis,
    Distribution,
    Failure,
    Finding,
    Image,
    Inventory,
    Problem,
    Report,
    Verdict,
)

# `list` is left out, so that `import *` does not hide the builtin.
__all__ = [
    "Binary",
    "Diagnosis",
    "Distribution",
    "Error",
    "Failure",
    "Finding",
    "Image",
    "Inventory",
    "Problem",
    "Report",
    "Verdict",
    "check",
    "diff",
    "doctor",
    "find_program",
]

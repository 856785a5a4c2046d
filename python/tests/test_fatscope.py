"""Run by tests/it/doctor/search.rs, in testdata/, with a HIP package `ops` installed."""

import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

import fatscope


class Commands(unittest.TestCase):
    def test_check_is_true_only_if_it_passes(self) -> None:
        self.assertTrue(fatscope.check("cuda/healthy.so", gpus=["A100", "H100"]))
        report = fatscope.check(Path("cuda/healthy.so"), gpus="T4")
        self.assertFalse(report)
        self.assertEqual([it.rule for it in report.errors], ["missing-target"])
        self.assertIn("error[missing-target]", repr(report))

    def test_what_cannot_be_read_is_no_pass(self) -> None:
        self.assertEqual(fatscope.check("--absent", gpus="T4").verdict, "incomplete")
        with self.assertRaisesRegex(fatscope.Error, "not a known GPU"):
            fatscope.check("cuda/healthy.so", gpus="X9000")

    def test_list_gives_targets_and_kernels(self) -> None:
        inventory = fatscope.list("cuda/healthy.so", kernels=True)
        self.assertEqual(inventory.targets, {"sm_80", "sm_90", "compute_90"})
        self.assertTrue(inventory.binaries[0].kernels)

    def test_diff_finds_a_lost_gpu(self) -> None:
        report = fatscope.diff("cuda/healthy.so", "cuda/ptx-compute_90.so")
        self.assertIn("lost-target", [it.rule for it in report.errors])

    def test_doctor_follows_sys_path(self) -> None:
        (ops,) = fatscope.doctor(gpus="MI300X").distributions
        self.assertEqual((ops.name, ops.failures[0].cause), ("ops", "no-code"))
        with mock.patch.object(sys, "path", ["imports/old"]):
            self.assertEqual(fatscope.doctor(gpus="MI300X").distributions, ())

    def test_the_module_runs_the_program(self) -> None:
        command = [sys.executable, "-S", "-m", "fatscope", "doctor", "--gpu=MI300X"]
        done = subprocess.run(
            command, capture_output=True, text=True, check=False, cwd="src"
        )
        self.assertEqual(done.returncode, 1)
        self.assertIn("ops 1.0 has no code", done.stdout)


if __name__ == "__main__":
    unittest.main()

//! GPUs under the names that people meet.

use crate::support::{fatscope, json, run, testdata};

#[test]
fn products_that_share_a_number_get_their_own_verdicts() {
    let status = |gpu| run(&["check", "cuda/healthy.so", "--gpu", gpu]).status;
    assert_eq!(status("Quadro RTX 6000"), 1);
    assert_eq!(status("NVIDIA RTX 6000 Ada Generation"), 0);
    assert_eq!(status("RTX 6000"), 2);
}

#[test]
fn check_takes_the_gpus_and_driver_of_a_pasted_machine() {
    let (status, report) =
        json(&["check", "cuda/healthy.so", "--machine", "machines/nvidia-smi.txt"]);
    assert_eq!((status, &report["coverage"]["columns"]), (1, &serde_json::json!(["H100"])));
    assert_eq!(report["findings"][0]["rule"], "driver-too-old");
}

#[cfg(unix)]
#[test]
fn check_takes_this_machines_gpus_and_driver() {
    let mut command = fatscope();
    command.env("PATH", testdata("machines/bin/compatibility"));
    let output = command.args(["check", "cuda/healthy.so", "--gpu", "native"]).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("needs driver 580 or newer for H100"), "{text}");
}

#[test]
fn a_floor_covers_the_gpus_that_the_files_platform_can_have() {
    let floor = |file| run(&["check", file, "--gpu", "sm_80..sm_90"]).stdout;
    let x86 = floor("cuda/healthy.so");
    assert!(x86.starts_with("sm_80..sm_90 covers sm_80, sm_86, sm_89, sm_90\n"), "{x86}");
    assert!(!x86.contains("sm_87") && x86.contains("pass"), "{x86}");
    assert!(floor("cuda/aarch64/healthy.so").contains("covers sm_80, sm_86, sm_87, sm_89, sm_90"));
    assert_eq!(run(&["check", "cuda/healthy.so", "--gpu", "7.5+"]).status, 1);
    assert_ne!(run(&["check", "cuda/healthy.so", "--gpu", "sm_87..sm_87"]).status, 0);
}

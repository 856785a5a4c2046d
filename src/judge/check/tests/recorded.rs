//! The CUDA model against what an H100's driver did.

use std::path::Path;

use serde_json::Value;

use crate::arch::Driver;
use crate::inventory::Kind;
use crate::judge::loader::{Cause, Goal, Launch, Slot, replay, subjects};
use crate::{ScanOptions, scan};

/// The launch of `probe` in a recorded file, and its image as the recording spells it.
fn replayed(record: &Value) -> (Launch, Option<String>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/driver");
    let inventory = scan(&[folder.join(record["file"].as_str().unwrap())], &ScanOptions::default());
    assert_eq!(inventory.problems, []);
    let subject = &subjects(&inventory)[0];
    let probe = subject.slots.keys().find(|&slot| subject.name_of(slot) == Some("probe"));
    let probe = probe.unwrap_or(Slot::from(0));
    let goal = Goal::Gpu("sm_90".parse().unwrap());
    let outcome = replay(subject, goal, Some(Driver::Nvidia(580)), &|_| false).0[probe];
    let spelled = outcome.image.map(|image| match image.version {
        Some(version) if image.kind == Kind::Ptx && version.to_string() != "9.0" => {
            format!("{}@{version}", image.target)
        }
        _ => image.target.to_string(),
    });
    (outcome.launch, spelled)
}

#[test]
fn the_model_chooses_and_fails_as_the_driver_did() {
    let results: Value =
        serde_json::from_str(include_str!("../../../../testdata/driver/results.json")).unwrap();
    let records = ["mixes", "nvcc_fatbins"].map(|key| results[key].as_array().unwrap());
    assert_eq!(records.map(Vec::len), [42, 11]);
    for record in records.into_iter().flatten() {
        let (launch, image) = replayed(record);
        let result = match launch {
            Launch::Native | Launch::Jit => "CUDA_SUCCESS",
            Launch::Fails(Cause::NoImage | Cause::UnlinkedIr) => "CUDA_ERROR_NO_BINARY_FOR_GPU",
            Launch::Fails(Cause::NotInImage) => "CUDA_ERROR_NOT_FOUND",
            Launch::Fails(Cause::DriverTooOld) => "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
            other => panic!("{record}: {other:?}"),
        };
        assert_eq!(record["result"], result, "{record}");
        if let Some(chosen) = record["chosen"].as_str() {
            assert_eq!(image.as_deref(), Some(chosen), "{record}");
        }
    }
}

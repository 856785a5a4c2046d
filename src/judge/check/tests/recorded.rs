//! The CUDA model against what an H100's driver did.

use std::path::Path;

use serde_json::Value;

use crate::arch::Driver;
use crate::inventory::Kind;
use crate::judge::loader::{Cause, Fate, Goal, Slot, replay, subjects};
use crate::{ScanOptions, scan};

/// The fate of `probe` in a recorded file, and its image as the recording spells it.
fn launch(record: &Value) -> (Fate, Option<String>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/driver");
    let inventory = scan(&[folder.join(record["file"].as_str().unwrap())], &ScanOptions::default());
    assert_eq!(inventory.problems, []);
    let subject = &subjects(&inventory)[0];
    let probe = subject.slots.keys().find(|&slot| subject.name_of(slot) == Some("probe"));
    let probe = probe.unwrap_or(Slot::from(0));
    let outcome =
        replay(subject, Goal::Gpu("sm_90".parse().unwrap()), &[Driver::Nvidia(580)])[probe];
    let spelled = outcome.image.map(|image| match image.version {
        Some(version) if image.kind == Kind::Ptx && version.to_string() != "9.0" => {
            format!("{}@{version}", image.target)
        }
        _ => image.target.to_string(),
    });
    (outcome.fate, spelled)
}

#[test]
fn the_model_chooses_and_fails_as_the_driver_did() {
    let results: Value =
        serde_json::from_str(include_str!("../../../../testdata/driver/results.json")).unwrap();
    let records = ["mixes", "nvcc_fatbins"].map(|key| results[key].as_array().unwrap());
    assert_eq!(records.map(Vec::len), [42, 11]);
    for record in records.into_iter().flatten() {
        let (fate, image) = launch(record);
        let result = match fate {
            Fate::Native | Fate::Jit => "CUDA_SUCCESS",
            Fate::Fails(Cause::NoImage | Cause::UnlinkedIr) => "CUDA_ERROR_NO_BINARY_FOR_GPU",
            Fate::Fails(Cause::NotInImage) => "CUDA_ERROR_NOT_FOUND",
            Fate::Fails(Cause::DriverTooOld) => "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
            other => panic!("{record}: {other:?}"),
        };
        assert_eq!(record["result"], result, "{record}");
        if let Some(chosen) = record["chosen"].as_str() {
            assert_eq!(image.as_deref(), Some(chosen), "{record}");
        }
    }
}

//! Folders of compiled kernels that say which GPUs they are for: a build variant of a Hugging Face
//! kernel, and a model in an AOTInductor `.pt2`.

use serde::Deserialize;

use crate::arch::declared::{Declaration, Field};
use crate::inventory::{Artifact, ArtifactKind};
use crate::text_file::decode;

/// Real ones have a few kilobytes, and other programs use these names too.
const LARGEST: usize = 1 << 20;

/// `above` is the path that holds the file's folder.
pub(super) fn is_metadata(above: &str, file: &str) -> bool {
    file == "metadata.json" || (file.ends_with("_metadata.json") && above.ends_with("aotinductor"))
}

/// `None` unless it declares GPUs.
pub(super) fn label(json: &[u8]) -> Option<Artifact> {
    #[derive(Deserialize)]
    struct Metadata {
        backend: Option<Backend>,
        #[serde(rename = "AOTI_DEVICE_KEY")]
        device: Option<String>,
        #[serde(rename = "AOTI_COMPUTE_CAPABILITY")]
        capability: Option<String>,
    }
    #[derive(Deserialize)]
    struct Backend {
        #[serde(rename = "type")]
        kind: String,
        archs: Vec<String>,
    }
    if json.len() > LARGEST {
        return None;
    }
    let declared = match serde_json::from_str(&decode(json)).ok()? {
        Metadata { backend: Some(Backend { kind, archs }), .. }
            if matches!(&*kind, "cuda" | "rocm") =>
        {
            Declaration::new(Field::HuggingFace, &archs.join(" "))
        }
        // PyTorch calls ROCm `cuda` too. Other devices have no number here.
        Metadata { device, capability, .. } if device.as_ref().is_none_or(|it| it == "cuda") => {
            Declaration::new(Field::AotInductor, &capability?)
        }
        _ => None,
    };
    Some(Artifact { declared: Some(declared?), ..Artifact::new(ArtifactKind::Kernels) })
}

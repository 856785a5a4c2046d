use serde_json::json;

use super::{Tree, summary};
use crate::support::{Project, packers};

const ALL: &str = "gfx90a gfx1100 gfx1151";

fn healthy() -> Tree {
    Tree::of("sidecars/aotriton")
}

/// As newer releases ship it: each kernel's archives in one zip file, under names with no ending.
fn zipped() -> Tree {
    let (mut tree, archives) = healthy().split(".aks2");
    for (path, archive) in archives.files() {
        let (kernel, _) = path.rsplit_once('/').unwrap();
        tree = tree.with(&format!("{kernel}.zip"), packers::zip(&[("Q=fp16", archive)], 0));
    }
    tree
}

#[test]
fn an_archive_lists_the_same_images_however_far_it_is_decoded() {
    let project = healthy().project();
    let archive = "in/aotriton.images/amd-gfx11xx/flash/attn_fwd/FONLY__gfx11xx.aks2";
    let binary =
        |flags| project.json(&format!("list {archive} --images {flags}")).1["binaries"][0].take();
    let quick = binary("");
    assert_eq!(quick, binary("--verify"));
    assert_eq!(quick["kernels"], json!(["attn_fwd"]));
    let images = quick["units"][0]["images"].as_array().unwrap();
    let targets: Vec<_> = images.iter().map(|image| &image["target"]).collect();
    assert_eq!(targets, ["gfx1100", "gfx1151", "gfx1100", "gfx1151"]);
}

#[test]
fn a_pack_serves_the_gpus_that_it_has_images_for() {
    for tree in [healthy(), zipped()] {
        assert_eq!(tree.summary(), ALL);
        assert_eq!(summary(&tree.project(), "in/libattention.so"), ALL);
        assert_eq!(tree.clone().without("libattention").summary(), ALL);
        assert_eq!(tree.clone().without("gfx11xx").summary(), "gfx90a");
        assert_eq!(
            tree.without("bwd_kernel_dq").summary(),
            "gfx1100 gfx1151; gfx90a: missing amd-gfx90a/flash/bwd_kernel_dq"
        );
    }
}

#[test]
fn an_empty_archive_is_a_lack_and_a_cut_one_is_damage() {
    let mut tree = healthy();
    let archive = std::mem::take(tree.file("bwd_kernel_dq"));
    assert_eq!(
        tree.summary(),
        "gfx1100 gfx1151; gfx90a: empty amd-gfx90a/flash/bwd_kernel_dq/FONLY__gfx90a.aks2"
    );
    let project = Project::new();
    for length in [4, 12, 16, 100, archive.len() - 1] {
        let run = project.write("cut.aks2", &archive[..length]).run("list cut.aks2");
        assert_eq!(run.status, 2, "{length}");
        assert!(run.stdout.contains("AOTriton archive"), "{}", run.stdout);
    }
}

#[test]
fn images_are_required_for_each_requested_gpu() {
    for tree in [healthy(), zipped()] {
        let project = tree.project();
        project.assert_finds("check in --strict", &[]);
        project.assert_finds("check in.zip --gpu MI210,gfx1151", &[]);
        project.assert_finds("check in --gpu gfx1103", &["error missing-sidecar gfx1103"]);
        tree.without("bwd_kernel_dq").write(&project, "new");
        project.assert_finds("check new", &["error missing-sidecar gfx90a"]);
        assert_eq!(project.run("diff in new").status, 1);
    }
}

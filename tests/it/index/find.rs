//! `find`.

use serde_json::{Value, json};

use super::server::{Server, reply};
use super::simple::{File, Form, index, wheel};
use super::{HEALTHY, User};

/// For an A100. It is all for a later GPU.
const TOO_NEW: &str = "cuda/ptx-compute_90.so";
const PARTIAL: &str = "cuda/kernel-hidden-from-sm_80.so";
const CPU_ONLY: &str = "cuda/host-only.so";

/// `x` 1.0, 2.0 and so on.
fn releases(fixtures: &[&str]) -> Vec<File> {
    (1..).zip(fixtures).map(|(number, fixture)| wheel(&format!("x-{number}.0"), fixture)).collect()
}

#[test]
fn the_newest_release_that_runs_takes_few_downloads_and_then_none() {
    for (form, newest) in [(Form::Html, 5), (Form::Json, 27)] {
        let mut fixtures = [CPU_ONLY; 32];
        fixtures[newest..].fill(TOO_NEW);
        fixtures[newest - 2..newest].fill(HEALTHY);
        let index = index(form, releases(&fixtures));
        let user = User::of(&index);
        let command = format!("  pip install x=={newest}.0 --index-url {}\n", index.simple());
        let texts = [&*command, "native on A100", "32.0 has no code for A100", "not tried: 31.0"];
        user.sees("find X --gpu A100", 0, &texts);
        assert!(index.downloads().len() <= 6);
        user.sees("find x --gpu A100", 0, &texts);
        user.sees(&format!("doctor pypi:x=={newest}.0 --gpu A100"), 0, &["native"]);
        user.sees(
            &format!("doctor pypi:x=={}.0 --gpu A100", newest + 1),
            1,
            &["fatscope find x --gpu A100"],
        );
        assert_eq!(index.downloads(), [""; 0]);
    }
}

#[test]
fn native_code_beats_jit_and_a_partial_release_says_what_it_lacks() {
    let jit = "cuda/ptx-compute_90.so";
    for (fixtures, arguments, texts) in [
        (&[HEALTHY, jit, jit][..], "x --gpu H100", &["x 1.0, native on H100"][..]),
        (&[CPU_ONLY, jit, jit], "x --gpu H100", &["x 3.0, JIT on H100"]),
        (&[HEALTHY, HEALTHY], "'x<2' --gpu H100", &["x==1.0"]),
        (&[PARTIAL], "x --gpu A100", &["partial on A100", "1.0 lacks 1 of 2 kernels in libx.so"]),
        (
            &["cuda/healthy-cuda12.so", HEALTHY],
            "x --gpu H100 --driver 535",
            &["x==1.0", "needs driver"],
        ),
        (&["hip/healthy.so", HEALTHY], "x --gpu MI250", &["x==1.0"]),
        (&[HEALTHY, TOO_NEW], "x --gpu A100,gfx1103", &["x 1.0, native on A100 and nothing for"]),
    ] {
        User::of(&index(Form::Json, releases(fixtures))).sees(
            &format!("find {arguments}"),
            0,
            texts,
        );
    }
}

#[test]
fn that_none_runs_is_said_only_when_all_were_tried() {
    let mut fixtures = [TOO_NEW; 9];
    let none = index(Form::Html, releases(&fixtures));
    User::of(&none).sees("find x --gpu A100", 1, &["no release of x runs on A100"]);
    assert_eq!(none.downloads().len(), 9);

    fixtures[7] = HEALTHY;
    User::of(&index(Form::Json, releases(&fixtures))).sees("find x --gpu A100", 0, &["x==8.0"]);

    let mut files = releases(&[TOO_NEW; 2]);
    files[0] = File { bytes: b"PK\x03\x04".to_vec(), sha256: None, ..files[0].clone() };
    User::of(&index(Form::Json, files)).sees("find x --gpu A100", 2, &["1.0 could not be read"]);
    User::of(&none).sees("find y --gpu A100", 2, &["there is no project y"]);
}

#[test]
fn downloads_stop_at_the_budget() {
    for form in [Form::Html, Form::Json] {
        let files = releases(&[HEALTHY, TOO_NEW, TOO_NEW]);
        let budget = files[2].bytes.len() * 3 / 2;
        let index = index(form, files);
        let user = User::of(&index);
        user.sees("find x --gpu A100 --budget 1K", 2, &["not tried: 3.0 to 1.0", "--budget"]);
        let line = format!("find x --gpu A100 --budget {budget}");
        user.sees(&line, 2, &["not tried: 2.0 to 1.0", "downloaded: 1 wheel", "--budget"]);
        user.sees("find x --gpu A100 --budget 1G", 0, &["x==1.0", "downloaded: 2 wheels"]);
    }
}

#[test]
fn all_gives_each_release_against_each_gpu() {
    let index = index(Form::Json, releases(&[CPU_ONLY, HEALTHY, PARTIAL, TOO_NEW]));
    let user = User::of(&index);
    let table = "| `x` | `A100` | `H100` |\n|---|---|---|\n| `4.0` | **fails** | JIT |\n\
        | `3.0` | partial | native |\n| `2.0` | native | native |\n| `1.0` | no device code | no device code |\n";
    user.sees("find x --gpu H100,A100 --all --format markdown", 0, &[table]);
    let document: Value =
        serde_json::from_str(&user.run("find x --gpu H100,A100 --all --format json").stdout)
            .unwrap();
    assert_eq!(document["tried"][0]["states"], json!(["fails", "jit"]));
    assert_eq!((&document["found"]["version"], &document["downloads"]), (&json!("3.0"), &json!(0)));
}

#[test]
fn pytorchs_own_indexes_are_tried_unless_an_index_is_given() {
    let main = index(Form::Json, vec![wheel("torch-3.0", TOO_NEW), wheel("torch-1.0", HEALTHY)]);
    let builds = [
        ("torch-3.0+cpu", CPU_ONLY),
        ("torch-3.0+cu130", TOO_NEW),
        ("torch-3.0+cu132", TOO_NEW),
        ("torch-3.0+rocm7.1", "hip/healthy.so"),
        ("torch-2.0+cu126", HEALTHY),
        ("torch-1.0+cu118", HEALTHY),
    ];
    let own = index(Form::Html, builds.map(|(release, fixture)| wheel(release, fixture)).to_vec());
    let user = User::of(&main).with("FATSCOPE_PYTORCH_INDEX", &format!("{}/whl", own.url));
    let command = |version, toolkit| {
        format!("torch=={version}+{toolkit} --index-url {}/whl/{toolkit}\n", own.url)
    };
    user.sees("find torch --gpu A100", 0, &[&command("2.0", "cu126")]);
    assert_eq!(own.downloads(), ["3.0+cu130", "2.0+cu126"]);
    user.sees("find torch --gpu MI250", 0, &[&command("3.0", "rocm7.1")]);

    own.requests();
    user.sees(&format!("find torch --gpu A100 --index-url {}", main.simple()), 0, &["torch==1.0 "]);
    assert!(own.requests().is_empty());

    let blocked = Server::start(|_| reply(403, &[], ""));
    let user = User::of(&main).with("FATSCOPE_PYTORCH_INDEX", &blocked.url);
    user.sees(
        "find torch --gpu A100",
        0,
        &["torch==1.0 ", "not tried: PyTorch's own indexes", "403"],
    );
    user.sees("find torch --gpu MI250", 2, &["403"]);
}

#[test]
fn the_command_names_the_indexes_and_no_password() {
    let (main, extra) = (index(Form::Json, Vec::new()), index(Form::Json, releases(&[HEALTHY])));
    let (a, b) = (main.simple(), extra.simple());
    let secret = b.replace("//", "//me:s3cret@");
    let line = format!("find x --gpu A100 --index-url {a} --index-url {secret}");
    User::of(&main).sees(&line, 0, &[&format!("x==1.0 --index-url {a} --extra-index-url {b}\n")]);
    // An option would override the URL that holds the password.
    User::new().with("PIP_INDEX_URL", &secret).sees(
        "find x --gpu A100",
        0,
        &["pip install x==1.0\n"],
    );
}

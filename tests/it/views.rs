//! Every view says what `check` says, and `check` says what the GPU did.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{fixtures, json, run};

/// By GPU: `native`, `jit` or `partial`. Any other GPU runs nothing.
type States = BTreeMap<String, &'static str>;

fn bare(gpu: &str) -> String {
    gpu.trim_start_matches("intel_gpu_").to_owned()
}

/// The lines that end the default listing.
fn listed(path: &str) -> States {
    let text = run(&["list", path, "--with-libs"]).stdout;
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let text = text.split(" note: ").next().unwrap();
    let mut marks = Vec::new();
    for (label, state) in
        [("runs on: ", "native"), ("runs by JIT on: ", "jit"), ("partial on: ", "partial")]
    {
        marks.extend(text.match_indices(label).map(|(at, _)| (at, at + label.len(), state)));
    }
    marks.sort();
    let ends = marks.iter().skip(1).map(|mark| mark.0).chain([text.len()]);
    let mut states = States::new();
    for (&(_, start, state), end) in marks.iter().zip(ends) {
        let words = text[start..end].split('(').next().unwrap().split([' ', ';']);
        let gpus = words.filter(|word| !["", "NVIDIA", "AMD", "Intel"].contains(word));
        states.extend(gpus.map(|gpu| (gpu.to_owned(), state)));
    }
    states
}

fn tabled(path: &str) -> States {
    let mut states = States::new();
    for row in run(&["list", path, "--with-libs", "--format=markdown"]).stdout.lines().skip(2) {
        let [_, _, gpus, _, runs, ..] = row.split('|').collect::<Vec<_>>()[..] else { continue };
        let words = [("natively", "native"), ("by JIT", "jit"), ("partial", "partial")];
        let (_, state) = words.into_iter().find(|it| runs.trim().starts_with(it.0)).unwrap();
        states.extend(gpus.split(',').map(|gpu| (gpu.trim_matches([' ', '`']).to_owned(), state)));
    }
    states
}

/// What the matrix of a check adds up to, which must be what its errors say.
fn checked(path: &str, gpus: &str) -> States {
    let (_, report) = json(&["check", path, "--with-libs", "--gpu", gpus]);
    let items = |value: &Value| value.as_array().unwrap().clone();
    let errors = items(&report["findings"]).into_iter().filter(|it| it["level"] == "error");
    let (errors, rows): (Vec<_>, _) = (errors.collect(), items(&report["coverage"]["rows"]));
    let mut states = States::new();
    for (column, gpu) in items(&report["coverage"]["columns"]).iter().enumerate() {
        let cells = rows.iter().filter_map(|row| row["cells"][column]["support"].as_str());
        let cells: Vec<_> = cells.collect();
        let all_in = |words: &[&str]| cells.iter().all(|cell| words.contains(cell));
        let fails = errors.iter().any(|it| it["target"] == *gpu || it["target"].is_null());
        if !cells.is_empty() {
            assert_eq!(all_in(&["native", "jit"]), !fails, "{path} on {gpu}: {cells:?}");
        }
        let state = match () {
            _ if all_in(&["missing"]) => continue,
            _ if all_in(&["native"]) => "native",
            _ if all_in(&["native", "jit"]) => "jit",
            _ => "partial",
        };
        states.insert(bare(gpu.as_str().unwrap()), state);
    }
    states
}

fn assert_doctor_agrees(path: &str, gpus: &str, states: &States) {
    let (_, report) = json(&["doctor", path, "--with-libs", "--gpu", gpus]);
    let [distribution] = &report["distributions"].as_array().unwrap()[..] else { return };
    // Only doctor asks for the toolkit's libraries, which no fixture comes with.
    let is_import = |it: &Value| it["cause"] == "missing-library";
    if distribution["failures"].as_array().unwrap().iter().any(is_import) {
        return;
    }
    let said = distribution["states"].as_array().unwrap();
    for (gpu, said) in report["gpus"].as_array().unwrap().iter().zip(said) {
        let state = states.get(&bare(gpu["target"].as_str().unwrap())).copied();
        let allowed = match state {
            Some("partial") => &["partial", "fails"][..],
            Some(whole) => &[whole],
            None => &["fails", "unused"],
        };
        assert!(
            allowed.contains(&said.as_str().unwrap()),
            "{path} on {gpu}: {said}, not {state:?}"
        );
    }
}

fn assert_claims_are_kept(path: &str, states: &States) {
    let properties =
        run(&["list", path, "--with-libs", "--variant-properties", "--format=tsv"]).stdout;
    for value in properties.lines().filter_map(|it| it.split_once("_arch :: ")).map(|it| it.1) {
        let gpu = value.split_once('_').map_or(value.to_owned(), |(it, _)| format!("sm_{it}"));
        let is_whole = matches!(states.get(&gpu), Some(&("native" | "jit")));
        assert!(is_whole || !is_known(&gpu), "{path} claims {value}");
    }
    let policy: toml::Table = run(&["init", path, "--with-libs"]).stdout.parse().unwrap();
    for gpu in policy.get("gpus").and_then(toml::Value::as_array).into_iter().flatten() {
        let gpu = bare(gpu.as_str().unwrap());
        assert!(states.contains_key(&gpu) || !is_known(&gpu), "init promises {gpu} for {path}");
    }
}

/// AdaptiveCpp's `generic` runs on every GPU that an x86-64 machine can have.
fn known() -> &'static States {
    static KNOWN: std::sync::LazyLock<States> =
        std::sync::LazyLock::new(|| listed("adaptivecpp/generic.so"));
    &KNOWN
}

fn is_known(gpu: &str) -> bool {
    known().contains_key(gpu)
}

#[test]
fn every_view_agrees_with_check_and_with_the_recorded_launches() {
    assert!(known().len() > 80);
    let gpus = known().keys().cloned().collect::<Vec<_>>().join(",");
    let mut recorded: BTreeMap<_, _> = crate::launches::recorded().into_iter().collect();
    let compare = |path: &str, ran: Option<bool>| {
        let states = checked(path, &gpus);
        for mut view in [listed(path), tabled(path)] {
            view.retain(|gpu, _| is_known(gpu));
            assert_eq!(view, states, "{path}");
        }
        assert_doctor_agrees(path, &gpus, &states);
        assert_claims_are_kept(path, &states);
        let is_whole = matches!(states.get("sm_90"), Some(&("native" | "jit")));
        assert!(ran.is_none_or(|ran| ran == is_whole), "{path}");
    };
    // One run shows every fixture that disagrees.
    let mut disagreeing = Vec::new();
    for (path, _) in fixtures() {
        let ran = recorded.remove(path);
        disagreeing.extend(std::panic::catch_unwind(|| compare(path, ran)).err().map(|_| path));
    }
    assert!(disagreeing.is_empty(), "{disagreeing:?}");
    assert_eq!(recorded, BTreeMap::new());
}

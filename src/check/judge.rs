//! Puts each subject to its request, and gathers the report.

use std::collections::BTreeSet;

use super::case::{Case, Damage, Surroundings};
use super::gaps::Assessment;
use super::loader::Want;
use super::rules::{consistency, contents, host, listed, requested};
use super::subject::{Subject, file_name};
use super::{Coverage, CoverageRow, Finding, Level, Report, Request, Rule, matrix};
use crate::inventory::{Binary, Inventory};
use crate::pattern::Pattern;

/// Judges an inventory read to `Depth::Host`, or to `Depth::Bodies` for hollow kernels.
///
/// `narrowed` gives the request for a path that a policy overrides; other paths get `request`.
/// Findings have their rules' default levels; `hollow-kernel`, once asked for, is a warning.
pub(crate) fn judge(
    inventory: &Inventory,
    request: &Request,
    narrowed: &(dyn Fn(&[String]) -> Option<Request> + Sync),
) -> Report {
    let mut requests = vec![request.clone()];
    let class = |binary: &Binary| {
        let Some(own) = narrowed(&binary.path) else { return 0 };
        requests.iter().position(|known| *known == own).unwrap_or_else(|| {
            requests.push(own);
            requests.len() - 1
        })
    };
    let classes: Vec<_> = inventory.binaries.iter().map(class).collect();
    let subjects = Subject::group(inventory, |index| classes[index]);
    let around = Surroundings::new(inventory);
    let mut cases = cases(&around, &subjects, &requests, &classes);
    let unmatched = unmatched_patterns(&requests, &cases);
    // A `--kernel` that matches nothing fails, and narrows nothing: the cause may lie elsewhere.
    let widen = |request: &Request| Request { kernels: Vec::new(), ..request.clone() };
    let widened: Vec<_> = requests.iter().map(widen).collect();
    if cases.iter().all(|case| case.is_left_out() && case.matched.is_empty()) {
        cases = self::cases(&around, &subjects, &widened, &classes);
    }

    let mut report = Report {
        problems: inventory.problems.clone(),
        notes: inventory.notes.clone(),
        excluded: inventory.excluded.clone(),
        ..Report::default()
    };
    report.notes.extend(inventory.binaries.iter().flat_map(host::notes));
    let columns = columns(&requests, &cases);
    report.coverage = Coverage {
        columns: columns.iter().map(|(_, name)| name.clone()).collect(),
        rows: Vec::new(),
    };
    for case in &cases {
        judge_case(case, &columns, &mut report);
    }
    // What could not be read may hold anything.
    if inventory.problems.is_empty() {
        let whole = whole_input(inventory, &requests, &cases, &report.findings);
        report.findings.extend(whole.into_iter().chain(unmatched));
    }
    report
}

fn cases<'c, 'a>(
    around: &'c Surroundings<'a>,
    subjects: &'c [Subject<'a>],
    requests: &'c [Request],
    classes: &[usize],
) -> Vec<Case<'c, 'a>> {
    let request = |subject: &Subject| &requests[classes[subject.members[0].index]];
    subjects.iter().map(|subject| Case::new(around, subject, request(subject))).collect()
}

fn columns(requests: &[Request], cases: &[Case]) -> Vec<(Want, String)> {
    let mut columns: Vec<(Want, String)> = Vec::new();
    let targets = requests.iter().flat_map(|request| &request.expect);
    let gpus = requests.iter().flat_map(|request| &request.gpus);
    let unasked = cases.iter().filter(|case| !case.request.asks() && !case.is_left_out());
    let mut own = Vec::from_iter(unasked.flat_map(|case| matrix::own_wants(case.subject)));
    own.sort_by_key(|want| (want.target(), *want));
    let asked = targets
        .map(|&target| (Want::Image(target), target.to_string()))
        .chain(gpus.map(|gpu| (Want::Gpu(gpu.arch), gpu.name.clone())));
    for column in asked.chain(own.into_iter().map(|want| (want, want.target().to_string()))) {
        if !columns.contains(&column) {
            columns.push(column);
        }
    }
    columns
}

fn judge_case(case: &Case, columns: &[(Want, String)], report: &mut Report) {
    report.findings.extend(host::findings(case));
    if case.is_left_out() {
        return;
    }
    let mut assessments = Vec::new();
    for (want, label) in
        case.request.wants().into_iter().filter(|(want, _)| case.answers_for(*want))
    {
        let assessment = Assessment::new(case, want);
        report.findings.extend(requested::findings(case, &assessment, &label));
        report.notes.extend(requested::suffix_note(case, &assessment));
        assessments.push(assessment);
    }
    if !case.request.asks() {
        report.findings.extend(consistency::findings(case));
    }
    report.findings.extend(contents::findings(case, &assessments));

    let cell = |&(want, _): &(Want, String)| {
        if case.request.asks() {
            return Some(matrix::cell(case, assessments.iter().find(|it| it.want == want)?));
        }
        case.answers_for(want).then(|| matrix::cell(case, &Assessment::new(case, want)))
    };
    // A row for a damaged binary would call unread code native.
    if case.damage == Damage::None {
        let cells: Vec<_> = columns.iter().map(cell).collect();
        if cells.iter().any(Option::is_some) {
            report.coverage.rows.push(CoverageRow { path: case.subject.path.clone(), cells });
        }
    }
}

fn whole_input(
    inventory: &Inventory,
    requests: &[Request],
    cases: &[Case],
    so_far: &[Finding],
) -> Vec<Finding> {
    let mut findings = Vec::new();
    let has_code =
        |case: &Case| !case.subject.modules.is_empty() || case.subject.kpack_targets().is_some();
    if !cases.iter().any(has_code) {
        if !so_far.iter().any(|finding| finding.rule == Rule::NoDeviceCode) {
            findings.push(no_device_code(inventory));
        }
        if inventory.binaries.iter().all(|binary| binary.units.is_empty()) {
            return findings;
        }
    }

    let judged = || cases.iter().filter(|case| !case.is_left_out());
    let mut seen = BTreeSet::new();
    for (want, label) in
        requests.iter().flat_map(Request::wants).filter(|(want, _)| seen.insert(*want))
    {
        if !judged().any(|case| case.request.asks_for(want) && case.answers_for(want)) {
            let message = format!("no binary has code for {label}");
            let mut finding = Finding::new(Rule::MissingTarget, Level::Error, &[], message);
            finding.target = Some(want.target().to_string());
            let targets: BTreeSet<_> = judged().flat_map(|case| &case.subject.targets).collect();
            if !targets.is_empty() {
                finding.details.push(format!("the input has: {}", listed(targets)));
            }
            finding.help = "the backend for it was not built, or not packaged".to_owned();
            findings.push(finding);
        }
    }
    findings
}

fn unmatched_patterns(requests: &[Request], cases: &[Case]) -> Vec<Finding> {
    let matched: BTreeSet<_> = cases.iter().flat_map(|case| &case.matched).copied().collect();
    let patterns = requests.iter().flat_map(Request::patterns).map(Pattern::as_str);
    let finding = |pattern: &&str| {
        let message = "no kernel matches a name that was asked for".to_owned();
        let mut finding = Finding::new(Rule::MissingKernel, Level::Error, &[], message);
        finding.details.push(format!("pattern: {pattern}"));
        finding.help = "a pattern must match a whole name, as '*gemm*' can; \
                        `fatscope list --kernels` shows the names"
            .to_owned();
        finding
    };
    BTreeSet::from_iter(patterns).difference(&matched).map(finding).collect()
}

fn no_device_code(inventory: &Inventory) -> Finding {
    let name = match &inventory.inputs[..] {
        only @ [_] => file_name(only),
        _ => "the input",
    };
    let has_stubs = inventory.binaries.iter().any(|binary| !binary.units.is_empty());
    let what = if has_stubs { "only images without kernels" } else { "no device code" };
    let mut finding =
        Finding::new(Rule::NoDeviceCode, Level::Error, &[], format!("{name} has {what}"));
    finding.help = "check the path, and that the build found its GPU compiler; if the kernels are \
                    in a library that it loads, pass --with-libs"
        .to_owned();
    finding
}

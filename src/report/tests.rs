//! Every format, given hostile names in every field and far more of everything than fits.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::*;
use crate::demangle::Demangler;
use crate::inventory::{Binary, Body, Image, Inventory, Kernels, Kind, Problem, Unit};
use crate::judge::check::{Finding, Level, Origin, Report, Rule};
use crate::judge::support::{Cell, Coverage, CoverageRow, Support};

const DEMANGLER: Demangler = Demangler { max_depth: 256, jobs: 1 };

const HOSTILE: &[&str] = &[
    "::error::x ::stop-commands::x %0A::error::y",
    " \u{a0}::warning::x\n::error::x\r::error::x",
    "##[error]x ###vso[task.complete]",
    "\x1b[2J\x1b]0;title\x07\u{9b}31m\x7f\0\x1f",
    "a\tb \u{202e}os.evil\u{2066}\u{2028}\u{ffff}",
    "</script><script>alert(1)</script><img src=x onerror=alert(1)>",
    "]]><!-- \" onmouseover=\"x' &amp; </testcase>",
    "a|b\\|c `x` ``` ```` [link](//host) <b>**bold**</b>\\",
];

/// `count` binaries and findings, with `name` wherever text from an input can go.
fn judged(name: &str, count: usize, gpus: usize) -> (Inventory, Report) {
    let (mut inventory, mut report) = (Inventory::default(), Report::default());
    let kernels = vec![name.to_owned(), format!("_Z{}{name}v", name.len())];
    let columns = (0..gpus).map(|gpu| format!("sm_{}", 50 + gpu)).collect();
    report.coverage = Coverage { columns, rows: Vec::new() };
    for index in 0..count {
        let path = vec![name.to_owned(), format!("{name}{index}")];
        let mut image = Image::new("sm_80".parse().unwrap(), Kind::Cubin);
        image.kernels = Kernels::Known([0, 1].into());
        image.bodies = [Body::new(64, None); 2].into();
        let units = vec![Unit { images: vec![image], ..Unit::default() }];
        inventory.binaries.push(Binary {
            path: path.clone(),
            kernels: Some(kernels.clone()),
            units,
            ..Binary::default()
        });

        let level = [Level::Error, Level::Warning, Level::Note][index % 3];
        report.findings.push(Finding {
            kernels: kernels.clone(),
            help: name.repeat(9),
            details: vec![name.to_owned()],
            at_run_time: Some("No kernel named {kernel} was found".into()),
            origin: Some(Origin { file: name.to_owned(), line: Some(3) }),
            ..Finding::blank(Rule::MissingTarget, level, &path, name.to_owned())
        });
        let cell = Cell {
            support: Support::Partial,
            launching: 1,
            kernels: 2,
            oldest_driver: Some("525".to_owned()),
        };
        report.coverage.rows.push(CoverageRow {
            artifact: None,
            path: path.clone(),
            cells: vec![Some(cell); gpus],
        });
        inventory.problems.push(Problem { path: path.clone(), message: name.to_owned() });
        inventory.excluded.push(path);
    }
    inventory.inputs = vec![name.to_owned()];
    inventory.notes = inventory.problems.clone();
    report.preamble = vec![name.to_owned()];
    report.problems = inventory.problems.clone();
    report.notes = inventory.notes.clone();
    report.excluded = inventory.excluded.clone();
    (inventory, report)
}

fn rendered(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn findings((inventory, report): &(Inventory, Report), format: Format, look: Look) -> String {
    let judgement = Judgement { report, inventory, old: None, demangler: DEMANGLER };
    rendered(|out| judgement.write(format, out, look))
}

fn listing(inventory: &Inventory, view: &str, format: Format, look: Look) -> String {
    let views = Views {
        kernels: view == "kernels",
        images: view == "images",
        sizes: view == "sizes",
        ..Views::default()
    };
    let listing =
        Listing::new(inventory.clone(), views, &Filter::new(&[], &[]).unwrap(), DEMANGLER, false);
    rendered(|out| listing.write(format, out, look))
}

const VIEWS: [&str; 4] = ["overview", "kernels", "images", "sizes"];

fn ordinary() -> Look {
    Look::new(80, false, false)
}

#[test]
fn no_name_acts_on_a_terminal_or_a_ci_log_in_any_format() {
    let looks = [ordinary(), Look::new(41, false, false), Look::new(80, false, true)];
    for (name, look) in HOSTILE.iter().flat_map(|name| looks.map(|look| (name, look))) {
        let judged = judged(name, 3, if look.width < 80 { 12 } else { 2 });
        let mut outputs = Vec::new();
        for &format in Format::FOR_FINDINGS {
            outputs.push((format, findings(&judged, format, look)));
        }
        for &format in Format::FOR_LISTINGS {
            outputs.extend(VIEWS.map(|view| (format, listing(&judged.0, view, format, look))));
        }
        outputs.push((Format::Table, rendered(|out| write_error(out, name, look))));
        for (format, output) in outputs {
            for line in output.split('\n') {
                let is_separator = |character| format == Format::Tsv && character == '\t';
                let is_ours = format == Format::Github && line.contains(" title=fatscope ");
                let is_heading = format == Format::Markdown && line.starts_with("##");
                assert!(
                    !line.contains(|c| text::is_hazard(c) && !is_separator(c)),
                    "{format:?}: {line:?}"
                );
                assert!(is_ours || !line.trim_start().starts_with("::"), "{format:?}: {line}");
                assert!(is_heading || !line.contains("##"), "{format:?}: {line}");
            }
        }
    }
}

/// Asserts that the parts of a format that are ours do not depend on the names.
fn assert_same_structure<T: PartialEq + std::fmt::Debug>(
    structure: impl Fn(&(Inventory, Report)) -> T,
) {
    let expected = structure(&judged("harmless", 3, 2));
    for name in HOSTILE {
        assert_eq!(structure(&judged(name, 3, 2)), expected, "{name:?}");
    }
}

#[test]
fn no_name_adds_a_tsv_field_or_line() {
    assert_same_structure(|(inventory, _)| {
        VIEWS.map(|view| {
            listing(inventory, view, Format::Tsv, ordinary())
                .replace(|c| c != '\t' && c != '\n', "")
        })
    });
}

#[test]
fn no_name_adds_an_annotation_or_a_property() {
    assert_same_structure(|judged| {
        let output = findings(judged, Format::Github, ordinary());
        let commands = output.lines().filter_map(|line| line.strip_prefix("::")?.split_once("::"));
        let shape =
            |(head, body): (&str, &str)| (head.matches(',').count(), body.matches("%0A").count());
        commands.map(shape).collect::<Vec<_>>()
    });
}

#[test]
fn no_name_adds_an_xml_element() {
    assert_same_structure(|judged| {
        let output = findings(judged, Format::Junit, ordinary());
        let document = roxmltree::Document::parse(&output).unwrap();
        let shape =
            |node: roxmltree::Node| (node.tag_name().name().to_owned(), node.attributes().len());
        document.descendants().map(shape).collect::<Vec<_>>()
    });
}

#[test]
fn no_name_adds_an_html_tag_or_attribute() {
    assert_same_structure(|judged| {
        let pages = [
            findings(judged, Format::Html, ordinary()),
            listing(&judged.0, "overview", Format::Html, ordinary()),
        ];
        pages.map(|page| page.replace(|character| !"<>\"".contains(character), ""))
    });
}

#[test]
fn no_name_leaves_its_markdown_code_span() {
    assert_same_structure(|judged| {
        let output = findings(judged, Format::Markdown, ordinary());
        let mut is_in_block = false;
        let events =
            Parser::new_ext(&output, Options::ENABLE_TABLES).filter_map(|event| match event {
                Event::Code(_) => Some("code".to_owned()),
                Event::Text(_) if is_in_block => None,
                _ => {
                    is_in_block = matches!(event, Event::Start(Tag::CodeBlock(_)));
                    Some(format!("{event:?}"))
                }
            });
        events.collect::<Vec<_>>()
    });
}

#[test]
fn json_gives_names_back_exactly() {
    for name in HOSTILE {
        let judged = judged(name, 1, 1);
        let report: serde_json::Value =
            serde_json::from_str(&findings(&judged, Format::Json, ordinary())).unwrap();
        assert_eq!(report["findings"][0]["kernels"][0], *name);
        let inventory: Inventory =
            serde_json::from_str(&listing(&judged.0, "kernels", Format::Json, ordinary())).unwrap();
        assert_eq!(inventory.binaries[0].kernels, judged.0.binaries[0].kernels);
    }
}

#[test]
fn markdown_fits_a_github_comment() {
    let output = findings(&judged(&"long`".repeat(200), 300, 200), Format::Markdown, ordinary());
    assert!(output.len() < 65_536, "{}", output.len());
    assert!(
        output.contains("### Errors\n\n```text\nerror[missing-target]")
            && output.contains(" more, which")
    );
}

#[test]
fn long_output_folds_to_a_screenful_or_two_and_all_unfolds_it() {
    let judged = judged("libx", 300, 40);
    let mut outputs = vec![findings(&judged, Format::Table, ordinary())];
    outputs.extend(VIEWS.map(|view| listing(&judged.0, view, Format::Table, ordinary())));
    for output in outputs {
        assert!(output.lines().count() < 300 && output.contains("(--all shows them)"), "{output}");
        assert!(output.lines().all(|line| line.len() <= 80), "{output}");
    }
    let unfolded = findings(&judged, Format::Table, Look::new(80, false, true));
    assert_eq!(unfolded.matches("[missing-target]").count(), 300);
    assert!(!unfolded.contains("--all"));
}

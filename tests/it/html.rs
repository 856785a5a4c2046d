//! The HTML report's order and its search.

use std::process::Command;

use crate::support::{Project, run};

#[test]
fn the_picture_comes_first_when_sizes_were_asked_for() {
    let is_first = |flags: &[&str]| {
        let page = run(&[&["cuda/healthy.so", "--format", "html"], flags].concat()).stdout;
        page.find("id=\"sizes\"").unwrap() < page.find("id=\"coverage\"").unwrap()
    };
    assert!(is_first(&["--sizes"]) && !is_first(&[]));
}

#[test]
#[ignore = "needs chromium"]
fn the_search_finds_source_files_and_gpus() {
    let project = Project::new();
    let page = run(&["driver/one_unit_lacks_sm90", "--format", "html"]).stdout;
    project.write("report.html", page);
    let found = |words: &str| {
        let mut browser = Command::new("chromium");
        browser.args(["--headless", "--no-sandbox", "--disable-background-networking"]);
        browser.args(["--virtual-time-budget=10000", "--dump-dom"]);
        browser.arg(format!("--user-data-dir={}/profile", project.path().display()));
        browser.arg(format!("file://{}/report.html#{words}", project.path().display()));
        let dom = String::from_utf8(browser.output().unwrap().stdout).unwrap();
        dom.split_once("<tbody>").unwrap().1.matches("<td title=").count()
    };
    assert_eq!(["rtx%204090", "H100", "sm90_b.cu", "T4"].map(found), [2, 1, 1, 0]);
}

//! Everything that an index or a user says about packages, read without the network.

use super::netrc::Netrc;
use super::url::{Login, Url};
use super::{Index, Installation, Platform, Project, Python, Requirement, WheelName, page, shown};

/// The first line is an argument or an option's value, and the rest a page or a `.netrc`.
pub fn index(bytes: &[u8]) {
    let text = crate::text_file::decode(bytes);
    let (line, rest) = text.split_once('\n').unwrap_or((&text, ""));
    shown(line);
    Netrc::parse(rest).login(Some(line));
    let python = Python::parse(line).or_else(|_| Python::parse("3.12")).ok();
    let platform = Platform::parse(line).or_else(|_| Platform::parse("manylinux_2_28_x86_64")).ok();
    let own = Installation::new(python, platform);

    let index = Index::new("https://index.test/simple", false, "").unwrap();
    let mut url = Url::parse(line).and_then(|it| it.folder("x")).unwrap_or(index.url.clone());
    // No link can state a user as long as the whole input.
    let user = "u".repeat(text.len() * 3 + 1);
    url.login = Some(Login { user: user.clone(), password: String::new() });
    let mut project = Project::default();
    project.add("x", &index, url.clone(), page::wheels(rest).unwrap_or_default());
    let requirement = Requirement::parse(line).or_else(|_| Requirement::parse("x")).unwrap();
    let _ = project.releases(&requirement, &own);
    WheelName::parse(line).map(|new| project.predecessor(&new));
    for link in project.wheels.iter().filter_map(|wheel| wheel.link().ok()) {
        let has_our_login = link.url.login.as_ref().is_some_and(|it| it.user == user);
        assert!(!has_our_login || link.url.host() == url.host(), "a login went to another host");
    }
}

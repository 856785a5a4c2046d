//! Logins from `.netrc`. The crate for it would bring six others.

use std::path::PathBuf;

use super::settings::{read_if_present, variable};
use super::url::Login;

/// Each login with its machine; the `default` entry has none.
#[derive(Default)]
pub(super) struct Netrc(Vec<(Option<String>, Login)>);

impl Netrc {
    pub(super) fn load() -> Result<Self, String> {
        let in_home = |name| Some(std::env::home_dir()?.join(name));
        let files = [variable("NETRC").map(PathBuf::from), in_home(".netrc"), in_home("_netrc")];
        for file in files.into_iter().flatten() {
            if let Some(text) = read_if_present(&file)? {
                return Ok(Self::parse(&text));
            }
        }
        Ok(Self::default())
    }

    pub(super) fn parse(mut text: &str) -> Self {
        let mut entries: Vec<(Option<String>, Login)> = Vec::new();
        let blank = || Login { user: String::new(), password: String::new() };
        while let Some(keyword) = word(&mut text) {
            match (keyword.as_str(), entries.last_mut()) {
                ("machine", _) => {
                    entries.push((Some(word(&mut text).unwrap_or_default()), blank()))
                }
                ("default", _) => entries.push((None, blank())),
                ("login" | "user", Some((_, it))) => it.user = word(&mut text).unwrap_or_default(),
                ("password", Some((_, it))) => it.password = word(&mut text).unwrap_or_default(),
                ("account", _) => _ = word(&mut text),
                (comment, _) if comment.starts_with('#') => {
                    text = text.split_once('\n').unwrap_or_default().1;
                }
                _ => {}
            }
        }
        Self(entries)
    }

    /// `None` asks for the `default` entry.
    pub(super) fn login(&self, host: Option<&str>) -> Option<Login> {
        let is_its = |machine: &Option<String>| {
            machine.as_ref().map(|it| it.to_lowercase()).as_deref() == host
        };
        self.0.iter().find(|(machine, _)| is_its(machine)).map(|(_, login)| login.clone())
    }
}

/// Takes the next word, which may be in double quotes and have backslash escapes.
fn word(text: &mut &str) -> Option<String> {
    let rest = Some(text.trim_start()).filter(|rest| !rest.is_empty())?;
    let is_quoted = rest.starts_with('"');
    let (mut letters, mut word) = (rest[usize::from(is_quoted)..].chars(), String::new());
    while is_quoted || !letters.as_str().starts_with(char::is_whitespace) {
        match letters.next() {
            Some('\\') => word.extend(letters.next()),
            Some(letter) if !(is_quoted && letter == '"') => word.push(letter),
            _ => break,
        }
    }
    *text = letters.as_str();
    Some(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_read_as_people_write_them() {
        let netrc = Netrc::parse(
            "# machine old.test login no\r\nmachine Index.test\r\n  login me\r\n  password #it's\r\n\
             #\nmachine b.test account machine password \"a \\\"b\" login you default login any",
        );
        let login = |host| netrc.login(host).map(|it| format!("{}:{}", it.user, it.password));
        assert_eq!(login(Some("index.test")).unwrap(), "me:#it's");
        assert_eq!(login(Some("b.test")).unwrap(), "you:a \"b");
        assert_eq!((login(Some("old.test")), login(None)), (None, Some("any:".to_owned())));
    }
}

//! A project's page on an index, in JSON (PEP 691) or HTML (PEP 503).

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};
use serde::{Deserialize, Deserializer};

use super::url::file_name;

/// Over ten times what the largest projects have.
const MOST_WHEELS: usize = 100_000;

/// A file that the page lists.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Entry {
    pub(super) filename: String,
    /// It may be relative.
    pub(super) url: String,
    #[serde(default)]
    pub(super) hashes: Hashes,
    pub(super) requires_python: Option<String>,
    #[serde(default, deserialize_with = "is_yanked")]
    pub(super) yanked: bool,
    pub(super) size: Option<u64>,
}

#[derive(Default, Deserialize)]
pub(super) struct Hashes {
    pub(super) sha256: Option<String>,
}

/// A reason stands for `true`.
fn is_yanked<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Yanked {
        Flag(Option<bool>),
        Reason(#[allow(dead_code, reason = "only its type counts")] String),
    }
    Ok(matches!(Yanked::deserialize(deserializer)?, Yanked::Flag(Some(true)) | Yanked::Reason(_)))
}

/// The page's wheels. Mirrors mislabel pages, so the text itself says which form it has.
pub(super) fn wheels(text: &str) -> Result<Vec<Entry>, String> {
    let mut entries =
        if text.trim_start().starts_with('{') { from_json(text)? } else { from_html(text)? };
    entries.retain(|entry| entry.filename.ends_with(".whl"));
    if entries.len() > MOST_WHEELS {
        return Err(format!("the page lists more than {MOST_WHEELS} wheels"));
    }
    Ok(entries)
}

fn from_json(text: &str) -> Result<Vec<Entry>, String> {
    #[derive(Deserialize)]
    struct Page {
        files: Vec<Entry>,
    }
    let page = serde_json::from_str::<Page>(text);
    let place =
        |error: serde_json::Error| format!("line {}, column {}", error.line(), error.column());
    Ok(page.map_err(|error| format!("it is an error page, or damaged at {}", place(error)))?.files)
}

#[derive(Default)]
struct Html {
    entries: Vec<Entry>,
    /// The `a` element whose attributes are being read.
    anchor: Option<Entry>,
    attribute: Vec<u8>,
    has_text: bool,
    /// It shows some sign of being a list of files.
    is_listing: bool,
}

impl Html {
    fn take(&mut self, event: CallbackEvent<'_>) {
        match (event, &mut self.anchor) {
            (CallbackEvent::OpenStartTag { name: b"a" }, anchor) => {
                *anchor = Some(Entry::default())
            }
            (CallbackEvent::AttributeName { name }, Some(entry)) => {
                entry.yanked |= name == b"data-yanked";
                self.attribute = name.to_vec();
            }
            (CallbackEvent::AttributeValue { value }, Some(entry)) => {
                let value = String::from_utf8_lossy(value).into_owned();
                match &self.attribute[..] {
                    b"href" => (entry.filename, entry.url) = (file_name(&value), value),
                    b"data-requires-python" => entry.requires_python = Some(value),
                    _ => {}
                }
            }
            (CallbackEvent::AttributeValue { value: b"pypi:repository-version" }, None) => {
                self.is_listing = true;
            }
            (CallbackEvent::CloseStartTag { .. }, anchor) => {
                let Some(entry) = anchor.take() else { return };
                let is_named = |suffix: &str| entry.filename.ends_with(suffix);
                self.is_listing |= [".whl", ".tar.gz", ".zip"].into_iter().any(is_named);
                if is_named(".whl") && self.entries.len() <= MOST_WHEELS {
                    self.entries.push(entry);
                }
            }
            (CallbackEvent::String { value }, _) => {
                self.has_text |= !value.trim_ascii().is_empty();
                self.is_listing |=
                    value.trim_ascii().to_ascii_lowercase().starts_with(b"links for");
            }
            _ => {}
        }
    }
}

fn from_html(text: &str) -> Result<Vec<Entry>, String> {
    let mut html = Html::default();
    let emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| -> Option<()> {
        html.take(event);
        None
    });
    Tokenizer::new_with_emitter(text, emitter).for_each(drop);
    // Taken for a project without releases, a login form would let `diff --published` pass.
    if !html.is_listing && (html.has_text || text.trim().is_empty()) {
        return Err("it is an error page or a login form, not a list of files".to_owned());
    }
    Ok(html.entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_give_the_same_files() {
        let html = "<!-- <a href=old.whl> --><A HREF='../x-1%2Bcu1.whl?a=1&amp;b=2' \
            data-requires-python='&gt;=3.9'>x</A><a data-yanked href=y.whl>y</a><a href=x.tar.gz>";
        let json = r#"{"files": [{"filename": "x.tar.gz", "url": "x.tar.gz", "yanked": null},
            {"filename": "x-1+cu1.whl", "url": "../x-1%2Bcu1.whl?a=1&b=2", "hashes": {},
             "requires-python": ">=3.9", "yanked": false},
            {"filename": "y.whl", "url": "y.whl", "yanked": "broken", "requires-python": null}]}"#;
        for page in [html, json] {
            let found = wheels(page).unwrap().into_iter();
            let found = found.map(|it| {
                format!("{} {} {:?} {}", it.filename, it.url, it.requires_python, it.yanked)
            });
            let first = r#"x-1+cu1.whl ../x-1%2Bcu1.whl?a=1&b=2 Some(">=3.9") false"#;
            assert_eq!(found.collect::<Vec<_>>(), [first, "y.whl y.whl None true"]);
        }
    }

    #[test]
    fn an_error_page_is_not_an_empty_project() {
        for page in ["", "<h1>Sign in</h1><a href=/login>here</a>", "busy", r#"{"error": 1}"#] {
            assert!(wheels(page).is_err(), "{page}");
        }
        for page in ["<html><body></body></html>", "<h1>Links for x</h1>", r#"{"files": []}"#] {
            assert!(wheels(page).unwrap().is_empty(), "{page}");
        }
    }
}

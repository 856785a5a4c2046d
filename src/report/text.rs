//! Keeps names from a binary plain text, and fits them into a width.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const ELLIPSIS: &str = "...";

/// Whether a character moves the cursor, reorders or hides text, or is forbidden in XML.
pub(super) fn is_hazard(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{fffe}' | '\u{ffff}'
            | '\u{e0000}'..='\u{e007f}')
}

/// Spells out hazards as `\n` or `\u{1b}`, and breaks up the `##` that starts a command anywhere
/// in a GitHub, Azure or TeamCity log. Doing it twice changes nothing.
pub(crate) fn plain(text: &str) -> Cow<'_, str> {
    let is_printable = text.bytes().fold(true, |all, byte| all & (b' '..=b'~').contains(&byte));
    if is_printable && !text.contains("##") {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            '#' if escaped.ends_with('#') => escaped.push_str("\\#"),
            _ if is_hazard(character) => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    Cow::Owned(escaped)
}

/// What to put before a line so that GitHub does not take it for a `::command`.
pub(crate) fn line_guard(line: &str) -> &'static str {
    if line.trim_start().starts_with("::") { "\\" } else { "" }
}

/// Plain text for an element or a quoted attribute, in HTML or XML.
pub(super) fn markup(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in plain(text).chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\'' => escaped.push_str("&#39;"),
            _ => escaped.push(character),
        }
    }
    escaped
}

pub(super) fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let mut text = String::new();
    for (index, item) in items.into_iter().enumerate() {
        let _ = write!(text, "{}{item}", if index == 0 { "" } else { separator });
    }
    text
}

/// The start of `text`, with `...` if there was more than `width`.
pub(super) fn cut(text: &str, width: usize) -> Cow<'_, str> {
    // Combining marks have no width, so the bytes are bounded too.
    if text.len() <= width.saturating_mul(4) && text.width() <= width {
        return Cow::Borrowed(text);
    }
    let mut used = ELLIPSIS.len();
    let start = text.chars().take_while(|character| {
        used += character.width().unwrap_or(1).max(1);
        used <= width
    });
    Cow::Owned(start.chain(ELLIPSIS.chars()).collect())
}

/// Drops leading folders until the path fits, and then the middle of the file's name.
pub(super) fn cut_path(path: &str, width: usize) -> Cow<'_, str> {
    if path.width() <= width {
        return Cow::Borrowed(path);
    }
    let mut tails = path.rmatch_indices('/').map(|(at, _)| &path[at..]).peekable();
    tails.next_if(|tail| *tail == "/" || tail.starts_with("/ "));
    let name = tails.peek().map_or(path, |tail| &tail[1..]);
    if let Some(tail) = tails.take_while(|tail| tail.width() + ELLIPSIS.len() <= width).last() {
        return Cow::Owned(format!("{ELLIPSIS}{tail}"));
    } else if name.width() <= width {
        return Cow::Borrowed(name);
    }
    let folders = if name.len() < path.len() && width >= 30 { ".../" } else { "" };
    let count = name.rfind(" (").filter(|at| name.len() - at <= width / 2);
    let end =
        &name[count.unwrap_or(name.ceil_char_boundary(name.len().saturating_sub(width / 5)))..];
    let start = cut(&name[..name.len() - end.len()], width - folders.len() - end.len());
    Cow::Owned(format!("{folders}{start}{end}"))
}

/// Breaks at spaces, but keeps a flag with its value. A word longer than `width` gets a line to
/// itself, so that paths stay whole.
pub(super) fn wrap(text: &str, width: usize) -> Vec<&str> {
    let (mut lines, mut start, mut end, mut used) = (Vec::new(), 0, 0, 0);
    let mut words = text.split_inclusive(' ').peekable();
    while let Some(word) = words.next() {
        let value = words.peek().filter(|next| word.starts_with('-') && next.contains('='));
        let needed =
            value.map_or(word.trim_end().width(), |value| word.width() + value.trim_end().width());
        if end > start && word != " " && used + needed > width {
            lines.push(text[start..end].trim_end());
            (start, used) = (end, 0);
        }
        end += word.len();
        used += word.width();
    }
    lines.push(text[start..].trim_end());
    lines
}

/// The folders that all the paths start with, up to and including the last `/`.
pub(super) fn common_folder<'a>(paths: impl IntoIterator<Item = &'a str>) -> &'a str {
    let folder_of = |path: &'a str, end: usize| {
        let slash = path.as_bytes()[..end].iter().rposition(|&byte| byte == b'/');
        &path[..slash.map_or(0, |at| at + 1)]
    };
    let mut paths = paths.into_iter();
    let first = paths.next().unwrap_or_default();
    paths.fold(folder_of(first, first.len()), |common, path| {
        folder_of(common, common.bytes().zip(path.bytes()).take_while(|(a, b)| a == b).count())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn hazards_are_spelled_out_and_letters_kept() {
        assert_eq!(plain("a\x1b[2J\n\t\u{9b}\u{202e}é"), r"a\u{1b}[2J\n\t\u{9b}\u{202e}é");
        assert_eq!(plain("###[error] {lambda#1}"), r"#\#\#[error] {lambda#1}");
    }

    #[test]
    fn a_path_loses_its_folders_before_its_name() {
        let cuts = [21, 19, 14, 8, 6].map(|width| cut_path("first/second/libx.so", width));
        assert_eq!(
            cuts,
            ["first/second/libx.so", ".../second/libx.so", ".../libx.so", "libx.so", "li...o"]
        );
        assert_eq!(cut_path("first/second/ (9 files)", 21), ".../second/ (9 files)");
    }

    #[test]
    fn a_common_folder_ends_at_a_slash() {
        assert_eq!(common_folder(["a/bé/x", "a/bè/x"]), "a/");
        assert_eq!(common_folder(["a/b/x"]), "a/b/");
        assert_eq!(common_folder(["x", "x/y"]), "");
    }

    proptest! {
        #[test]
        fn any_text_can_be_made_plain_and_fitted(text in "(?s)([#/ ]|.){0,60}", width in 3..40usize) {
            let text = plain(&text);
            prop_assert!(!text.contains(is_hazard) && !text.contains("##"));
            prop_assert_eq!(&plain(&text), &text);
            prop_assert!(cut(&text, width).chars().count() <= width * 4);
            prop_assert!(!cut_path(&text, width).contains("##"));
            let words = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(words(&wrap(&text, width).concat()), words(&text));
        }
    }
}

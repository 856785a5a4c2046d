//! TOML as a person would lay it out.

pub(super) const WIDTH: usize = 100;

/// `key = [...]`, wrapped; nothing without items.
pub(super) fn array(key: &str, items: &[impl ToString]) -> String {
    if items.is_empty() {
        return String::new();
    }
    let items: Vec<_> = items.iter().map(|item| quoted(&item.to_string())).collect();
    let line = format!("{key} = [{}]\n", items.join(", "));
    if line.len() <= WIDTH {
        return line;
    }
    let (mut text, mut width) = (format!("{key} = ["), usize::MAX);
    for item in items {
        if width.saturating_add(item.len() + 2) > WIDTH {
            text += "\n ";
            width = 1;
        }
        text += &format!(" {item},");
        width += item.len() + 2;
    }
    text + "\n]\n"
}

/// The same, without brackets around a single item.
pub(super) fn one_or_more(key: &str, items: &[String]) -> String {
    if let [only] = items { format!("{key} = {}\n", quoted(only)) } else { array(key, items) }
}

/// A TOML string on one line. Names come from the input, so only plain ASCII is left as it is.
pub(super) fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        ' '..='~' => letter.to_string(),
        _ => format!("\\U{:08X}", u32::from(letter)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// Joins as many items at a time as leave room on a line.
pub(super) fn in_lines(mut items: &[String], join: impl Fn(&[String]) -> String) -> Vec<String> {
    let mut lines = Vec::new();
    while !items.is_empty() {
        let fits = |&count: &usize| join(&items[..count]).len() <= WIDTH - 12;
        let count = (2..=items.len()).take_while(fits).last().unwrap_or(1);
        lines.push(join(&items[..count]));
        items = &items[count..];
    }
    lines
}

/// A key, in quotes only if it needs them.
pub(super) fn key(text: &str) -> String {
    let is_bare = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_bare && !text.is_empty() { text.to_owned() } else { quoted(text) }
}

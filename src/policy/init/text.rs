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

/// A TOML string on one line. Names come from the input, so only plain ASCII is left as it is.
pub(super) fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        ' '..='~' => letter.to_string(),
        _ => format!("\\U{:08X}", u32::from(letter)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

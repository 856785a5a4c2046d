//! A policy under a name that is nearly right would be passed over, and its promises with it.

use strsim::damerau_levenshtein;

use super::source::Node;

const OURS: &str = "fatscope";

/// The letters alone, so that `Fat-Scope` is ours too.
fn is_near(name: &str, meant: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    damerau_levenshtein(&letters.to_ascii_lowercase(), meant) <= 1
}

/// Whether a `pyproject.toml` is worth parsing.
pub(crate) fn may_mean_us(text: &str) -> bool {
    let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    text.split(|letter| !is_in_word(letter)).any(|word| word.len() < 16 && is_near(word, OURS))
}

/// For a `pyproject.toml` that has no `[tool.fatscope]`.
pub(super) fn refuse_tables(root: Node) -> Result<(), String> {
    let is_ours = |table: &Node| is_near(table.key, OURS) || is_near(table.key, "toolfatscope");
    for outer in root.entries()? {
        let inner = outer.entries().ok().filter(|_| is_near(outer.key, "tool"));
        let name = match inner.into_iter().flatten().find(is_ours) {
            Some(inner) => format!("{}.{}", outer.key, inner.key),
            None if is_ours(&outer) => outer.key.to_owned(),
            None => continue,
        };
        return Err(outer.error(format!("[{name}] is not read; did you mean [tool.fatscope]?")));
    }
    Ok(())
}

/// Reports such as `fatscope.html` and `fatscope.xml` lie in the same folder, and are no slips.
pub(crate) fn is_near_file(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    // Notepad adds the `.txt`.
    let Some((stem, ending)) = name.trim_end_matches(".txt").rsplit_once('.') else { return false };
    is_near(stem, OURS)
        && (is_near(ending, "toml") && ending != "html" || ["yaml", "yml"].contains(&ending))
}

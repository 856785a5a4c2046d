//! Target lists, as build systems and compilers write them.

mod command;
mod gcc;
mod item;
mod kokkos;
mod nvcc;
mod nvhpc;
mod ocloc;
mod spack;
#[cfg(test)]
mod tests;
mod variable;

use super::Target;
pub(crate) use command::{Compilation, Compiler, Flows};

/// A list, and how it was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct TargetList {
    /// Sorted, and without repeats.
    pub(crate) targets: Vec<Target>,
    /// For the user: "CMake architectures", "TORCH_CUDA_ARCH_LIST".
    dialects: Vec<&'static str>,
}

impl TargetList {
    fn add(&mut self, dialect: &'static str, targets: impl IntoIterator<Item = Target>) {
        for target in targets {
            if let Err(at) = self.targets.binary_search(&target) {
                self.targets.insert(at, target);
            }
            if !self.dialects.contains(&dialect) {
                self.dialects.push(dialect);
            }
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        for dialect in other.dialects {
            self.add(dialect, other.targets.iter().copied());
        }
    }

    /// Whether it is in the terms of a SYCL compiler.
    pub(crate) fn is_for_sycl(&self) -> bool {
        let is_sycl = |name: &&str| {
            [item::SYCL, item::ACPP, "ACPP_TARGETS", "HIPSYCL_TARGETS"]
                .iter()
                .any(|part| name.contains(part))
        };
        self.dialects.iter().any(is_sycl)
    }

    /// "CMake architectures and AMD target IDs".
    pub(crate) fn dialect(&self) -> String {
        self.dialects.join(" and ")
    }
}

/// Reads a list in any dialect. The result is never empty.
pub(crate) fn parse(text: &str) -> Result<TargetList, String> {
    let text =
        variable::as_assignment(text.trim_start_matches('\u{feff}').trim().trim_matches('`'));
    let is_option = |word: &str| word.trim_start_matches(QUOTES).starts_with('-');
    let list = if text.contains('=') || text.split_whitespace().any(is_option) {
        parse_words(&spack::without_others(words(&unlisted(&text))?))?
    } else {
        item::parse_list(&text)?
    };
    if list.targets.is_empty() {
        return Err("the list names no GPU target, so nothing would be checked".into());
    }
    Ok(list)
}

/// Reads one variable of a build. The result is empty if it names no GPU.
pub(crate) fn parse_setting(name: &str, value: &str) -> Result<Vec<Target>, String> {
    variable::parse(name, value, false).map(|list| list.targets)
}

const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];

/// Turns Python's `['-gencode', 'arch=...']` into words.
fn unlisted(text: &str) -> String {
    let inner = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    inner
        .trim_end_matches([',', ' ', '\n'])
        .replace("', ", "' ")
        .replace("\", ", "\" ")
        .replace(",\n", "\n")
}

/// Splits as a shell would, and then where CMake's `;` separates options.
pub(crate) fn words(text: &str) -> Result<Vec<String>, String> {
    let text = text.replace('\r', "").replace(['“', '”'], "\"").replace(['‘', '’'], "'");
    // In a Windows path, a backslash escapes nothing.
    let escapes = |rest: &str| rest.starts_with(['"', '\'', ';', ' ', '\n', '[', ']', ',']);
    let mut portable = String::new();
    for (at, letter) in text.char_indices() {
        portable.push(if letter == '\\' && !escapes(&text[at + 1..]) { '/' } else { letter });
    }
    let split = shlex::split(&portable).ok_or("a quote is never closed")?;
    if let [only] = &split[..]
        && text.starts_with(['"', '\''])
    {
        return words(only);
    }
    let mut words = Vec::new();
    for word in split {
        if word.starts_with('-') && (word.contains(";-") || word.contains(";arch=")) {
            words.extend(word.split(';').map(str::to_owned));
        } else if !word.is_empty() {
            words.push(word);
        }
    }
    Ok(words)
}

/// Reads a compiler's command line, or any mixture of options, assignments and items.
fn parse_words(words: &[String]) -> Result<TargetList, String> {
    let hides_targets = |word: &&String| {
        let word = word.to_ascii_uppercase();
        word.starts_with('$')
            && ["ARCH", "GENCODE", "TARGETS"].iter().any(|part| word.contains(part))
    };
    if let Some(variable) = words.iter().find(hides_targets) {
        return Err(item::refusal(variable));
    }
    let program = words.iter().position(|word| Compiler::named(word).is_some());
    let (loose, command) = words.split_at(program.unwrap_or(words.len()));
    let mut list = TargetList::default();
    let mut options = Vec::new();
    let mut rest = loose.iter().peekable();
    let mut after_option = false;
    while let Some(word) = rest.next() {
        match variable::split_assignment(word) {
            Some((_, value)) if value.starts_with('-') => {
                for word in self::words(value)? {
                    match variable::split_assignment(&word) {
                        Some((name, value)) => list.merge(variable::parse(name, value, false)?),
                        None => options.push(word),
                    }
                }
            }
            Some((name, value)) => {
                // The shell took the quotes from `NAME="8.0 9.0"`.
                let mut value = value.to_owned();
                let continues = |next: &&String| item::looks_like_list(next);
                while let Some(next) = rest.next_if(continues) {
                    value = format!("{value} {next}");
                }
                let alone = !words.iter().any(|other| other != word && other.contains('='));
                list.merge(variable::parse(name, &value, alone)?);
            }
            None if !after_option && item::looks_like_list(word) => {
                list.merge(item::parse_list(word)?);
            }
            None => options.push(word.clone()),
        }
        after_option = command::takes_value(word);
    }
    options.extend_from_slice(command);
    command::refuse_misspelt_option(&options)?;
    let compilation = Compilation::read(&options)?;
    if compilation.empty_offload_arch {
        return Err("`--offload-arch=` is empty; was a variable unset?".into());
    }
    if list.targets.is_empty() && compilation.list.targets.is_empty() && program.is_some() {
        return Err(open("a command without architecture options", "the compiler's default"));
    }
    list.merge(compilation.list);
    Ok(list)
}

/// "sm_80, sm_90", which `parse` reads back.
pub(crate) fn spell(targets: &[Target]) -> String {
    targets.iter().map(Target::to_string).collect::<Vec<_>>().join(", ")
}

/// The refusal of a value whose meaning is not in the list itself.
fn open(value: &str, depends_on: &str) -> String {
    format!("{value} depends on {depends_on}; give an explicit list, such as sm_80,sm_90 or gfx942")
}

/// "; did you mean `x`?" for the candidate that is a slip of the keys away, or nothing.
pub(crate) fn did_you_mean<S: AsRef<str>>(
    word: &str,
    candidates: impl IntoIterator<Item = S>,
) -> String {
    let word = word.to_lowercase();
    let distance = |name: &S| strsim::damerau_levenshtein(&word, &name.as_ref().to_lowercase());
    match candidates.into_iter().min_by_key(distance) {
        Some(name) if distance(&name) <= (word.len() / 3).max(1) => {
            format!("; did you mean `{}`?", name.as_ref())
        }
        _ => String::new(),
    }
}

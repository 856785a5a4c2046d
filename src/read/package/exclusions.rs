//! Decides which paths `--exclude` leaves out.
//!
//! Where a project is checked out must not matter, so a pattern never matches the folders above an
//! argument: `tests` and `*test*` leave `/tests/x.whl` alone. A pattern may still spell the way to
//! an argument, as `dist/*cpu*.whl` does.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::pattern::Pattern;
use crate::read::paths::to_text;

#[derive(Default)]
pub(crate) struct Exclusions {
    rules: Vec<Rule>,
    /// Folders end in `/`.
    arguments: HashSet<String>,
    above: HashSet<String>,
}

struct Rule {
    pattern: Pattern,
    /// Each way to cut it into leading folders and the name after them, unless that is any name.
    cuts: Vec<(String, Pattern)>,
}

impl Rule {
    fn new(typed: &Pattern) -> Self {
        // As a shell completes a folder's name.
        let glob = typed.as_str().trim_start_matches("./").trim_end_matches('/');
        let cut = |(at, _): (usize, _)| {
            let name = glob[at + 1..].split('/').next()?;
            let pattern = Pattern::new(name).ok().filter(|_| name.contains(|letter| letter != '*'));
            Some((glob[..=at].to_owned(), pattern?))
        };
        Self {
            pattern: Pattern::new(glob).unwrap_or_else(|_| typed.clone()),
            cuts: glob.match_indices('/').filter_map(cut).collect(),
        }
    }

    fn spells_way_to(&self, above: &str, name: &str) -> bool {
        let ends_in = |folders: &str| {
            above.strip_suffix(folders).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        self.cuts.iter().any(|(folders, next)| ends_in(folders) && next.matches(name))
    }
}

fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..=at])
}

impl Exclusions {
    pub(crate) fn new(patterns: &[Pattern], arguments: &[PathBuf]) -> Self {
        let mut exclusions =
            Self { rules: patterns.iter().map(Rule::new).collect(), ..Self::default() };
        for argument in arguments.iter().filter(|_| !patterns.is_empty()) {
            exclusions.add_argument(argument);
            // The libraries that a program needs are found from its real path.
            if let Ok(real) = argument.canonicalize() {
                exclusions.add_argument(&real);
            }
        }
        exclusions
    }

    fn add_argument(&mut self, argument: &Path) {
        let name = to_text(argument);
        let name = name.trim_end_matches('/');
        self.above.extend(folders_of(name).map(str::to_owned));
        self.arguments.insert(format!("{name}/"));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub(super) fn matches(&self, path: &[String]) -> bool {
        let Some((on_disk, inside)) = path.split_first().filter(|_| !self.is_empty()) else {
            return false;
        };
        let (above, below) = on_disk.split_at(self.length_above(on_disk));
        let from = |start: &str| [&[start.to_owned()], inside].concat();
        let (short, whole) = (from(below), from(on_disk));
        let name = below.split('/').next().unwrap_or(below);
        self.rules.iter().any(|rule| {
            rule.pattern.matches_path(&short)
                || (rule.spells_way_to(above, name) && rule.pattern.matches_path(&whole))
        })
    }

    fn length_above(&self, on_disk: &str) -> usize {
        let is_above =
            |folder: &&str| self.above.contains(*folder) && !self.arguments.contains(*folder);
        folders_of(on_disk).take_while(is_above).last().map_or(0, str::len)
    }
}

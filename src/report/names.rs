//! Shortens demangled kernel names, dropping first what tells least.

use super::text::{cut, plain};

/// As much of the name as fits: it loses its parameters, then its namespaces, then its innermost
/// template arguments.
pub(super) fn fitted(name: &str, width: usize) -> String {
    if name.len() <= width {
        let name = plain(name);
        if name.len() <= width {
            return name.into_owned();
        }
    }
    cut(&plain(&abridged(name, width)), width).into_owned()
}

/// May still be longer than `width`.
fn abridged(name: &str, width: usize) -> String {
    let mut name = without_parameters(name);
    if name.len() > width {
        // The kernel's own namespaces may stay while they leave room for its arguments.
        let own = name.find('<').filter(|&at| at <= width / 3).unwrap_or(0);
        name = name[..own].to_owned() + &without_namespaces(&name[own..]);
    }
    let mut shortest = to_template_depth(&name, 0);
    for depth in 1.. {
        let longer = to_template_depth(&name, depth);
        if longer.len() > width || longer == shortest {
            // The first arguments often tell instances apart, even when the rest have no room.
            let shows_arguments = depth == 1 && shortest.len() + 12 <= width;
            return if shows_arguments { longer } else { shortest };
        }
        shortest = longer;
    }
    shortest
}

/// The name as one would say it, for a list of several: `widen_pivots(..)::{lambda}`.
pub(super) fn brief(name: &str, width: usize) -> String {
    let name = without_parameters(name);
    fitted(name.strip_suffix("(..)").or(name.strip_suffix("()")).unwrap_or(&name), width)
}

fn without_parameters(name: &str) -> String {
    let mut short = String::new();
    let mut rest = name.strip_prefix("void ").unwrap_or(name);
    while let Some(at) = memchr::memchr2(b'(', b'{', rest.as_bytes()) {
        let (before, group) = rest.split_at(at);
        if let Some(after) = group.strip_prefix("(anonymous namespace)::") {
            short += before;
            rest = after;
            continue;
        }
        let (group, after) = group.split_at(group_length(group));
        // A bracket that follows no name is a cast or an expression, as in `Tile<(Layout)1>`.
        let is_call = before.ends_with(|last: char| last.is_alphanumeric() || "_>".contains(last))
            || (before.is_empty() && short.ends_with("operator()"));
        short += before;
        short += match group {
            _ if group.starts_with("{lambda") => "{lambda}",
            _ if is_call && group.starts_with('(') && group != "()" => "(..)",
            _ => group,
        };
        rest = after;
    }
    short += rest;
    if !short.contains("{lambda}::") {
        return short;
    }
    for call in
        ["::operator()(..) const", "::operator()() const", "::operator()(..)", "::operator()()"]
    {
        short = short.replace(&format!("{{lambda}}{call}::{{lambda}}"), "{lambda}");
    }
    short
}

/// Drops each `word::`. What follows a template or a function, as in `f(..)::Tile`, keeps its scope.
fn without_namespaces(name: &str) -> String {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
    let (mut short, mut start) = (String::new(), 0);
    for at in memchr::memmem::find_iter(name.as_bytes(), "::") {
        let before = name[start..at].trim_end_matches(is_in_word);
        let is_namespace = before.len() < at - start && !name[..at].ends_with(" const");
        short += if is_namespace { before } else { &name[start..at + 2] };
        start = at + 2;
    }
    short + &name[start..]
}

/// The length of the bracketed group that `text` starts with; all of it if that never closes.
fn group_length(text: &str) -> usize {
    let mut depth = 0;
    let end = text.bytes().position(|byte| {
        depth += i64::from(matches!(byte, b'(' | b'{')) - i64::from(matches!(byte, b')' | b'}'));
        depth == 0
    });
    end.map_or(text.len(), |at| at + 1)
}

/// Replaces template arguments nested deeper than `kept` with `..`.
fn to_template_depth(name: &str, kept: usize) -> String {
    let (mut short, mut depth, mut start) = (String::new(), 0, 0);
    let bytes = name.as_bytes();
    for at in memchr::memchr2_iter(b'<', b'>', bytes) {
        let is_operator = bytes[..at].ends_with(b" ") || bytes[..at].ends_with(b"-");
        if is_operator || (bytes[at] == b'>' && depth == 0) {
            continue;
        } else if bytes[at] == b'<' {
            depth += 1;
            if depth == kept + 1 {
                short.extend([&name[start..=at], ".."]);
            }
        } else {
            if depth == kept + 1 {
                start = at;
            }
            depth -= 1;
        }
    }
    if depth <= kept {
        short += &name[start..];
    }
    short
}

#[cfg(test)]
mod tests {
    use unicode_width::UnicodeWidthStr;

    use super::*;

    #[test]
    fn a_name_loses_what_tells_least_first() {
        let name =
            "void blas::gemm<Tile<cute::Shape<128, 64>, (Layout)1>, float>(float const*, int)";
        assert_eq!(
            [80, 55, 50, 30, 16, 8].map(|width| fitted(name, width)),
            [
                name,
                "blas::gemm<Tile<Shape<128, 64>, (Layout)1>, float>(..)",
                "blas::gemm<Tile<Shape<..>, (Layout)1>, float>(..)",
                "blas::gemm<Tile<..>, float>...",
                "gemm<..>(..)",
                "gemm<...",
            ]
        );
    }

    #[test]
    fn a_brief_name_has_no_parameters() {
        let lambda = "widen_pivots(sycl::queue&, int*)::{lambda(sycl::handler&)#1}\
                      ::operator()(sycl::handler&) const::{lambda(sycl::id<1>)#1}";
        assert_eq!(brief(lambda, 60), "widen_pivots(..)::{lambda}");
        assert_eq!(brief("void (anonymous namespace)::fill<int>(int*)", 60), "fill<int>");
    }

    proptest::proptest! {
        #[test]
        fn any_name_can_be_fitted(name in "[a<>(){}: é-]{0,80}", width in 3..60usize) {
            proptest::prop_assert!(fitted(&name, width).width() <= width);
        }
    }
}

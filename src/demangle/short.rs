//! What a report leaves out of a long name, and how a name so shortened is recognised again.

pub(crate) fn without_parameters(name: &str) -> String {
    let mut short = shorten_groups(name, false);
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

/// The same, but that each lambda stays, as `{lambda#2}`.
pub(crate) fn numbered_without_parameters(name: &str) -> String {
    shorten_groups(name, true)
}

fn shorten_groups(name: &str, numbers_lambdas: bool) -> String {
    let mut short = String::new();
    let mut rest = without_return_type(name);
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
        if group.starts_with("{lambda") {
            let number = group.rfind('#').filter(|_| numbers_lambdas).map(|at| &group[at..]);
            short.extend(["{lambda", number.unwrap_or("}")]);
        } else if is_call && group.starts_with('(') && group != "()" {
            short += "(..)";
        } else {
            short += group;
        }
        rest = after;
    }
    short + rest
}

/// Drops each `word::`. What follows a template or a function, as in `f(..)::Tile`, keeps its scope.
pub(crate) fn without_namespaces(name: &str) -> String {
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

/// A function template's name starts with its return type, which may be longer than the rest.
fn without_return_type(name: &str) -> &str {
    let name = name.strip_prefix("void ").unwrap_or(name);
    let after = name.starts_with("std::enable_if<").then(|| name.split_once(">::type ")).flatten();
    after.map_or(name, |(_, rest)| rest)
}

/// Whether `printed` is what a report makes of a name, with `..` or `...` for what it left out.
pub(crate) fn is_shortened(printed: &str, demangled: &str) -> bool {
    let printed = printed.replace("...", "..");
    let printed = printed.strip_prefix("..::").unwrap_or(&printed);
    let name = without_parameters(demangled);
    let own = name.find('<').unwrap_or(0);
    let forms = [
        name[..own].to_owned() + &without_namespaces(&name[own..]),
        without_namespaces(&name),
        without_namespaces(&numbered_without_parameters(demangled)),
        name,
    ];
    forms.iter().any(|form| {
        let bare = form.strip_suffix("(..)").or(form.strip_suffix("()")).unwrap_or(form);
        fills_in(printed, form) || fills_in(printed, bare)
    })
}

fn fills_in(printed: &str, name: &str) -> bool {
    let mut pieces = printed.split("..").collect::<Vec<_>>().into_iter();
    let Some(mut rest) = name.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    pieces.all(|piece| rest.split_once(piece).map(|(_, after)| rest = after).is_some())
        && rest.ends_with(last)
}

//! Shortens demangled kernel names, dropping first what tells least.

use std::ops::Range;

use super::text::{cut, plain};
use crate::demangle::{
    Demangler, numbered_without_parameters, template, without_namespaces, without_parameters,
};

/// More would no longer be a short name.
const MOST_PLACES: usize = 4;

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
        let short = name[..own].to_owned() + &without_namespaces(&name[own..]);
        // Without arguments to tell it by, a bare name would read as another kernel's.
        let is_bare = short.len() < name.len() && !short.contains('<');
        name = if is_bare { format!("..::{short}") } else { short };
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
    let own = template(name).rsplit("::").next().map_or(0, str::len);
    let name = without_parameters(name);
    // The kernel's own name is never cut, within reason.
    let width = width.max((own + "..::<..>".len()).min(4 * width));
    let name = name.strip_suffix("(..)").or(name.strip_suffix("()")).unwrap_or(&name);
    let fitted = fitted(name, width);
    // A list of arguments is cut between two of them.
    let whole_arguments = fitted.strip_suffix("...").and_then(|cut| cut.rsplit_once(", "));
    match whole_arguments.filter(|_| name.ends_with('>')) {
        Some((arguments, _)) => format!("{arguments}, ..>"),
        None => fitted,
    }
}

/// `short`, unless one of `rivals` would read the same. Then it is the kernel's own name and each
/// place where it parts from such a rival: `Task<..Ballot<32u>..>`. Names are demangled.
pub(super) fn told_apart(
    name: &str,
    rivals: &[impl AsRef<str>],
    short: impl Fn(&str) -> String,
) -> String {
    let plainest = |name: &str| without_namespaces(&numbered_without_parameters(name));
    let (own, whole) = (short(name), plainest(name));
    let alike = rivals.iter().map(AsRef::as_ref).filter(|it| *it != name && short(it) == own);
    let parting = |rival: &str| {
        let rival = plainest(rival);
        let mut pairs = whole.char_indices().zip(rival.chars());
        pairs
            .find(|&((_, ours), theirs)| ours != theirs)
            .map(|((at, _), _)| word_around(&whole, at))
    };
    let mut places: Vec<_> = alike.filter_map(parting).collect();
    if places.is_empty() {
        return own;
    }
    places.sort_by_key(|place| place.start);
    places.truncate(MOST_PLACES);
    let mut shown = whole.find(['<', '(']).map_or(0, |at| at + 1);
    let mut text = whole[..shown].to_owned();
    for place in places {
        text += if place.start > shown { ".." } else { "" };
        text += &whole[place.start.max(shown)..place.end.max(shown)];
        shown = shown.max(place.end);
    }
    text += match &whole[shown..] {
        rest if rest.len() <= 2 => rest,
        rest if rest.trim_end_matches("(..)").trim_end_matches("()").ends_with('>') => "..>",
        _ => "..",
    };
    plain(&text).into_owned()
}

/// A brief name that tells a kernel from those that are `listed` with it, and from its binary's
/// others. Those most like it are its neighbours in the sorted `all`. Names are mangled.
pub(super) fn brief_among<'a>(
    kernel: &str,
    listed: &[&'a String],
    all: impl FnOnce() -> &'a [String],
    width: usize,
    demangler: Demangler,
) -> String {
    let name = demangler.demangle(kernel);
    let own = brief(&name, width);
    if !own.contains("..") && !own.contains("{lambda}") {
        return own;
    }
    let all = all();
    let at = all.partition_point(|other| other.as_str() < kernel);
    let near = all[at.saturating_sub(1)..].iter().take(3).map(String::as_str);
    let rivals: Vec<_> =
        near.chain(listed.iter().map(|it| it.as_str())).map(|it| demangler.demangle(it)).collect();
    told_apart(&name, &rivals, |name| brief(name, width))
}

/// The word at a place. A first template argument brings its template, and a last one its bracket.
fn word_around(name: &str, at: usize) -> Range<usize> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || "_#{}-".contains(letter);
    let before = name[..at].trim_end_matches(is_in_word);
    let before = before.strip_suffix('<').map_or(before, |it| it.trim_end_matches(is_in_word));
    let after = name[at..].trim_start_matches(is_in_word);
    let after = after.strip_prefix('>').unwrap_or(after);
    before.len()..name.len() - after.len()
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

    #[test]
    fn a_shortened_name_keeps_its_own_and_selects_its_kernel() {
        let long = "a_namespace_with_a_very_long_name::and_another_one_inside_it::fill(int*)";
        let own =
            "sm90_xmma_gemm_f16f16_f16f32_f32_tn_n_tilesize128x128x64_warpgroupsize1x1x1_execute";
        for (name, kept) in [
            (
                "void blas::gemm<Tile<cute::Shape<128, 64, 32, 16>, (Layout)1, cute::Swizzle<3, 4, 3> >, float [4]>(float const*, int)",
                "gemm",
            ),
            (
                "std::enable_if<!(false), void>::type internal::gemvx::kernel<int, int, float, float, float, float, false, true>(Params)",
                "kernel",
            ),
            (
                "widen(sycl::queue&)::{lambda(sycl::handler&)#1}::operator()(sycl::handler&) const::{lambda(sycl::id<1>)#1}",
                "widen",
            ),
            (long, "fill"),
            (own, own),
        ] {
            assert!(brief(name, 60).contains(kept), "{name}");
            for printed in [brief(name, 60), fitted(name, 34), fitted(name, 74)] {
                let pattern = crate::pattern::Pattern::new(&printed).unwrap();
                assert!(pattern.matches_kernel("", name), "{printed}");
                assert!(!pattern.matches_kernel("", "void other<float>(int)"), "{printed}");
            }
        }
    }

    /// alpaka has an instance for each sub-group size, which lies deep in the name.
    #[test]
    fn names_keep_what_tells_them_apart_and_select_only_their_kernel() {
        let task = |body: &str, lambda: u32| {
            format!(
                "alpaka::TaskKernelGenericSycl<alpaka::TagGpuSyclIntel, alpaka::Acc<std::integral_\
                 constant<unsigned long, 1ul>, int>, tests::{body}, bool*>::operator()(sycl::\
                 handler&) const::{{lambda(sycl::nd_item<1>)#{lambda}}}"
            )
        };
        let names = [
            task("Ballot<32u>", 1),
            task("Ballot<64u>", 1),
            task("Ballot<64u>", 2),
            task("Shuffle<32u>", 1),
            "Launch<32>".to_owned(),
        ];
        let shown = names.each_ref().map(|name| told_apart(name, &names, |it| brief(it, 40)));
        assert_eq!(
            shown,
            [
                "TaskKernelGenericSycl<..Ballot<32u>..",
                "TaskKernelGenericSycl<..Ballot<64u>..{lambda#1}",
                "TaskKernelGenericSycl<..Ballot<64u>..{lambda#2}",
                "TaskKernelGenericSycl<..Shuffle..",
                "Launch<32>",
            ]
        );
        for (printed, own) in shown.iter().zip(&names) {
            let pattern = crate::pattern::Pattern::new(printed).unwrap();
            assert!(
                names.iter().all(|it| pattern.matches_kernel("", it) == (it == own)),
                "{printed}"
            );
        }
    }

    proptest::proptest! {
        #[test]
        fn any_names_can_be_told_apart(names in ["[a<>(){}#: é-]{0,40}", "[a<>(){}#: é-]{0,40}"]) {
            let shown = told_apart(&names[0], &names, |_| String::new());
            proptest::prop_assert!(shown.len() <= 2 * names[0].len() + 8);
        }

        #[test]
        fn any_name_can_be_fitted(name in "[a<>(){}: é-]{0,80}", width in 3..60usize) {
            proptest::prop_assert!(fitted(&name, width).width() <= width);
        }
    }
}

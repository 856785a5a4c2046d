//! The name that all instances of a kernel template share.

/// The qualified name without its return type, template arguments, parameters, or the namespaces
/// that only say which file it is private to.
pub(crate) fn template(demangled: &str) -> String {
    let bare = without_brackets(&demangled.replace("(anonymous namespace)::", ""));
    let bare = bare.replace(" const::", "::");
    let name = bare.split_whitespace().next_back().unwrap_or(demangled);
    // A lambda within a lambda is named through the outer one's `operator()`.
    let tells = |step: &&str| *step != "operator" && !step.starts_with("_INTERNAL_");
    let steps: Vec<_> = name.split("::").filter(tells).collect();
    if steps.is_empty() { name.to_owned() } else { steps.join("::") }
}

fn without_brackets(name: &str) -> String {
    let mut bare = String::new();
    let (mut round, mut angled) = (0usize, 0usize);
    // In an expression, an operator follows a space; `->` does not.
    let mut in_operator = false;
    for character in name.chars() {
        match character {
            '(' | '[' => round += 1,
            ')' | ']' => round = round.saturating_sub(1),
            _ if round > 0 => {}
            '<' if !in_operator => angled += 1,
            '>' if !in_operator => angled = angled.saturating_sub(1),
            _ if angled == 0 => bare.push(character),
            _ => {}
        }
        in_operator =
            matches!(character, ' ' | '-') || (in_operator && matches!(character, '<' | '>' | '='));
    }
    bare
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_share_the_name_of_their_template() {
        for (demangled, expected) in [
            ("add_one", "add_one"),
            ("fill(int*)", "fill"),
            ("void blas::gemm<Tile<Shape<128, 64>, (Layout)1>, float>(float*)", "blas::gemm"),
            ("void at::(anonymous namespace)::pool<int>(int*)", "at::pool"),
            ("void _INTERNAL_5e1f_6_add_cu_77a1::add<2>()", "add"),
            ("std::enable_if<N >= 2 && (M >> 1) < 4, void>::type vllm::norm<4>(int)", "vllm::norm"),
            ("void run<&(pick<int>(int))>(int) [clone .kd]", "run"),
            ("Outer<float>::Tile<8>", "Outer::Tile"),
            (
                "widen<int>(sycl::queue&)::{lambda(sycl::handler&)#1}\
                 ::operator()(sycl::handler&) const::{lambda(sycl::id<1>)#2}",
                "widen::{lambda#1}::{lambda#2}",
            ),
            ("<>", "<>"),
        ] {
            assert_eq!(template(demangled), expected);
        }
    }
}

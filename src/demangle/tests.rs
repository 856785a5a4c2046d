use proptest::prelude::*;

use super::*;

fn shown(name: &str) -> String {
    demangle(name, 256).into_owned()
}

#[test]
fn names_read_as_they_were_written() {
    for (mangled, written) in [
        ("_Z4fillPi", "fill(int*)"),
        ("_Z4fillv.intern.4f2a", "fill() [clone .intern.4f2a]"),
        ("__nv_static_25__0a1b2c3d_4_a_cu_11111111__Z4fillPi", "fill(int*)"),
        ("_ZTS8ScaleF64", "ScaleF64"),
        ("_ZL5scalePKfRVi", "scale(float const*, int volatile&)"),
        (
            "_ZN12_GLOBAL__N_14stepILj8ELb1ELin2EEEvv",
            "void (anonymous namespace)::step<8u, true, -2>()",
        ),
        ("_Z4gemmIDF16_L6Layout1EEvPT_S2_", "void gemm<_Float16, (Layout)1>(_Float16*, _Float16*)"),
        ("_Z3mapPFviERA4_fM1AKFivE", "map(void (*)(int), float (&) [4], int ( A::*)() const)"),
        ("_Z4packIJRifEEvDpOT_", "void pack<int&, float>(int&, float&&)"),
        ("_Z4packIiJEEvT_DpT0_", "void pack<int>(int)"),
        ("_Z4loadPU3AS1Kf", "load(float const AS1*)"),
        ("_ZNSt6vectorIiSaIiEEC2Ev", "std::vector<int, std::allocator<int>>::vector()"),
        ("_ZN1BCI21AEi", "B::B(int)"),
        ("_Z3runIXadL_Z4stepiEEEvv", "void run<&step>()"),
        ("_ZN1AplERKS_", "A::operator+(A const&)"),
        (
            "_Z1fIiENSt9enable_ifIXgtstT_Li2EEvE4typeEv",
            "std::enable_if<(sizeof(int) > 2), void>::type f<int>()",
        ),
        (
            "_Z1fIiEv1AIXsr3std7is_sameIT_fEE5valueEE",
            "void f<int>(A<std::is_same<int, float>::value>)",
        ),
        ("_ZTSZ3runIfEvT_EUlS0_iE0_", "run<float>(float)::{lambda(auto:1, int)#2}"),
        ("_ZTSZZ3runvENKUlvE_clEvE4Tile", "run()::{lambda()#1}::operator()() const::Tile"),
    ] {
        assert_eq!(shown(mangled), written);
    }
}

#[test]
fn what_is_not_a_mangled_name_is_left_alone() {
    for name in
        ["", "f", "Pi", "_Z", "_Z9short", "_Z1fS_", "_Z1fi trailing", "_Z2éi", "?fill@@YAXPEAH@Z"]
    {
        assert_eq!(shown(name), name);
    }
}

#[test]
fn a_name_past_the_depth_limit_stays_mangled() {
    let pointers = |depth| format!("_Z1f{}i", "P".repeat(depth));
    assert_eq!(demangle(&pointers(3), 10), "f(int***)");
    assert_eq!(demangle(&pointers(11), 10), pointers(11));
}

#[test]
fn no_limit_lets_nesting_overflow_the_stack() {
    for opening in
        ["P", "1AI", "S_I", "Z1g", "N1AI", "IJ", "IXng", "F", "DTcl", "IL_Z1g", "ITp", "NUl", "Ncv"]
    {
        let name = format!("_Z1fIiEv1B{}", opening.repeat(50_000));
        assert_eq!(demangle(&name, u64::MAX), name);
    }
    let scopes = format!("_ZN{}E", "1a".repeat(50_000));
    assert_eq!(demangle(&scopes, u64::MAX), scopes);
}

/// Each parameter is `A<previous, previous>`, so the text doubles with each.
fn doubling(first: &str, pair: fn(&str) -> String) -> String {
    let references =
        "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars().map(|digit| format!("S{digit}_"));
    references.fold(first.to_owned(), |name, previous| name + &pair(&previous))
}

#[test]
fn a_substitution_bomb_is_cut_short() {
    let bomb = doubling("_Z1f1AIiE", |previous| format!("S_I{previous}{previous}E"));
    let text = shown(&bomb);
    assert!(text.starts_with("f(A<int>, A<A<int>, A<int>>, ") && text.ends_with("..."));
    assert!(text.len() <= 512 * bomb.len());
}

proptest! {
    #[test]
    fn any_run_of_grammar_ends_within_the_budget(
        name in "_Z(TS)?(1[aA]|[NIEJXLZPRKFMAivf_]|S[0-3]?_|T0?_|Dp|DT|Ul|sr|cl|pl|cv|C1|Li1E){0,40}"
    ) {
        prop_assert!(shown(&name).len() <= 8 * 512 * name.len());
    }
}

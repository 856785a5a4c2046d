//! Kernel names without the parts that change from build to build.

use std::borrow::Cow;

use super::{DEEPEST, demangle, template};

/// Namespaces that compilers and libraries name after a hash, a version or the architecture list.
const VOLATILE_NAMESPACES: [&str; 7] =
    ["_GLOBAL__N__", "_INTERNAL_", "CUB_", "THRUST_", "ROCPRIM_", "HIPCUB_", "_V_"];

/// A mangled name that is the same in every build of the same source.
pub(crate) fn stable_kernel(name: &str) -> Cow<'_, str> {
    let name = without_affixes(name);
    let (mut stable, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(start) = name[at..].find(|c: char| c.is_ascii_digit()).map(|found| at + found) {
        at =
            name[start..].find(|c: char| !c.is_ascii_digit()).map_or(name.len(), |end| start + end);
        if let Some((digits, length, kept)) = volatile_namespace(&name[start..at], &name[at..]) {
            stable.extend([&name[copied..at - digits], "{", kept, "}"]);
            at += length;
            copied = at;
        }
    }
    if copied == 0 { Cow::Borrowed(name) } else { Cow::Owned(stable + &name[copied..]) }
}

/// nvcc's `__nv_static_N_`, N characters of hashes and file name, and `_`.
pub(super) fn without_static_prefix(name: &str) -> Option<&str> {
    let (length, rest) = name.strip_prefix("__nv_static_")?.split_once('_')?;
    rest.get(length.parse::<usize>().ok()?..)?.strip_prefix('_')
}

/// If `rest` starts with such a namespace: how many of `digits` give its length, that length, and
/// the part of it that is stable.
fn volatile_namespace<'a>(digits: &str, rest: &'a str) -> Option<(usize, usize, &'a str)> {
    let mark = VOLATILE_NAMESPACES.into_iter().find(|mark| rest.starts_with(mark))?;
    let after = &rest[mark.len()..];
    if !after.starts_with(|c: char| c.is_ascii_hexdigit() && !c.is_ascii_uppercase()) {
        return None;
    }
    // `HASH_N_FILE_HASH`: the file tells apart kernels that share a name.
    let file = after.split_once('_').filter(|(hash, _)| hash.len() == 8).and_then(|(_, rest)| {
        let (length, rest) = rest.split_once('_')?;
        rest.get(..length.parse().ok()?)
    });
    // The identifier before this one may end in digits too.
    let shortest = mark.len() + file.map_or(4, |file| file.len() + 12);
    (1..=digits.len().min(3)).find_map(|count| {
        let length = digits[digits.len() - count..].parse().ok()?;
        let fits = length >= shortest && rest.is_char_boundary(length);
        fits.then_some((count, length, file.unwrap_or(mark)))
    })
}

/// The name that every instance of a kernel's template has in every build.
pub(crate) fn stable_template(mangled: &str) -> String {
    template_without_versions(&demangle(without_affixes(mangled), DEEPEST))
}

/// The same, and for a launcher of CUTLASS, such as `Kernel<EllGemm<...>>`, the template that it launches.
pub(super) fn stable_family(mangled: &str) -> String {
    let name = demangle(without_affixes(mangled), DEEPEST);
    let own = template_without_versions(&name);
    let arguments = name.split_once('<').filter(|_| own.starts_with("cutlass::")).map(|it| it.1);
    match arguments.and_then(|text| text.split_once('<')).filter(|it| !it.0.contains([',', '>'])) {
        Some((launched, _)) => format!("{own}<{launched}>"),
        None => own,
    }
}

fn template_without_versions(demangled: &str) -> String {
    let is_volatile = |step: &&str| {
        let versioned = |mark: &&str| {
            step.strip_prefix(mark)
                .is_some_and(|rest| rest.starts_with(|it: char| it.is_ascii_digit()))
        };
        VOLATILE_NAMESPACES.iter().any(versioned) || step.starts_with("_GLOBAL__N_")
    };
    let name = template(demangled);
    let Some((spaces, own)) = name.rsplit_once("::") else { return name };
    spaces.split("::").filter(|step| !is_volatile(step)).chain([own]).collect::<Vec<_>>().join("::")
}

fn without_affixes(name: &str) -> &str {
    // OpenMP puts the source file's device and inode numbers before the function and line.
    let region = name.strip_prefix("__omp_offloading_").and_then(|rest| rest.splitn(3, '_').nth(2));
    let name = region.or(without_static_prefix(name)).unwrap_or(name);
    // Clang's suffix for a static kernel in relocatable device code.
    let suffix = [".intern.", ".static.", "__intern__"].iter().find_map(|mark| name.find(mark));
    &name[..suffix.unwrap_or(name.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_keep_their_identity_across_builds() {
        for (old, new, other) in [
            (
                "_ZN2v136_GLOBAL__N__0a1b2c3d_4_a_cu_111111114fillEPi",
                "_ZN2v142_GLOBAL__N__ffffffff_4_a_cu_22222222_123454fillEPi",
                "_ZN2v136_GLOBAL__N__0a1b2c3d_4_b_cu_111111114fillEPi",
            ),
            (
                "_ZN3cub17CUB_200301_800_NS4ScanILi128EEEvv",
                "_ZN3cub21CUB_200400_800_900_NS4ScanILi128EEEvv",
                "_ZN3cub17CUB_200301_800_NS4ScanILi256EEEvv",
            ),
            (
                "__nv_static_25__0a1b2c3d_4_a_cu_11111111__Z4fillPi",
                "__nv_static_25__ffffffff_4_a_cu_22222222__Z4fillPi",
                "__nv_static_25__0a1b2c3d_4_a_cu_11111111__Z4fillPf",
            ),
            (
                "__omp_offloading_fe_1a_f_l3",
                "__omp_offloading_8_2b_f_l3",
                "__omp_offloading_fe_1a_f_l9",
            ),
            ("_ZL4fillPi.intern.0a1b", "_ZL4fillPi.intern.ffff", "_ZL4fillPf.intern.0a1b"),
        ] {
            assert_eq!(stable_kernel(old), stable_kernel(new));
            assert_eq!(stable_template(old), stable_template(new));
            assert_ne!(stable_kernel(old), stable_kernel(other));
        }
        assert_eq!(stable_template("_ZN3cub17CUB_200301_800_NS4ScanILi128EEEvv"), "cub::Scan");
        assert_eq!(stable_kernel("_ZN99CUB_2é"), "_ZN99CUB_2é");
    }
}

//! File and kernel names without the parts that change from build to build.

use std::borrow::Cow;

/// A glob for a file or folder name in any release: versions, the hashes of auditwheel and
/// delvewheel, and Python's ABI tags become `*`. Other digits stay: `cuda118` is not `cuda126`.
pub(crate) fn stable_glob(name: &str) -> String {
    let name = globset::escape(name).replace('\\', "\\\\");
    let (stem, extension) = match name.find(".so.") {
        Some(at) if name[at + 4..].starts_with(|c: char| c.is_ascii_digit()) => (&name[..at], "so"),
        _ => name.rsplit_once('.').unwrap_or((&name, "")),
    };
    if is_version(extension) || extension.is_empty() {
        return without_versions(&name);
    }
    let is_abi_tag = |tag: &str| {
        let numbered =
            |start| tag.strip_prefix(start).is_some_and(|rest: &str| rest.starts_with('3'));
        ["cpython-", "cp", "abi", "pypy"].into_iter().any(numbered)
    };
    match stem.split_once('.') {
        Some((module, tag)) if is_abi_tag(tag) => format!("{module}.*{extension}"),
        _ if extension == "so" => format!("{}.so*", without_versions(stem)),
        // CUDA's Windows libraries: `cublas64_12.dll`.
        _ => match stem.split_once("64_").filter(|_| extension == "dll") {
            Some((library, _)) => format!("{library}64_*.dll"),
            None => format!("{}.{extension}", without_versions(stem)),
        },
    }
}

/// Cuts at the first version or hash that follows `-` or `.`.
fn without_versions(stem: &str) -> String {
    let is_hash = |part: &str| part.len() >= 8 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    for (at, _) in stem.match_indices(['-', '.']).filter(|&(at, _)| at > 0) {
        let part = stem[at + 1..].split(['-', '.']).next().unwrap_or_default();
        if is_hash(part) {
            return format!("{}*", &stem[..at + 1]);
        }
        if is_version(part) {
            return format!("{}[0-9]*", &stem[..at + 1 + usize::from(part.starts_with('v'))]);
        }
    }
    stem.to_owned()
}

fn is_version(part: &str) -> bool {
    let digits = part.strip_prefix('v').unwrap_or(part);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Namespaces that compilers and libraries name after a hash, a version or the architecture list.
const VOLATILE_NAMESPACES: [&str; 7] =
    ["_GLOBAL__N__", "_INTERNAL_", "CUB_", "THRUST_", "ROCPRIM_", "HIPCUB_", "_V_"];

/// A mangled name that is the same in every build of the same source.
pub(super) fn stable_kernel(name: &str) -> Cow<'_, str> {
    // OpenMP puts the source file's device and inode numbers before the function and line.
    let region = name.strip_prefix("__omp_offloading_").and_then(|rest| rest.splitn(3, '_').nth(2));
    let name = region.or(without_static_prefix(name)).unwrap_or(name);
    // Clang's suffix for a static kernel in relocatable device code.
    let suffix = [".intern.", ".static.", "__intern__"].iter().find_map(|mark| name.find(mark));
    let name = &name[..suffix.unwrap_or(name.len())];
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
fn without_static_prefix(name: &str) -> Option<&str> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pattern::Pattern;

    #[test]
    fn globs_survive_a_release() {
        for (old, new, other) in [
            ("libx-a1b2c3d4.so.3.24.0", "libx-0badf00d.so.4", "libx_ops.so"),
            ("libcublas.so.12", "libcublas.so", "libcublasLt.so.12"),
            ("libb_cuda118.so", "libb_cuda118.so.1", "libb_cuda126.so"),
            ("libx-1.2.so", "libx-1.10.1.so", "libx-extra.so"),
            ("_C.cpython-311-x86_64-linux-gnu.so", "_C.abi3.so", "_C_flash.abi3.so"),
            ("_C.cp311-win_amd64.pyd", "_C.cp312-win_amd64.pyd", "_C.abi3.so"),
            ("x-0123456789abcdef0123456789abcdef.dll", "x-ffff.dll", "xy.dll"),
            ("nvjpeg64_12.dll", "nvjpeg64_13.dll", "nvjpeg2k64_0.dll"),
            ("mkl_dft.5.dll", "mkl_dft.6.dll", "mkl_dftd.5.dll"),
            ("app-1.2.3", "app-2.0", "app-helper"),
            ("a[1]{*}\\.o", "a[1]{*}\\.o", "a1.o"),
        ] {
            let glob = Pattern::new(&stable_glob(old)).unwrap();
            assert!(glob.matches(old) && glob.matches(new) && !glob.matches(other), "{old}");
        }
    }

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
            assert_ne!(stable_kernel(old), stable_kernel(other));
        }
        assert_eq!(stable_kernel("_ZN99CUB_2é"), "_ZN99CUB_2é");
    }
}

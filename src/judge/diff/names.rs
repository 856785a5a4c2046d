//! File names without the parts that change from build to build.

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
}

//! Which Python and platform a wheel is for, and which this machine has.

use std::fmt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use pep440_rs::{Version, VersionSpecifiers};

use super::settings::environment;
use crate::inventory::Artifact;

/// Prints such as `3.12.4 linux-x86_64 glibc 2.36`.
const DESCRIBE: &str = "import platform, sys, sysconfig as s
print('%d.%d.%d' % sys.version_info[:3] + 't' * bool(s.get_config_var('Py_GIL_DISABLED')),
      s.get_config_var('HOST_GNU_TYPE') or '-', *platform.libc_ver())";

#[derive(Clone)]
pub(crate) struct Python {
    version: Version,
    is_free_threaded: bool,
}

impl Python {
    /// `3.12`, `3.12.4`, `312`, `cp312` or `3.13t`.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let number = text.trim_start_matches(char::is_alphabetic).trim();
        let (is_free_threaded, number) = (number.ends_with('t'), number.trim_end_matches('t'));
        let dotted = match number.split_at_checked(1) {
            Some((major, minor)) if !number.contains('.') => format!("{major}.{minor}"),
            _ => number.to_owned(),
        };
        let version =
            dotted.parse().ok().filter(|it: &Version| matches!(it.release(), [2 | 3, _, ..]));
        Ok(Self {
            version: version.ok_or("expected a version such as 3.12 or 3.13t")?,
            is_free_threaded,
        })
    }

    /// Every Python 3 that a wheel might be for.
    fn all() -> impl Iterator<Item = Self> {
        (0..40).flat_map(|minor| {
            [false, true].map(|is_free_threaded| Self {
                version: Version::new([3, minor]),
                is_free_threaded,
            })
        })
    }
}

impl fmt::Display for Python {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.version, if self.is_free_threaded { "t" } else { "" })
    }
}

#[derive(Clone, PartialEq)]
pub(crate) struct Platform {
    /// As in [`Artifact::platform`].
    name: String,
    is_musl: bool,
    /// The version of the C library or of macOS.
    level: Option<(u32, u32)>,
}

impl Platform {
    /// A wheel's platform tag, such as `manylinux_2_28_x86_64`, or a name such as `linux-aarch64`.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let tag =
            text.trim().to_ascii_lowercase().replace("windows", "win").replace("macos-", "osx-");
        let platform = Self::of_tag(tag.split('.').next().unwrap_or_default());
        let is_known = |system| tag.starts_with(system);
        if ["linux", "manylinux", "musllinux", "win", "macosx", "osx"].into_iter().any(is_known)
            && (tag.contains(['_', '-']) || tag == "win32")
        {
            return Ok(platform);
        }
        Err("expected a tag such as manylinux_2_28_x86_64, linux_aarch64 or win_amd64".to_owned())
    }

    fn of_tag(tag: &str) -> Self {
        let mut words = tag.split(['_', '-']);
        let level = match words.next() {
            Some("manylinux1") => Some((2, 5)),
            Some("manylinux2010") => Some((2, 12)),
            Some("manylinux2014") => Some((2, 17)),
            _ => Option::zip(
                words.next().and_then(|it| it.parse().ok()),
                words.next().and_then(|it| it.parse().ok()),
            ),
        };
        let name = Artifact::default().for_platform(tag).platform.unwrap_or_default();
        Self { name, is_musl: tag.starts_with("musl"), level }
    }

    fn is_like(&self, other: &Self) -> bool {
        let is_universal = |it: &Self| it.name == "macos-universal2";
        let is_mac = self.name.starts_with("macos") && other.name.starts_with("macos");
        (self.name == other.name || (is_mac && (is_universal(self) || is_universal(other))))
            && self.is_musl == other.is_musl
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        match self.level {
            _ if self.is_musl => f.write_str(" with musl"),
            Some((major, minor)) if self.name.starts_with("linux") => {
                write!(f, " with glibc {major}.{minor}")
            }
            _ => Ok(()),
        }
    }
}

/// What a wheel would be installed on.
pub(crate) struct Installation {
    /// Without one, a wheel for any Python will do.
    python: Option<Python>,
    platform: Platform,
}

impl Installation {
    /// What is not given is that of the active environment's Python, or else the one on `PATH`.
    pub(super) fn new(python: Option<Python>, platform: Option<Platform>) -> Self {
        let text = if python.is_some() && platform.is_some() { None } else { describe_python() };
        let words: Vec<_> = text.as_deref().unwrap_or_default().split_whitespace().collect();
        let system = match (std::env::consts::OS, &words[..]) {
            ("linux", [_, _, "glibc", version]) => {
                format!("manylinux_{}", version.replace('.', "_"))
            }
            ("linux", [_, host, ..]) if host.contains("musl") => "musllinux".to_owned(),
            ("windows", _) => "win".to_owned(),
            ("macos", _) => "macosx".to_owned(),
            (system, _) => system.to_owned(),
        };
        let own = || Platform::of_tag(&format!("{system}_{}", std::env::consts::ARCH));
        let python = python.or_else(|| Python::parse(words.first()?).ok());
        Self { python, platform: platform.unwrap_or_else(own) }
    }

    pub(super) fn is_platform_of(&self, tags: &Tags) -> bool {
        tags.platforms().any(|it| it.is_like(&self.platform))
    }

    /// How well a wheel fits, if it does; greater is better.
    pub(super) fn fit(
        &self,
        tags: &Tags,
        requires_python: Option<&str>,
    ) -> Option<impl Ord + use<>> {
        // As pip does, ignore a requirement that makes no sense.
        let required = requires_python.and_then(|text| text.parse::<VersionSpecifiers>().ok());
        let python = match &self.python {
            Some(own) if required.is_some_and(|it| !it.contains(&own.version)) => return None,
            Some(own) => tags.fit(own)?,
            None => Python::all()
                .filter(|it| !it.is_free_threaded)
                .filter_map(|it| tags.fit(&it))
                .max()?,
        };
        let own = &self.platform;
        let fits = |it: &Platform| {
            it.name == Artifact::ANY
                || (it.is_like(own) && own.level.is_none_or(|_| it.level <= own.level))
        };
        let platform =
            tags.platforms().filter(fits).map(|it| (it.name != Artifact::ANY, it.level)).max()?;
        Some((platform.0, python, platform.1))
    }
}

impl fmt::Display for Installation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.python {
            Some(python) => write!(f, "Python {python} on {}", self.platform),
            None => write!(f, "any Python on {}", self.platform),
        }
    }
}

fn describe_python() -> Option<String> {
    let folders = ["bin/python", "Scripts/python.exe", "python.exe"];
    let active = environment().into_iter().flat_map(|root| folders.map(|it| root.join(it)));
    active.chain(["python3", "python"].map(PathBuf::from)).find_map(|program| {
        // Isolated, so that no module in the working directory is imported.
        let output =
            Command::new(program).args(["-I", "-S", "-c", DESCRIBE]).stdin(Stdio::null()).output();
        String::from_utf8(output.ok().filter(|it| it.status.success())?.stdout).ok()
    })
}

/// The three tags of a wheel's name. Each may list several, with dots between.
#[derive(Clone, PartialEq)]
pub(super) struct Tags {
    python: String,
    abi: String,
    platform: String,
}

impl Tags {
    pub(super) fn new(python: &str, abi: &str, platform: &str) -> Self {
        let [python, abi, platform] = [python, abi, platform].map(str::to_ascii_lowercase);
        Self { python, abi, platform }
    }

    fn platforms(&self) -> impl Iterator<Item = Platform> {
        self.platform.split('.').map(Platform::of_tag)
    }

    /// How close the ABI is, and the minor version that it was built for.
    fn fit(&self, own: &Python) -> Option<(u8, u64)> {
        let &[major, minor, ..] = own.version.release() else { return None };
        let threads = if own.is_free_threaded { "t" } else { "" };
        let fit = |python: &str, abi: &str| {
            let (kind, number) = python.split_at_checked(2)?;
            let built = number.strip_prefix(&major.to_string())?.parse().unwrap_or(0);
            let is_own_abi = abi.trim_end_matches(['m', 'u']) == format!("{python}{threads}");
            match kind {
                "cp" if is_own_abi && built == minor => Some((3, built)),
                "cp" if abi == format!("abi3{threads}") && built <= minor => Some((2, built)),
                "cp" if abi == "none" && built == minor => Some((1, built)),
                "py" if abi == "none" && built <= minor => Some((0, built)),
                _ => None,
            }
        };
        self.python
            .split('.')
            .flat_map(|python| self.abi.split('.').filter_map(move |abi| fit(python, abi)))
            .max()
    }

    /// Whatever their versions of manylinux, which projects raise over time.
    pub(super) fn share_a_platform(&self, other: &Self) -> bool {
        self.platforms().any(|own| other.platforms().any(|its| own.is_like(&its)))
    }

    /// Whether some Python takes both, as one does when a project moves to the stable ABI.
    pub(super) fn share_a_python(&self, other: &Self) -> bool {
        (&self.python, &self.abi) == (&other.python, &other.abi)
            || Python::all().any(|it| self.fit(&it).is_some() && other.fit(&it).is_some())
    }

    /// The minor version of the newest Python that it names.
    pub(super) fn newest_python(&self) -> Option<u64> {
        self.python.split('.').filter_map(|python| python.get(3..)?.parse().ok()).max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tags(text: &str) -> Tags {
        let parts: Vec<_> = text.split('-').collect();
        Tags::new(parts[0], parts[1], parts[2])
    }

    #[test]
    fn a_wheel_fits_where_pip_would_install_it() {
        for (python, platform, wheel, fits) in [
            ("3.12", "manylinux_2_28_x86_64", "cp312-cp312-manylinux2014_x86_64", true),
            ("312", "manylinux2014_x86_64", "cp312-cp312-manylinux_2_28_x86_64", false),
            ("cp312", "linux-x86_64", "cp39-abi3-manylinux_2_39_x86_64", true),
            ("3.8", "linux_x86_64", "cp39-abi3-linux_x86_64", false),
            ("3.13t", "linux_x86_64", "cp39-abi3-linux_x86_64", false),
            ("3.13t", "linux_x86_64", "cp313-cp313t-linux_x86_64", true),
            ("3.13", "linux_x86_64", "cp313-cp313t-linux_x86_64", false),
            ("3.7", "linux_x86_64", "cp37-cp37m-manylinux1_x86_64", true),
            ("3.11", "linux_x86_64", "pp311-pypy311_pp73-linux_x86_64", false),
            ("3.12", "linux_x86_64", "py3-none-musllinux_1_2_x86_64", false),
            ("3.12", "linux_arm64", "py2.py3-none-manylinux2014_aarch64", true),
            ("3.12", "Windows-x86_64", "py3-none-win_amd64", true),
            ("3.12", "win_amd64", "py3-none-any", true),
            ("3.12", "win_amd64", "py3-none-win32", false),
            ("3.12", "macosx_14_0_arm64", "py3-none-macosx_10_9_universal2", true),
        ] {
            let own = Installation::new(Python::parse(python).ok(), Platform::parse(platform).ok());
            assert_eq!(own.fit(&tags(wheel), None).is_some(), fits, "{python} {platform} {wheel}");
        }
        assert!(["3", "4.1", "new"].iter().all(|it| Python::parse(it).is_err()));
        assert!(["linux", "x86_64", ""].iter().all(|it| Platform::parse(it).is_err()));
    }

    #[test]
    fn tags_overlap_when_one_user_could_install_both() {
        let new = tags("cp312-cp312-manylinux_2_28_x86_64");
        for (old, overlaps) in [
            ("cp312-cp312-manylinux2014_x86_64", true),
            ("cp39-abi3-linux_x86_64", true),
            ("cp311-cp311-manylinux_2_28_x86_64", false),
            ("cp312-cp312-manylinux_2_28_aarch64", false),
            ("cp312-cp312-musllinux_1_2_x86_64", false),
        ] {
            let shares = new.share_a_platform(&tags(old)) && new.share_a_python(&tags(old));
            assert_eq!(shares, overlaps, "{old}");
        }
    }
}

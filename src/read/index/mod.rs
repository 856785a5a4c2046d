//! Python package indexes and URLs. Nothing else in fatscope touches the network.
//!
//! A [`Client`] reads a [`Project`]'s pages from the indexes that its settings name. The project
//! chooses a [`Wheel`], whose [`Link`] the client downloads into a temporary file with no name.
//! The [`Cache`] keeps what a scan found in it, so that it need not be downloaded again.

mod cache;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod http;
mod netrc;
mod page;
mod project;
mod settings;
mod tags;
mod url;
mod wheel;

use std::cell::OnceCell;
use std::io::{BufWriter, Read};
use std::rc::Rc;

use sha2::{Digest, Sha256};
use ureq::http::Method;

use crate::read::storage::{Bytes, Spool};
use crate::text_file::decode;
pub(crate) use cache::{Cache, Key};
pub(crate) use http::{Fault, FaultKind};
use http::{Http, Response};
pub(crate) use project::{Project, Wheel};
pub(crate) use settings::Index;
use settings::Settings;
pub(crate) use tags::{Installation, Platform, Python};
use url::Url;
pub(crate) use wheel::{Requirement, WheelName};

const LARGEST_PAGE: u64 = 32 << 20;
const PAGE_FORMATS: &str = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";

/// Its page for a project lists the builds of every index under it.
const PYTORCH_INDEX: &str = "https://download.pytorch.org/whl";
const PYTORCH_PROJECTS: &[&str] = &[
    "fbgemm-gpu",
    "torch",
    "torch-tensorrt",
    "torchao",
    "torchaudio",
    "torchcodec",
    "torchvision",
    "xformers",
];

/// Whether an argument names something to download. Any URL with a login does, so that a slip in
/// its scheme does not get it printed as a path.
pub(crate) fn is_remote(argument: &str) -> bool {
    let authority = argument.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    ["pypi:", "http://", "https://"].iter().any(|it| strip_scheme(argument, it).is_some())
        || authority.is_some_and(|it| it.contains('@'))
}

/// A remote argument as it may be shown.
pub(crate) fn shown(argument: &str) -> String {
    match Url::parse(argument) {
        _ if !argument.contains(['/', '@']) => argument.to_owned(),
        Ok(url) => url.to_string(),
        Err(_) => "a URL".to_owned(),
    }
}

fn strip_scheme<'a>(text: &'a str, scheme: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(scheme.len())?;
    start.eq_ignore_ascii_case(scheme).then_some(rest)
}

/// A file to download.
pub(crate) struct Link {
    /// What reports call it.
    pub(crate) name: String,
    pub(crate) url: Url,
    pub(crate) sha256: Option<String>,
    bytes: Option<u64>,
}

impl Link {
    fn new(
        name: String,
        url: Url,
        sha256: Option<&str>,
        bytes: Option<u64>,
    ) -> Result<Self, String> {
        let sha256 =
            sha256.or(url.sha256()).map(str::to_ascii_lowercase).filter(|it| !it.is_empty());
        if sha256
            .as_ref()
            .is_some_and(|it| it.len() != 64 || !it.bytes().all(|it| it.is_ascii_hexdigit()))
        {
            return Err(format!("{url}: its SHA-256 hash is not 64 hexadecimal digits"));
        }
        Ok(Self { name, url, sha256, bytes })
    }
}

pub(crate) struct Client {
    http: Http,
    settings: Settings,
    wanted: (Option<Python>, Option<Platform>),
    installation: OnceCell<Installation>,
}

impl Client {
    /// What is not given is taken from this machine.
    pub(crate) fn new(
        index_urls: &[String],
        python: Option<Python>,
        platform: Option<Platform>,
    ) -> Result<Self, String> {
        let settings = Settings::load(index_urls)?;
        let http = Http::new(settings.connection()?)?;
        Ok(Self { http, settings, wanted: (python, platform), installation: OnceCell::new() })
    }

    pub(crate) fn installation(&self) -> &Installation {
        self.installation
            .get_or_init(|| Installation::new(self.wanted.0.clone(), self.wanted.1.clone()))
    }

    /// The file that a remote argument stands for.
    pub(crate) fn resolve(&self, argument: &str) -> Result<Link, String> {
        if strip_scheme(argument, "pypi:").is_none() {
            let url = Url::parse(argument)?;
            return Link::new(url.file_name(), url, None, None);
        }
        let requirement = Requirement::parse(argument)?;
        self.project(&requirement.project)?.releases(&requirement, self.installation())?[0].link()
    }

    /// `name` is normalised.
    pub(crate) fn project(&self, name: &str) -> Result<Project, String> {
        let (indexes, mut project) = (self.settings.indexes(name)?, Project::default());
        for index in indexes.all {
            self.list(name, &index, &mut project)?;
            project.indexes.push(index);
            if indexes.stops_at_first && project.exists {
                break;
            }
        }
        Ok(project)
    }

    /// Adds the builds that PyTorch publishes on an index for each toolkit, if the project is one
    /// of PyTorch's and no index was given. `is_wanted` is shown labels such as `cu126`.
    pub(crate) fn add_pytorch_builds(
        &self,
        name: &str,
        project: &mut Project,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<(), String> {
        if self.settings.has_given_indexes() || !PYTORCH_PROJECTS.contains(&name) {
            return Ok(());
        }
        const MIRROR: &str = "FATSCOPE_PYTORCH_INDEX";
        let root = Index::new(
            settings::variable(MIRROR).as_deref().unwrap_or(PYTORCH_INDEX),
            false,
            MIRROR,
        )?;
        let mut builds = Project::default();
        self.list(name, &root, &mut builds)?;
        for mut wheel in builds.wheels {
            let Some(toolkit) = wheel.name.toolkit().filter(|it| is_wanted(it)) else { continue };
            wheel.index = Rc::new(Index { url: root.url.folder(&toolkit)?, ..root.clone() });
            project.wheels.push(wheel);
            project.exists = true;
        }
        Ok(())
    }

    fn list(&self, name: &str, index: &Index, project: &mut Project) -> Result<(), String> {
        let headers = [("accept", PAGE_FORMATS), ("accept-encoding", "gzip")];
        let page = self.http.fetch(&index.url.folder(name)?, &headers, |mut response| {
            let entries = page::wheels(&decode(&page_bytes(&mut response)?))?;
            Ok((response.url, entries))
        });
        match page {
            Ok((url, entries)) => project.add(name, index, url, entries),
            Err(fault) if fault.kind == FaultKind::NotFound => {}
            Err(fault) => return Err(fault.message),
        }
        Ok(())
    }

    /// What tells these bytes from any others, without downloading them: their SHA-256, or else a
    /// hash of their URL and the server's mark for its present contents.
    pub(crate) fn identity(&self, link: &Link) -> Option<String> {
        link.sha256.clone().or_else(|| {
            let head = self.http.follow(&Method::HEAD, &link.url, &[]).ok()?;
            let mark = head.header("etag").or(head.header("last-modified"))?;
            Some(sha256(format!("{} {mark} {}", link.url.target(), head.length()?).as_bytes()))
        })
    }

    /// Downloads at most `most` bytes. `progress` is told how many have come, and of how many.
    pub(crate) fn download(
        &self,
        link: &Link,
        most: u64,
        progress: &dyn Fn(u64, Option<u64>),
    ) -> Result<Bytes, Fault> {
        if let Some(bytes) = link.bytes.filter(|&bytes| bytes > most) {
            return Err(FaultKind::TooLarge.with(format!("{}: it has {bytes} bytes", link.url)));
        }
        self.http.fetch(&link.url, &[("accept-encoding", "identity")], |mut response| {
            let (mut spool, total) = (
                BufWriter::with_capacity(256 << 10, Spool::default()),
                response.length().or(link.bytes),
            );
            response.copy(&mut spool, most, &|bytes| progress(bytes, total))?;
            let bytes = spool.into_inner().map_err(Into::into).and_then(Spool::finish);
            let bytes = bytes.map_err(|error| error.to_string())?;
            verify(link, &bytes)?;
            Ok(bytes)
        })
    }
}

fn page_bytes(response: &mut Response) -> Result<Vec<u8>, Fault> {
    let too_large = || format!("the page is over the limit of {} MiB", LARGEST_PAGE >> 20).into();
    let mut bytes = Vec::new();
    let copied = response.copy(&mut bytes, LARGEST_PAGE, &|_| {});
    copied.map_err(|fault| if fault.kind == FaultKind::TooLarge { too_large() } else { fault })?;
    if response.header("content-encoding") == Some("gzip") {
        let packed = std::mem::take(&mut bytes);
        let unpacked = flate2::read::GzDecoder::new(&packed[..])
            .take(LARGEST_PAGE + 1)
            .read_to_end(&mut bytes);
        unpacked.map_err(|error| format!("the page is damaged: {error}"))?;
    }
    if bytes.len() as u64 > LARGEST_PAGE { Err(too_large()) } else { Ok(bytes) }
}

fn verify(link: &Link, bytes: &[u8]) -> Result<(), Fault> {
    let head = bytes[..bytes.len().min(256)].trim_ascii_start().to_ascii_lowercase();
    if head.starts_with(b"<")
        || (link.name.ends_with(".whl") && !bytes.starts_with(b"PK") && link.sha256.is_none())
    {
        return Err("the server sent an error page in place of the file".to_owned().into());
    } else if link.bytes.is_some_and(|stated| (bytes.len() as u64) < stated)
        && link.sha256.is_none()
    {
        return Err(FaultKind::Transient(None)
            .with(format!("the download was cut short after {} bytes", bytes.len())));
    }
    match link.sha256.as_ref().map(|stated| (stated, sha256(bytes))) {
        Some((stated, found)) if *stated != found => {
            Err(format!("wrong hash: its SHA-256 should be {stated}, but is {found}").into())
        }
        _ => Ok(()),
    }
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

//! Finds the bundles in the input: those that the bundler sees, and those that it overlooks.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use memchr::memmem;
use object::archive;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};

use super::{Outcome, file_error, order};
use crate::bytes::{Parsed, Unreadable, leading_zeros, to_text};
use crate::limits::Limits;
use crate::read::bundle::clang::{self, EntryId};
use crate::read::bundle::compressed;
use crate::read::codec::{Decoder, Step};
use crate::read::host::records::LINKED_FATBINS;
use crate::read::host::{self, Holds, Host};
use crate::read::image::{self, NameAllowance};
use crate::read::package;
use crate::read::storage::{Budget, Bytes, Quota, Spool, map_file};

/// Libraries that handle bundles hold their magic numbers a few times.
const MOST_LOOK_ALIKES: usize = 256;

/// What `--input` and `--type` say.
pub(super) struct Source {
    pub(super) path: PathBuf,
    pub(super) file_type: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FileType {
    /// With this comment mark.
    Text(&'static [u8]),
    Binary,
    Object,
    Archive,
}

/// How much of the input to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// Every bundle's IDs. The entries' bytes may be left empty.
    Ids,
    /// The entries of the bundles that the bundler sees.
    Direct,
    /// The entries of every bundle.
    Everything,
}

pub(super) struct Entry<'a> {
    pub(super) id: EntryId<'a>,
    pub(super) bytes: &'a [u8],
}

pub(super) struct Bundle<'a> {
    /// In the bundler's order.
    pub(super) entries: Vec<Entry<'a>>,
    /// Whether the bundler sees it too.
    pub(super) is_direct: bool,
    /// The name of the archive member that it is in.
    pub(super) member: Option<&'a str>,
    /// The object file whose sections the entries are.
    pub(super) object: Option<&'a [u8]>,
    /// For charging copies against the limits.
    pub(super) decoder: Decoder<'a>,
}

pub(super) struct Input<'a> {
    pub(super) path: &'a Path,
    pub(super) bytes: Bytes,
    file_type: FileType,
}

impl<'a> Input<'a> {
    pub(super) fn open(source: &'a Source) -> Outcome<Self> {
        let bytes = load(&source.path).map_err(|error| file_error(&source.path, &error))?;
        let file_type = match &*source.file_type {
            "i" | "ii" | "cui" | "hipi" => FileType::Text(b"//"),
            "d" | "s" => FileType::Text(b"#"),
            "ll" => FileType::Text(b";"),
            "bc" | "gch" | "ast" => FileType::Binary,
            "o" => FileType::Object,
            "a" => FileType::Archive,
            other => return Err(format!("'{other}': invalid file type specified").into()),
        };
        Ok(Self { path: &source.path, bytes, file_type })
    }

    pub(super) fn about(&self, message: impl std::fmt::Display) -> String {
        format!("'{}': {message}", self.path.display())
    }

    pub(super) fn wants_archives(&self) -> bool {
        self.file_type == FileType::Archive
    }

    pub(super) fn is_archive(&self) -> bool {
        [archive::MAGIC, archive::THIN_MAGIC].iter().any(|magic| self.bytes.starts_with(magic))
    }

    pub(super) fn has_other_device_code(&self) -> bool {
        let names = [&b".llvm.offloading"[..], LINKED_FATBINS, b".rocm_kpack_ref", b".kpackrf"];
        host::is_host(&self.bytes)
            && Host::parse(&self.bytes)
                .is_ok_and(|host| names.iter().any(|name| host.has_section(name)))
    }

    /// Shows each bundle to `visit`, in the order of the file.
    pub(super) fn bundles(
        &self,
        reach: Reach,
        visit: &mut dyn FnMut(Bundle<'_>) -> Parsed<()>,
    ) -> Outcome {
        let (limits, budget) = (Limits::default(), Budget::default());
        let quota = Quota::new(&limits);
        let expansion = &quota.for_file(self.bytes.len() as u64);
        let decoder = Decoder { budget: &budget, expansion, limits: &limits };
        let mut finder = Finder { file_type: self.file_type, reach, decoder, member: None, visit };
        let found = match self.is_archive() {
            true => finder.in_archive(&self.bytes, self.path, &quota),
            false => finder.in_file(&self.bytes),
        };
        Ok(found.map_err(|problem| self.about(problem))?)
    }
}

fn load(path: &Path) -> io::Result<Bytes> {
    if path == Path::new("-") {
        return collect(io::stdin());
    }
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.len() > 0 {
        map_file(&file).map(Bytes::Mapped)
    } else {
        collect(file)
    }
}

fn collect(stream: impl Read) -> io::Result<Bytes> {
    let (mut spool, most) = (Spool::default(), Limits::default().image_bytes);
    if io::copy(&mut BufReader::with_capacity(1 << 20, stream.take(most)), &mut spool)? == most {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    spool.finish()
}

struct Finder<'a> {
    file_type: FileType,
    reach: Reach,
    decoder: Decoder<'a>,
    member: Option<&'a str>,
    visit: &'a mut dyn FnMut(Bundle<'_>) -> Parsed<()>,
}

impl Finder<'_> {
    fn reaches(&self, is_direct: bool) -> bool {
        is_direct || self.reach != Reach::Direct
    }

    fn in_archive(&mut self, bytes: &[u8], path: &Path, quota: &Quota) -> Parsed<()> {
        if !self.reaches(self.file_type == FileType::Archive) {
            return Ok(());
        }
        let archive = ArchiveFile::parse(bytes)?;
        for member in archive.members() {
            let member = member?;
            let name = to_text(member.name());
            let (file_type, reach, decoder) = (self.file_type, self.reach, self.decoder);
            let mut finder =
                Finder { file_type, reach, decoder, member: Some(&name), visit: self.visit };
            let found = if member.is_thin() {
                load_thin_member(&path.with_file_name("").join(&*name)).and_then(|bytes| {
                    let expansion = &quota.for_file(bytes.len() as u64);
                    let decoder = Decoder { expansion, ..decoder };
                    Finder { decoder, visit: finder.visit, ..finder }.in_file(&bytes)
                })
            } else {
                member.data(bytes).map_err(Unreadable::from).and_then(|data| finder.in_file(data))
            };
            found.map_err(|problem| problem.within(&name))?;
        }
        Ok(package::check_archive(&archive, bytes)?)
    }

    fn in_file(&mut self, bytes: &[u8]) -> Parsed<()> {
        if starts_bundle(bytes) {
            return self.in_row(bytes, true);
        } else if host::is_host(bytes) {
            return self.in_host(bytes);
        }
        self.in_text(bytes, true)
    }

    /// The bundler takes any file as text if `--type` says so.
    fn in_text(&mut self, bytes: &[u8], is_loose: bool) -> Parsed<()> {
        let expected = if let FileType::Text(mark) = self.file_type { Some(mark) } else { None };
        let Some(comment) = clang::text_comment(bytes).or(expected) else { return Ok(()) };
        let entries = clang::parse_text(bytes, comment).map_err(|e| e.within("text bundle"))?;
        self.show(entries_of(entries, bytes)?, is_loose && expected == Some(comment), None)
    }

    fn in_host(&mut self, bytes: &[u8]) -> Parsed<()> {
        let is_direct = matches!(self.file_type, FileType::Object | FileType::Archive);
        let (mut entries, mut allowance) = (Vec::new(), NameAllowance::for_bytes(bytes));
        // `Host` leaves out empty sections, and an entry may be one.
        for section in object::File::parse(bytes)?.sections() {
            if let Some(id) = allowance.spend(section.name_bytes()?)?.strip_prefix(clang::MAGIC) {
                entries.push(Entry { id: EntryId::new(id), bytes: section.data()? });
            }
        }
        if !entries.is_empty() {
            return self.show(entries, is_direct, Some(bytes));
        } else if !self.reaches(false) || image::kind_of(bytes).is_some() {
            return Ok(());
        }
        let host = Host::parse(bytes)?;
        for section in &host.sections {
            if host.is_named(section, b".hip_fatbin") {
                self.in_row(section.bytes, false).map_err(|error| error.within(".hip_fatbin"))?;
            } else if section.holds == Holds::Data {
                self.in_data(section.bytes)?;
            }
        }
        Ok(())
    }

    /// Bundles laid end to end, with zeros between them.
    fn in_row(&mut self, mut rest: &[u8], is_loose: bool) -> Parsed<()> {
        loop {
            rest = &rest[leading_zeros(rest)..];
            if starts_bundle(rest) {
                rest = &rest[self.bundle(rest, is_loose)?..];
            } else if rest.is_empty() || rest.starts_with(image::ELF_MAGIC) {
                return Ok(());
            } else if is_loose {
                // The bundler does not mind what follows a bundle.
                return self.in_data(rest);
            } else {
                return Err(Unreadable::because("bytes that belong to no offload bundle"));
            }
        }
    }

    /// Bundles anywhere among other data, where a magic number alone proves nothing.
    fn in_data(&mut self, bytes: &[u8]) -> Parsed<()> {
        let mut plain = memmem::find_iter(bytes, clang::MAGIC).peekable();
        let mut packed = memmem::find_iter(bytes, compressed::MAGIC).peekable();
        let starts = std::iter::from_fn(|| {
            let is_first = |at: &usize| packed.peek().is_none_or(|other| at < other);
            plain.next_if(is_first).or_else(|| packed.next())
        });
        let (mut end, mut look_alikes) = (0, 0);
        for start in starts {
            let rest = &bytes[start..];
            if start < end || !starts_bundle(rest) {
                continue;
            } else if clang::table(rest).is_ok_and(|(entries, _)| !entries.is_empty())
                || (compressed::opens(rest) && self.expands_to_bundle(rest))
            {
                end = start + self.bundle(rest, false)?;
            } else if look_alikes == MOST_LOOK_ALIKES {
                return Err(Unreadable::because("it holds too many broken look-alikes of bundles"));
            } else {
                look_alikes += 1;
            }
        }
        Ok(())
    }

    fn expands_to_bundle(&self, bytes: &[u8]) -> bool {
        let opens = |start: &[u8]| Ok(Step::Done(start.starts_with(clang::MAGIC)));
        let parsed = compressed::parse(bytes, self.decoder);
        parsed.and_then(|(bundle, _)| self.decoder.start(bundle.packed, opens)) == Ok(Some(true))
    }

    /// Shows the bundle that `bytes` starts with, and gives its length.
    fn bundle(&mut self, bytes: &[u8], is_loose: bool) -> Parsed<usize> {
        if compressed::opens(bytes) {
            return self.compressed(bytes, is_loose).map_err(|e| e.within("compressed bundle"));
        }
        let parsed = clang::MAGIC.starts_with(bytes).then_some(Err(Unreadable::TRUNCATED));
        let parsed = parsed.unwrap_or_else(|| clang::parse(bytes));
        let (entries, length) = parsed.map_err(|error| error.within("offload bundle"))?;
        let is_direct = is_loose && !matches!(self.file_type, FileType::Text(_));
        self.show(hashed(entries_of(entries, bytes)?), is_direct, None)?;
        Ok(length)
    }

    fn compressed(&mut self, bytes: &[u8], is_loose: bool) -> Parsed<usize> {
        let (bundle, length) = compressed::parse(bytes, self.decoder)?;
        // A library's bundles can expand to gigabytes, and their IDs are in the first block.
        if self.reach == Reach::Ids && !is_loose {
            let decoder = self.decoder;
            let listed = decoder.start(bundle.packed, |start| match clang::table(start) {
                Ok((entries, _)) => {
                    let ids = entries.into_iter().map(|entry| Entry { id: entry.id, bytes: &[] });
                    self.show(hashed(ids.collect()), false, None).map(Step::Done)
                }
                Err(_) => Ok(Step::Need(start.len() * 2)),
            })?;
            if listed.is_some() {
                return Ok(length);
            }
        }
        let contents = self.decoder.whole(bundle.packed)?;
        if self.reach != Reach::Ids {
            bundle.check_hash(&contents)?;
        }
        if contents.starts_with(clang::MAGIC) {
            self.bundle(&contents, is_loose)?;
        } else if clang::text_comment(&contents).is_some() {
            self.in_text(&contents, is_loose)?;
        } else {
            return Err(Unreadable::because("it does not hold an offload bundle"));
        }
        Ok(length)
    }

    fn show(&mut self, entries: Vec<Entry<'_>>, direct: bool, object: Option<&[u8]>) -> Parsed<()> {
        let is_direct = direct && (self.member.is_none() || self.file_type == FileType::Archive);
        if entries.is_empty() || !self.reaches(is_direct) {
            return Ok(());
        }
        let (member, decoder) = (self.member, self.decoder);
        (self.visit)(Bundle { entries, is_direct, member, object, decoder })
    }
}

/// Whether `bytes` start with a binary bundle, or with what is left of one.
fn starts_bundle(bytes: &[u8]) -> bool {
    let is_cut = bytes.len() >= 4 && clang::MAGIC.starts_with(bytes);
    bytes.starts_with(clang::MAGIC) || is_cut || compressed::opens(bytes)
}

fn entries_of<'a>(table: Vec<clang::Entry<'a>>, bundle: &'a [u8]) -> Parsed<Vec<Entry<'a>>> {
    table.into_iter().map(|entry| Ok(Entry { bytes: entry.bytes(bundle)?, id: entry.id })).collect()
}

fn hashed(entries: Vec<Entry<'_>>) -> Vec<Entry<'_>> {
    order::as_hashed(entries, |entry| entry.id.0.as_bytes())
}

fn load_thin_member(path: &Path) -> Parsed<Bytes> {
    match std::fs::metadata(path)?.is_file() {
        true => Ok(load(path)?),
        false => Err(Unreadable::because("not a regular file")),
    }
}

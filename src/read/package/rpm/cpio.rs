//! cpio archives in the "newc" format, and in RPM's own for large files.

use std::collections::{BTreeMap, HashMap};

use super::header::Header;
use crate::bytes::only_padding;
use crate::read::package::collect::Collector;
use crate::read::package::data::Data;
use crate::read::package::fault::{Fault, Result};
use crate::read::package::members::Content;
use crate::read::package::stream::Stream;

const FILE_SIZES: u32 = 1028;
const FILE_MODES: u32 = 1030;
const FILE_FLAGS: u32 = 1037;
const FILE_DEVICES: u32 = 1095;
const FILE_INODES: u32 = 1096;
const FOLDER_INDEXES: u32 = 1116;
const BASE_NAMES: u32 = 1117;
const FOLDER_NAMES: u32 = 1118;
const LONG_FILE_SIZES: u32 = 5008;
/// The flag of a file that a package owns but does not hold.
const GHOST: u64 = 64;

const KIND: u64 = 0o170000;
const REGULAR: u64 = 0o100000;
const SYMLINK: u64 = 0o120000;
const FOLDER: u64 = 0o040000;

/// A device and an inode number.
type Inode = (u64, u64);

struct Entry {
    name: Vec<u8>,
    mode: u64,
    /// Of the hard links to one file, only one carries the data.
    size: u64,
    /// Set if the file has several names.
    shared: Option<Inode>,
}

pub(super) fn read<'a>(
    mut stream: Stream<'a>,
    into: &mut Collector<'a, '_>,
    header: Option<&Header<'_>>,
) -> Result<()> {
    let mut table = None;
    let mut carriers: HashMap<Inode, String> = HashMap::new();
    let mut links: BTreeMap<Inode, Vec<String>> = BTreeMap::new();
    loop {
        let entry = match (&stream.read(6, "a cpio header")?[..], header) {
            (b"070701" | b"070702", _) => read_newc(&mut stream, into)?,
            (b"07070X", Some(header)) => {
                let index = hex(&stream.read(10, "a cpio header")?[..8])?;
                let most = into.node.limits().members;
                let table = table.get_or_insert_with(|| FileTable::new(header, most));
                table.next_entry(index).ok_or_else(bad_header)?
            }
            _ => return Err(bad_header()),
        };
        if entry.name == b"TRAILER!!!" {
            break;
        }
        let name = into.admit(&entry.name)?;
        match (entry.mode & KIND, entry.shared) {
            (REGULAR, Some(inode)) if entry.size == 0 => {
                into.node.walk.count_members(1)?;
                links.entry(inode).or_default().push(name);
            }
            (SYMLINK, _) => {
                into.node.check_name_length(entry.size)?;
                let target = into.admit(&stream.read(entry.size, &name)?)?;
                into.add(name, Content::Symlink(target.into()))?;
            }
            (FOLDER, _) if entry.size == 0 => into.add(name, Content::Folder)?,
            (_, shared) => {
                carriers.extend(shared.map(|inode| (inode, name.clone())));
                into.add_file(name, &mut stream, entry.size, None)?;
            }
        }
        stream.skip(entry.size.wrapping_neg() % 4, "a cpio member")?;
    }
    for (inode, names) in links {
        for name in names {
            let target =
                carriers.get(&inode).map(|name| into.admit(name.as_bytes())).transpose()?;
            into.add(name, target.map_or(Content::Skipped, |name| Content::HardLink(name.into())))?;
        }
    }
    // An initramfs is several archives end to end.
    if let (Stream::Plain(rest), None) = (&stream, header)
        && let Some(start) = rest.iter().position(|&byte| byte != 0)
    {
        return into.add("(appended)".into(), Content::File(Data::Borrowed(&rest[start..])));
    }
    let goes_on = |_| Fault::damaged("the cpio archive goes on after its end marker");
    stream.pour(u64::MAX, |bytes| only_padding(bytes).map_err(goes_on)).map(drop)
}

fn bad_header() -> Fault {
    Fault::damaged("a cpio header cannot be read")
}

fn hex(digits: &[u8]) -> Result<u64> {
    let digits = std::str::from_utf8(digits).map_err(|_| bad_header())?;
    u64::from_str_radix(digits, 16).map_err(|_| bad_header())
}

fn read_newc(stream: &mut Stream<'_>, into: &Collector<'_, '_>) -> Result<Entry> {
    let fields = stream.read(13 * 8, "a cpio header")?;
    let field = |index: usize| hex(&fields[index * 8..][..8]);
    let name_size = field(11)?;
    into.node.check_name_length(name_size.saturating_sub(1))?;
    let mut name = stream.read(name_size, "a cpio name")?;
    if name.pop() != Some(0) {
        return Err(bad_header());
    }
    stream.skip((110 + name_size).wrapping_neg() % 4, "a cpio name")?;
    let inode = (field(7)? << 32 | field(8)?, field(0)?);
    Ok(Entry { name, mode: field(1)?, size: field(6)?, shared: (field(4)? > 1).then_some(inode) })
}

/// The large-file format stores only a file's position in these lists of the RPM header.
struct FileTable<'a> {
    folders: Vec<&'a [u8]>,
    files: Vec<Listed<'a>>,
    /// How many names each regular file has, and how many have come.
    names: HashMap<Inode, (u32, u32)>,
}

struct Listed<'a> {
    base_name: &'a [u8],
    folder: u64,
    mode: u64,
    size: u64,
    inode: Inode,
}

impl<'a> FileTable<'a> {
    fn new(header: &Header<'a>, most: u64) -> Self {
        let most = usize::try_from(most).unwrap_or(usize::MAX);
        let mut sizes = header.numbers(LONG_FILE_SIZES).chain(header.numbers(FILE_SIZES));
        let [mut folders, mut modes, mut flags, mut devices, mut inodes] =
            [FOLDER_INDEXES, FILE_MODES, FILE_FLAGS, FILE_DEVICES, FILE_INODES]
                .map(|tag| header.numbers(tag));
        let mut names: HashMap<Inode, (u32, u32)> = HashMap::new();
        let listed = |base_name| {
            let (mode, inode) = (modes.next()?, (devices.next().unwrap_or(0), inodes.next()?));
            if flags.next().unwrap_or(0) & GHOST == 0 && mode & KIND == REGULAR {
                names.entry(inode).or_default().0 += 1;
            }
            Some(Listed { base_name, folder: folders.next()?, mode, size: sizes.next()?, inode })
        };
        let files: Vec<_> = header.strings(BASE_NAMES).take(most).map_while(listed).collect();
        Self { folders: header.strings(FOLDER_NAMES).take(files.len()).collect(), files, names }
    }

    fn next_entry(&mut self, index: u64) -> Option<Entry> {
        let file = self.files.get(usize::try_from(index).ok()?)?;
        let folder = *self.folders.get(usize::try_from(file.folder).ok()?)?;
        let name = [folder.strip_prefix(b"/").unwrap_or(folder), file.base_name].concat();
        let (size, shared) = match file.mode & KIND {
            REGULAR => {
                let (total, come) = self.names.get_mut(&file.inode)?;
                *come += 1;
                (if come >= total { file.size } else { 0 }, (*total > 1).then_some(file.inode))
            }
            SYMLINK => (file.size, None),
            _ => (0, None),
        };
        Some(Entry { name, mode: file.mode, size, shared })
    }
}

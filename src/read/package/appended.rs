//! What a program carries behind its own code: an AppImage's file system, or PyInstaller's archive.

use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, FileKind, elf};

use super::fault::{Fault, Result};
use super::identify::{self, Format};
use super::pyinstaller;

/// An AppImage says so in the padding of its ELF header, followed by its type.
const APPIMAGE_MARK: std::ops::Range<usize> = 8..11;

pub(super) enum Payload<'a> {
    SquashFs(&'a [u8]),
    PyInstaller(&'a [u8]),
}

/// Reads only headers, unless something follows the program. One that is damaged has no payload.
pub(super) fn payload<'a>(name: &str, bytes: &'a [u8]) -> Result<Option<Payload<'a>>> {
    let parts = match FileKind::parse(bytes) {
        Ok(FileKind::Elf32) => elf_parts::<elf::FileHeader32<Endianness>>(bytes),
        Ok(FileKind::Elf64) => elf_parts::<elf::FileHeader64<Endianness>>(bytes),
        Ok(FileKind::Pe32 | FileKind::Pe64) => pe_parts(bytes),
        _ => None,
    };
    let Some((end, section)) = parts else { return Ok(None) };
    let (program, rest) = bytes.split_at(end.min(bytes.len() as u64) as usize);
    // Docker cannot start a file with the mark, so people erase it.
    if identify::format(rest) == Some(Format::SquashFs) {
        return Ok(Some(Payload::SquashFs(rest)));
    }
    if let Some(what) = installer(rest) {
        return Err(Fault::Unsupported(what.into()));
    }
    match bytes.get(APPIMAGE_MARK).filter(|_| bytes.starts_with(&elf::ELFMAG)) {
        Some(_) if identify::is_iso(bytes) => {
            Err(Fault::Unsupported("an AppImage of type 1".into()))
        }
        Some(b"AI\x02") if rest.starts_with(b"DWARFS") => {
            Err(Fault::Unsupported("an AppImage with DwarFS".into()))
        }
        // The runtime alone, as tools ship it, has the mark too.
        Some(b"AI\x02") if !rest.is_empty() || identify::named_like_package(name) => {
            Err(Fault::damaged("the AppImage's file system is not where it should be"))
        }
        _ => match pyinstaller::find(section.unwrap_or(rest)) {
            Some(archive) => Ok(Some(Payload::PyInstaller(archive))),
            None if section.is_some() || pyinstaller::is_cut(program, rest) => {
                Err(Fault::truncated("the PyInstaller archive's end is missing or damaged"))
            }
            None => Ok(None),
        },
    }
}

/// An installed program's own uninstaller holds none of its files, and says so in its first flag.
fn installer(rest: &[u8]) -> Option<&'static str> {
    match rest {
        [flags, _, _, _, mark @ ..] if mark.starts_with(b"\xef\xbe\xad\xdeNullsoftInst") => {
            (flags & 1 == 0).then_some("an NSIS installer")
        }
        _ if rest.starts_with(b"zlb\x1a") => Some("an Inno Setup installer"),
        _ if rest.starts_with(b";!@Install@!") || rest.starts_with(b"7z\xbc\xaf") => {
            Some("a self-extracting 7z archive")
        }
        _ => None,
    }
}

/// Where the program ends, and the section in which PyInstaller would put its archive.
type Parts<'a> = (u64, Option<&'a [u8]>);

fn elf_parts<Header: FileHeader<Endian = Endianness>>(bytes: &[u8]) -> Option<Parts<'_>> {
    let header = Header::parse(bytes).ok()?;
    let endian = header.endian().ok()?;
    if header.e_type(endian) == elf::ET_REL {
        return None;
    }
    let sections = header.sections(endian, bytes).ok()?;
    let table = (header.e_shoff(endian).into(), size_of_val(sections.iter().as_slice()) as u64);
    let ranges = sections.iter().filter_map(|section| section.file_range(endian));
    let archive = sections.section_by_name(endian, b"pydata");
    Some((end_of(ranges.chain([table]))?, archive.and_then(|(_, it)| it.data(endian, bytes).ok())))
}

fn pe_parts(bytes: &[u8]) -> Option<Parts<'_>> {
    let sections = match object::File::parse(bytes).ok()? {
        object::File::Pe32(file) => file.section_table(),
        object::File::Pe64(file) => file.section_table(),
        _ => return None,
    };
    Some((sections.max_section_file_offset(), None))
}

/// Of offsets and sizes.
fn end_of(ranges: impl Iterator<Item = (u64, u64)>) -> Option<u64> {
    ranges.map(|(offset, size)| offset.saturating_add(size)).max()
}

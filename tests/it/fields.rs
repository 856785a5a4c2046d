//! Finds the sizes, offsets, counts and checksums in a fixture, without the parsers under test.

use memchr::memmem;
use object::{Object, ObjectSection};

#[derive(Clone)]
pub struct Field {
    pub name: &'static str,
    /// Where the header that it belongs to starts.
    pub structure: usize,
    pub at: usize,
    pub width: usize,
    /// Whether only `--verify` promises to look at it.
    pub needs_verify: bool,
}

impl Field {
    pub fn read(&self, bytes: &[u8]) -> u64 {
        number(bytes, self.at, self.width) as u64
    }

    pub fn write(&self, bytes: &[u8], value: u64) -> Vec<u8> {
        [&bytes[..self.at], &value.to_le_bytes()[..self.width], &bytes[self.at + self.width..]]
            .concat()
    }
}

fn number(bytes: &[u8], at: usize, width: usize) -> usize {
    bytes[at..at + width].iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
}

struct Finder<'a> {
    bytes: &'a [u8],
    found: Vec<Field>,
}

pub fn fields(bytes: &[u8]) -> Vec<Field> {
    let mut finder = Finder { bytes, found: Vec::new() };
    type Find = fn(&mut Finder<'_>, usize);
    let formats: [(&[u8], Find); 7] = [
        (b"\x50\xed\x55\xba\x01\0\x10\0", fat_binary),
        (b"__CLANG_OFFLOAD_BUNDLE__", bundle),
        (b"CCOB", compressed_bundle),
        (b"\x10\xff\x10\xad", offload_binary),
        (b"IBYS", syclbin),
        (b"KPAK", kpack),
        (b"\x7fELF\x02\x01", elf),
    ];
    for (magic, find) in formats {
        memmem::find_iter(bytes, magic).for_each(|at| find(&mut finder, at));
    }
    if let Ok(file) = object::File::parse(bytes) {
        sycl_descriptors(&mut finder, &file);
        windows_sections(&mut finder, &file);
    }
    finder.found
}

impl Finder<'_> {
    fn number(&self, at: usize, width: usize) -> usize {
        number(self.bytes, at, width)
    }

    fn add(
        &mut self,
        structure: usize,
        needs_verify: bool,
        fields: &[(&'static str, usize, usize)],
    ) {
        for &(name, offset, width) in fields {
            self.found.push(Field { name, structure, at: structure + offset, width, needs_verify });
        }
    }
}

fn fat_binary(finder: &mut Finder<'_>, at: usize) {
    finder.add(at, false, &[("fat binary size", 8, 8)]);
    let (mut entry, end) = (at + 16, at + 16 + finder.number(at + 8, 8));
    while entry < end {
        finder.add(entry, false, &[("entry header size", 4, 4), ("entry payload size", 8, 8)]);
        // Nobody but NVIDIA can decompress LTO-IR.
        if finder.number(entry + 16, 4) != 0 && finder.number(entry, 2) != 8 {
            finder.add(entry, true, &[("entry stream size", 16, 4), ("entry image size", 56, 8)]);
        }
        if finder.number(entry, 2) == 0x100 {
            let table = entry + finder.number(entry + 20, 4);
            finder.add(table, false, &[("member count", 0, 4), ("member table size", 4, 4)]);
            finder.add(table + 8, false, &[("member offset", 4, 4), ("member size", 8, 8)]);
        }
        entry += finder.number(entry + 4, 4) + finder.number(entry + 8, 8);
    }
}

fn bundle(finder: &mut Finder<'_>, at: usize) {
    let count = finder.number(at + 24, 8);
    // The same words open section names and the lines of text bundles, and survive compression.
    let is_compressed = memmem::find(&finder.bytes[at.saturating_sub(64)..at], b"CCOB").is_some();
    if count > 16 || is_compressed {
        return;
    }
    finder.add(at, false, &[("bundle count", 24, 8)]);
    let mut entry = at + 32;
    for _ in 0..count {
        finder.add(entry, false, &[("bundle entry size", 8, 8), ("bundle ID length", 16, 8)]);
        if finder.number(entry + 8, 8) != 0 {
            finder.add(entry, false, &[("bundle entry offset", 0, 8)]);
        }
        entry += 24 + finder.number(entry + 16, 8);
    }
}

fn compressed_bundle(finder: &mut Finder<'_>, at: usize) {
    let (sizes, hash): (&[_], _) = match finder.number(at + 4, 2) {
        1 => (&[("CCOB contents size", 8, 4)], 12),
        2 => (&[("CCOB size", 8, 4), ("CCOB contents size", 12, 4)], 16),
        _ => (&[("CCOB size", 8, 8), ("CCOB contents size", 16, 8)], 24),
    };
    finder.add(at, false, sizes);
    finder.add(at, true, &[("CCOB hash", hash, 8)]);
}

fn offload_binary(finder: &mut Finder<'_>, at: usize) {
    finder.add(at, false, &[("offload size", 8, 8), ("offload entry offset", 16, 8)]);
    let entry = at + finder.number(at + 16, 8);
    finder.add(entry, false, &[("offload strings", 8, 8), ("offload string count", 16, 8)]);
    finder.add(entry, false, &[("offload image offset", 24, 8), ("offload image size", 32, 8)]);
}

fn syclbin(finder: &mut Finder<'_>, at: usize) {
    finder.add(at, false, &[("SYCLBIN modules", 8, 4), ("SYCLBIN IR count", 12, 4)]);
    finder.add(at, false, &[("SYCLBIN image count", 16, 4), ("SYCLBIN metadata size", 24, 8)]);
    finder.add(at, false, &[("SYCLBIN binaries size", 32, 8)]);
}

fn kpack(finder: &mut Finder<'_>, at: usize) {
    finder.add(at, false, &[("kpack index offset", 8, 8)]);
}

fn is_device_section(name: &[u8]) -> bool {
    let marks =
        [&b".nv_fatb"[..], b"__nv_rel", b".hip_fat", b".llvm.offloading", b"__CLANG_OFFLOAD"];
    marks.iter().any(|mark| name.starts_with(mark)) && memmem::find(name, b"host-").is_none()
}

fn elf(finder: &mut Finder<'_>, at: usize) {
    let Ok(file) = object::File::parse(&finder.bytes[at..]) else { return };
    let is_host = matches!(finder.number(at + 18, 2), 62 | 183) && finder.number(at + 16, 2) < 4;
    // A CPU image's own host library is never looked into.
    if is_host && at > 0 && !finder.bytes.starts_with(b"!<arch>") {
        return;
    }
    let [table, count, offset, size] = match is_host {
        true => ["section table", "section count", "section offset", "section size"],
        false => [
            "image section table",
            "image section count",
            "image section offset",
            "image section size",
        ],
    };
    let symbols = if file.section_by_name(".dynsym").is_some() { b".dynsym" } else { b".symtab" };
    finder.add(at, !is_host, &[(table, 40, 8), (count, 60, 2)]);
    for section in file.sections().filter(|it| it.file_range().is_some_and(|(_, size)| size > 0)) {
        let name = section.name_bytes().unwrap_or_default();
        if name == b".shstrtab" || is_device_section(name) || (!is_host && name == symbols) {
            let header = at + finder.number(at + 40, 8) + 64 * section.index().0;
            finder.add(header, !is_host, &[(offset, 24, 8), (size, 32, 8)]);
        }
    }
}

fn windows_sections(finder: &mut Finder<'_>, file: &object::File<'_>) {
    let header = match file {
        object::File::Coff(_) => 0,
        object::File::Pe64(_) => finder.number(0x3c, 4) + 4,
        _ => return,
    };
    finder.add(header, false, &[("COFF section count", 2, 2)]);
    for section in file.sections().filter(|it| is_device_section(it.name_bytes().unwrap())) {
        let at = header + 20 + finder.number(header + 16, 2) + 40 * (section.index().0 - 1);
        finder.add(at, false, &[("COFF section size", 16, 4), ("COFF section offset", 20, 4)]);
    }
}

/// A descriptor's pointers are the addends of its relocations.
fn sycl_descriptors(finder: &mut Finder<'_>, file: &object::File<'_>) {
    let Some(data) = file.section_by_name(".data.rel.ro") else { return };
    let Some((table, size)) = file.section_by_name(".rela.dyn").and_then(|it| it.file_range())
    else {
        return;
    };
    for (index, word) in data.data().unwrap().as_chunks::<8>().0.iter().enumerate() {
        let [version @ 1..=3, 0, 4, _, 0, 0, 0, 0] = *word else { continue };
        let structure = data.file_range().unwrap().0 as usize + 8 * index;
        let spans = data.address() as usize + 8 * index + if version == 3 { 32 } else { 48 };
        let names = ["SYCL descriptor's image", "SYCL descriptor's image end"];
        for (name, place) in names.into_iter().zip([spans, spans + 8]) {
            let mut relocations = (table as usize..(table + size) as usize).step_by(24);
            if let Some(at) = relocations.find(|&at| finder.number(at, 8) == place) {
                finder.found.push(Field {
                    name,
                    structure,
                    at: at + 16,
                    width: 8,
                    needs_verify: true,
                });
            }
        }
    }
}

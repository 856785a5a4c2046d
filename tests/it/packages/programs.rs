//! Programs that carry a package.

use super::{LIBRARY, assert_holds, fixture};
use crate::support::Project;
use crate::support::packers::pyinstaller_archive;

/// A host file of each format, with no device code.
fn boot_loaders() -> [Vec<u8>; 2] {
    let mut windows = fixture("cuda/windows/kernels.dll");
    let header = memchr::memmem::find(&windows, b"PE\0\0").unwrap();
    // Without sections it is its headers alone.
    windows[header + 6..][..2].fill(0);
    [fixture("cuda/host-only.so"), windows]
}

fn problem(bytes: &[u8], name: &str) -> String {
    let (status, inventory) = Project::new().write(name, bytes).json(&format!("list {name}"));
    assert_eq!(status, 2, "{inventory:#}");
    inventory["problems"].to_string()
}

#[test]
fn a_one_file_program_gives_its_members() {
    let files: &[(&str, &[u8])] =
        &[("p\\k.so", &fixture(LIBRARY)), ("k.so -> p/k.so", b""), ("a.txt", b"text")];
    for boot_loader in boot_loaders() {
        let project = Project::new();
        let signature = [0x30; 5000];
        project.write("app", [&boot_loader[..], &pyinstaller_archive(files), &signature].concat());
        assert_holds(&project.path().join("app"), &["p/k.so"], LIBRARY);
    }
}

#[test]
fn a_damaged_one_file_program_is_a_problem() {
    let mut boot_loader = fixture("cuda/host-only.so");
    let at = memchr::memmem::find(&boot_loader, b"GCC: ").unwrap();
    boot_loader[at..][..8].copy_from_slice(b"_MEIPASS");
    let program =
        [boot_loader.clone(), pyinstaller_archive(&[("k.so", &fixture(LIBRARY))])].concat();
    for length in [boot_loader.len() + 1, program.len() - 100, program.len() - 1] {
        assert!(problem(&program[..length], "app").contains("archive's end is missing"));
    }
    let table = program.len() - 88 - 32;
    for (at, cause) in [
        (table + 3, "table cannot be read"),
        (table + 4, "table cannot be read"),
        (table + 12, "expansion-ratio"),
        (table + 15, "bytes its archive says"),
        (table - 1, "the checksum does not match"),
        (program.len() - 69, "table cannot be read"),
    ] {
        let mut damaged = program.clone();
        damaged[at] ^= 0x20;
        assert!(problem(&damaged, "app").contains(cause), "{cause}");
    }
}

#[test]
fn an_appimage_that_cannot_be_read_is_a_problem() {
    let image = fixture("packages/plain.sqsh");
    let iso = [&vec![0; 0x8001 - fixture("cuda/host-only.so").len()][..], b"CD001"].concat();
    for (mark, rest, cause) in [
        (b"AI\x02", &image[..image.len() - 1], "shorter than its superblock says"),
        (b"AI\x02", &image[..20], "not where it should be"),
        (b"AI\x02", b"", "not where it should be"),
        (b"AI\x02", b"DWARFS", "DwarFS is not supported"),
        (b"AI\x01", &iso, "type 1 is not supported"),
    ] {
        let mut program = [&fixture("cuda/host-only.so"), rest].concat();
        program[8..11].copy_from_slice(mark);
        assert!(problem(&program, "x.AppImage").contains(cause), "{cause}");
    }
}

#[test]
fn a_program_whose_contents_cannot_be_read_is_a_problem() {
    let windows = fixture("cuda/windows/kernels.dll");
    let nsis = |flags| [&windows[..], &[flags, 0, 0, 0], b"\xef\xbe\xad\xdeNullsoftInst"].concat();
    assert!(problem(&nsis(0), "setup.exe").contains("NSIS installer is not supported"));
    assert_eq!(Project::new().write("uninstall.exe", nsis(1)).run("list uninstall.exe").status, 0);
    let packed = [&fixture("cuda/host-only.so")[..], b"UPX!", &[0; 32]].concat();
    assert!(problem(&packed, "libk.so").contains("packed by UPX"));
}

//! No false pass: every fixture cut short, and with each size, offset, count and checksum spoilt.

mod in_full;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use fatscope::{Inventory, Policy, Verdict};
use memchr::memmem;
use object::{Object, ObjectSection};

use crate::fields::{Field, fields};
use crate::support::{Random, fixtures, packers, run, testdata};

/// Files up to this size are cut at every length; `FATSCOPE_CUT_ALL=BYTES` raises it.
fn cut_everywhere_up_to() -> usize {
    std::env::var("FATSCOPE_CUT_ALL").map_or(1000, |bytes| bytes.parse().unwrap())
}

/// A file to overwrite and scan.
struct Subject {
    path: PathBuf,
    _folder: tempfile::TempDir,
}

impl Subject {
    fn named(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join(name.rsplit('/').next().unwrap()), _folder: folder }
    }

    fn scan(&self, bytes: &[u8], verify: bool) -> Inventory {
        fs::write(&self.path, bytes).unwrap();
        let mut options = Policy::default().scan_options();
        (options.jobs, options.verify) = (1, verify);
        fatscope::scan(&[&self.path], &options)
    }
}

/// Each fixture has its own numbers, so that adding one changes nothing for the others.
fn random_for(name: &str) -> Random {
    Random::new(crc32fast::hash(name.as_bytes()).into())
}

fn passes(inventory: &Inventory) -> bool {
    Policy::default().check(inventory).verdict() == Verdict::Pass
}

/// Every image, with the names of its kernels.
fn contents(inventory: &Inventory) -> Vec<String> {
    let mut lines = Vec::new();
    for binary in &inventory.binaries {
        let name = |&kernel: &u32| &binary.kernels.as_ref().unwrap()[kernel as usize];
        lines.extend(binary.images().map(|image| {
            let kernels: Vec<_> = image.kernels.known().iter().map(name).collect();
            format!("{} {} {kernels:?}", image.target, image.role)
        }));
    }
    lines
}

/// Around the start of every structure, the last bytes, and a sample of the rest.
fn lengths(bytes: &[u8], random: &mut Random) -> BTreeSet<usize> {
    if bytes.len() <= cut_everywhere_up_to() {
        return (0..bytes.len()).collect();
    }
    let mut starts: Vec<_> = fields(bytes).iter().map(|field| field.structure).collect();
    // The headers of archive members, and the lines between the entries of a text bundle.
    starts.extend(memmem::find_iter(bytes, b"`\n").map(|at| at.saturating_sub(58)));
    starts.extend(memmem::find_iter(bytes, b"____START__").map(|at| at.saturating_sub(27)));
    starts.extend([1, 4, 20, 64, bytes.len() - 4, bytes.len() - 1]);
    starts.extend((0..16).map(|_| random.below(bytes.len())));
    starts.into_iter().filter(|&length| length < bytes.len()).collect()
}

/// The cuts that `docs/safety.md` lists as leaving a well-formed file.
fn is_well_formed(name: &str, cut: &[u8], whole: &[u8]) -> bool {
    let (kept, lost) = (cut.trim_ascii_end(), whole[cut.len()..].trim_ascii_start());
    let between_lines = cut.ends_with(b"\n") || whole[cut.len()] == b'\n';
    if name.ends_with(".ptx") {
        // Before the first function, or where only a comment follows the last.
        let rest = memmem::rfind(cut, b"\n}").map(|end| cut[end + 2..].trim_ascii());
        [&b".entry"[..], b".visible .func"]
            .iter()
            .all(|opening| memmem::find(cut, opening).is_none())
            || rest.is_some_and(|rest| rest.is_empty() || rest[0] == b'/' && !rest.contains(&b'\n'))
    } else if name.starts_with("hip/types/") && whole.starts_with(b"\n") {
        let last_line = kept.rsplit(|&byte| byte == b'\n').next().unwrap();
        between_lines && memmem::find(last_line, b"____END__").is_some()
    } else if name.ends_with(".optixir") || name.ends_with(".ltoir") {
        // Only its header can be read, and that states no size.
        cut.len() >= usize::from(whole[20])
    } else if name.ends_with(".offload") {
        lost.starts_with(b"\x10\xff\x10\xad")
    } else {
        whole.starts_with(b"!<arch>\n") && cut.len() == 8
    }
}

fn assert_none(faults: &[String]) {
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults[..faults.len().min(80)].join("\n")
    );
}

#[test]
fn a_truncated_fixture_never_passes() {
    let mut faults = Vec::new();
    for (name, bytes) in fixtures() {
        let subject = Subject::named(name);
        let has_fixed_end =
            [&b"\x7fELF"[..], b"MZ", b"!<arch>"].iter().any(|it| bytes.starts_with(it));
        for length in lengths(bytes, &mut random_for(name)) {
            let inventory = subject.scan(&bytes[..length], false);
            if !inventory.problems.is_empty() || is_well_formed(name, &bytes[..length], bytes) {
                continue;
            }
            // What is too short to recognise has no device code, which fails as well.
            let is_unrecognised = inventory.binaries.is_empty() && !passes(&inventory);
            if has_fixed_end || !is_unrecognised || length > 64 {
                faults.push(format!("{name} cut to {length} of {} bytes", bytes.len()));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn a_truncated_fixture_is_noticed_beside_a_healthy_one_in_any_package() {
    let healthy = fs::read(testdata("driver/compress_size.fatbin")).unwrap();
    let mut faults = Vec::new();
    for ((name, bytes), (package, pack)) in fixtures().iter().zip(packers::PACKERS.iter().cycle()) {
        let subject = Subject::named(package);
        let mut random = random_for(name);
        let member = name.rsplit('/').next().unwrap();
        let cut = &bytes[..64 + random.below(bytes.len() - 64)];
        let packed = pack(&[("healthy.fatbin", &healthy), (member, cut)]);
        let problems = subject.scan(&packed, false).problems;
        if !problems.iter().any(|problem| problem.path.iter().any(|step| step == member))
            && !is_well_formed(name, cut, bytes)
        {
            faults.push(format!("{name} cut to {} bytes in {package}", cut.len()));
        }
        let packed = pack(&[("healthy.fatbin", &healthy), (member, bytes)]);
        let length = 9 + random.below(packed.len() - 9);
        if subject.scan(&packed[..length], false).problems.is_empty() {
            faults.push(format!("{package} holding {name}, cut to {length} bytes"));
        }
    }
    assert_none(&faults);
}

/// The same few fields recur in every unit, so each kind is tried twice per fixture at most.
fn sampled_fields(bytes: &[u8]) -> Vec<Field> {
    let all = fields(bytes);
    let is_same = |field: &Field, other: &Field| field.name == other.name;
    let is_outermost = |&(index, field): &(usize, &Field)| {
        !all[..index].iter().any(|it| is_same(field, it))
            || !all[index + 1..].iter().any(|it| is_same(field, it))
    };
    all.iter().enumerate().filter(is_outermost).map(|(_, field)| field.clone()).collect()
}

/// A value far out of range must be reported. A near miss may land in padding, and is harmless
/// only if everything is still found.
#[test]
fn a_wrong_size_offset_count_or_checksum_never_hides_anything() {
    let (mut faults, mut kinds) = (Vec::new(), BTreeSet::new());
    for (name, bytes) in fixtures() {
        let subject = Subject::named(name);
        let mut random = random_for(name);
        let original = contents(&subject.scan(bytes, false));
        for field in sampled_fields(bytes) {
            kinds.insert(field.name);
            let value = field.read(bytes);
            let far = value ^ 0x70 << (8 * field.width.min(4) - 8);
            let near = [0, value / 2, value.wrapping_sub(8), value.wrapping_add(8), value << 1];
            for spoilt in [far, near[random.below(near.len())]] {
                let inventory = subject.scan(&field.write(bytes, spoilt), field.needs_verify);
                let is_harmless = spoilt != far && contents(&inventory) == original;
                if inventory.problems.is_empty() && !is_harmless && passes(&inventory) {
                    faults.push(format!(
                        "{name}: {} at {}: {value} to {spoilt}",
                        field.name, field.at
                    ));
                }
            }
        }
    }
    assert_none(&faults);
    assert!(kinds.len() >= 40, "a kind of field is no longer found: {kinds:?}");
}

fn patched(fixture: &str, edits: &[(usize, &[u8])]) -> Subject {
    let mut bytes = fs::read(testdata(fixture)).unwrap();
    for &(at, value) in edits {
        bytes[at..at + value.len()].copy_from_slice(value);
    }
    let subject = Subject::named(fixture);
    fs::write(&subject.path, bytes).unwrap();
    subject
}

fn offset_of(fixture: &str, text: &[u8]) -> usize {
    memmem::find(&fs::read(testdata(fixture)).unwrap(), text).unwrap()
}

#[test]
fn what_is_unknown_is_incomplete_and_points_to_a_newer_fatscope() {
    let (kpack, sycl) = ("hip/kpack/zstd/.kpack/kernels_gfx90a.kpack", "sycl/forms/range.so");
    let sycl_bytes = fs::read(testdata(sycl)).unwrap();
    let descriptor = fields(&sycl_bytes).into_iter().find(|it| it.name.starts_with("SYCL desc"));
    let library = fs::read(testdata("cuda/healthy.so")).unwrap();
    let library = object::File::parse(&*library).unwrap();
    let section = library.section_by_name(".nv_fatbin").unwrap().file_range().unwrap().0 as usize;
    let cases: [(&str, usize, &[u8], &str); 12] = [
        ("cuda/bare.fatbin", 4, &[2], "fat binary version 2"),
        ("cuda/bare.fatbin", 16, &[0x40], "entry kind 0x40"),
        ("cuda/healthy.so", section + 16, &[0x40], "entry kind 0x40"),
        ("driver/compress_size.fatbin", 16 + 41, &[0x40], "compression"),
        ("cuda/abi8-cuda13-sm_90.cubin", 8, &[9], "cubin ABI version 9"),
        ("hip/ccob-v3.hipfb", 4, &[4], "compressed bundle version 4"),
        ("hip/ccob-v3.so", offset_of("hip/ccob-v3.so", b"CCOB") + 6, &[2], "compression method 2"),
        ("llvm/bare-llvm22.offload", 4, &[9], "OffloadBinary version 9"),
        (
            "sycl/forms/input.syclbin",
            offset_of("sycl/forms/input.syclbin", b"IBYS") + 4,
            &[2],
            "SYCLBIN version 2",
        ),
        (kpack, 4, &[2], "kpack version 2"),
        (kpack, offset_of(kpack, b"zstd-per"), b"lzma", "kpack compression `lzma-per-kernel`"),
        (sycl, descriptor.unwrap().structure, &[9], "descriptor version 9"),
    ];
    for (fixture, at, value, what) in cases {
        let subject = patched(fixture, &[(at, value)]);
        let run = run(&["check", subject.path.to_str().unwrap(), "--format", "json"]);
        let expected = format!("unknown {what}; a newer fatscope may read it");
        assert!(run.status == 2 && run.stdout.contains(&expected), "{fixture}: {}", run.stdout);
    }
}

#[test]
fn an_unknown_architecture_is_simply_listed() {
    let (fatbin, bundle) = ("driver/compress_none.fatbin", "hip/bare.hipfb");
    let cubin = offset_of(fatbin, b"\x7fELF");
    for (subject, target) in [
        (patched("cuda/abi8-cuda13-sm_90.cubin", &[(49, &[170])]), "sm_170"),
        (patched(fatbin, &[(16 + 28, &[170]), (cubin + 49, &[170])]), "sm_170"),
        (patched(bundle, &[(offset_of(bundle, b"gfx1100"), b"gfx1499")]), "gfx1499"),
    ] {
        let inventory = subject.scan(&fs::read(&subject.path).unwrap(), true);
        assert_eq!(inventory.problems, []);
        let listed = contents(&inventory);
        assert!(
            listed.iter().any(|line| line.starts_with(target) && !line.ends_with("[]")),
            "{listed:?}"
        );
    }
}

//! Packages made, and libraries found, by the programs that do so in real life.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::packages::{LIBRARY, assert_holds, fixture};
use crate::support::{fatscope, testdata};

const MEMBER: &str = "usr/lib/libk.so.1";

/// Runs a script beside `root/`, which holds the library, a link to it and a text file.
fn make(script: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("root");
    fs::create_dir_all(root.join("usr/lib")).unwrap();
    fs::write(root.join(MEMBER), fixture(LIBRARY)).unwrap();
    fs::write(root.join("usr/notes.txt"), "text\n").unwrap();
    std::os::unix::fs::symlink("libk.so.1", root.join("usr/lib/libk.so")).unwrap();
    fs::create_dir(folder.path().join("out")).unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-euo", "pipefail", "-c", script]);
    shell.current_dir(&folder).env("TESTDATA", testdata(""));
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder
}

/// Checks that the script leaves `count` packages in `out/`, each with just the library.
fn assert_each_holds_the_library(count: usize, script: &str) {
    let folder = make(script);
    let packages: Vec<_> = fs::read_dir(folder.path().join("out")).unwrap().collect();
    assert_eq!(packages.len(), count);
    for package in packages {
        assert_holds(&package.unwrap().path(), &[MEMBER], LIBRARY);
    }
}

#[test]
#[ignore = "needs zip"]
fn zip() {
    let script = "cd root
        zip -qry ../out/plain.zip .
        zip -qry0 ../out/stored.zip .
        zip -qry -fz ../out/zip64.zip .
        zip -qry -Z bzip2 ../out/bzip2.zip .
        # Info-ZIP cannot write a link to a pipe.
        zip -qr - . -x '*.so' | cat > ../out/streamed.zip
        { echo '#!/bin/sh'; cat ../out/plain.zip; } > ../out/prefixed.zip
        cp ../out/prefixed.zip ../out/adjusted.zip && zip -qA ../out/adjusted.zip";
    assert_each_holds_the_library(7, script);
}

#[test]
#[ignore = "needs jar"]
fn jar() {
    assert_each_holds_the_library(1, "rm root/usr/lib/libk.so; jar cf out/x.jar -C root .");
}

#[test]
#[ignore = "needs GNU tar, xz, zstd and bzip2"]
fn tar() {
    let script = "ln root/usr/lib/libk.so.1 root/usr/lib/twin.so
        for format in v7 oldgnu gnu ustar pax; do
            tar -cf out/$format.tar --sort=name --format=$format -C root .
        done
        for codec in gz xz zst bz2; do tar -caf out/x.tar.$codec --sort=name -C root .; done
        tar -cf out/labelled.tar -V label --sort=name -C root .
        pzstd -qc out/pax.tar > out/parallel.tar.zst
        xz -c --block-size=4096 -T2 out/pax.tar > out/blocks.tar.xz";
    assert_each_holds_the_library(12, script);
}

#[test]
#[ignore = "needs GNU tar"]
fn sparse_tar() {
    let script = "for mebibyte in $(seq 30); do
            echo piece | dd of=root/usr/lib/libk.so.1 bs=1M seek=$mebibyte conv=notrunc status=none
        done
        truncate -s 32M root/usr/lib/libk.so.1
        tar -cSf out/gnu.tar --format=gnu -C root .
        for version in 0.0 0.1 1.0; do
            tar -cSf out/$version.tar --format=pax --sparse-version=$version -C root .
        done
        test $(cat out/* | wc -c) -lt 8000000";
    assert_each_holds_the_library(4, script);
}

#[test]
#[ignore = "needs cpio"]
fn cpio() {
    assert_each_holds_the_library(1, "cd root; find . | cpio -o -H newc | gzip > ../out/x.cpio.gz");
}

#[test]
#[ignore = "needs dpkg-deb"]
fn deb() {
    let script = r"mkdir -m 755 root/DEBIAN
        printf 'Package: k\nVersion: 1\nArchitecture: all\nDescription: k\n' > root/DEBIAN/control
        cp root/usr/lib/libk.so.1 root/DEBIAN/not-listed
        for codec in none gzip xz zstd; do dpkg-deb -Z$codec -b root out/$codec.deb; done";
    assert_each_holds_the_library(4, script);
}

#[test]
#[ignore = "needs rpmbuild"]
fn rpm() {
    let script = r#"ln root/usr/lib/libk.so.1 root/usr/lib/a-twin.so
        printf '%s\n' 'Name: k' 'Version: 1' 'Release: 1' 'Summary: k' 'License: MIT' \
            'AutoReqProv: no' %description %install "cp -a $PWD/root/. %{buildroot}" \
            %files '/usr/*' > k.spec
        for codec in w.ufdio w6.gzdio w2.xzdio w3.zstdio w9.bzdio; do
            rpmbuild -bb k.spec -D "_topdir $PWD/top" -D "_rpmdir $PWD/out" \
                -D "_rpmfilename $codec.rpm" -D "_binary_payload $codec" \
                -D '__os_install_post %nil' -D '_build_id_links none' -D 'debug_package %nil'
        done"#;
    assert_each_holds_the_library(5, script);
}

#[test]
#[ignore = "needs cph, from conda-package-handling"]
fn conda() {
    let script = "mkdir root/info; echo '{}' > root/info/index.json
        cph create root k-1-0.conda --out-folder out
        cph create root k-1-0.tar.bz2 --out-folder out";
    assert_each_holds_the_library(2, script);
}

#[test]
#[ignore = "needs ar"]
fn static_and_thin_archives() {
    let script = r#"cp "$TESTDATA/cuda/zstd.o" root/a-name-longer-than-sixteen.o
        ar rcs out/plain.a root/*.o
        ar rcsT out/thin.a root/*.o
        ar rcsT out/thin-of-plain.a out/plain.a"#;
    let folder = make(script);
    let holds = |archive, inner| assert_holds(&folder.path().join(archive), inner, "cuda/zstd.o");
    holds("out/plain.a", &["a-name-longer-than-sixteen.o"]);
    holds("out/thin.a", &["../root/a-name-longer-than-sixteen.o"]);
    holds("out/thin-of-plain.a", &["plain.a", "a-name-longer-than-sixteen.o"]);
}

#[test]
#[ignore = "needs umoci and skopeo"]
fn container_images() {
    let script = r#"umoci init --layout out/oci; umoci new --image out/oci:v1
        mkdir -p old/usr/lib old/opt
        for name in usr/lib/libk.so.1 deleted.so opt/hidden.so; do
            cp "$TESTDATA/hip/ccob-v3.so" old/$name
        done
        insert() { umoci insert --rootless --image out/oci:v1 "$@"; }
        insert old /; insert root/usr /usr; insert --whiteout /deleted.so
        mkdir empty; insert --opaque empty /opt
        copy() { skopeo --insecure-policy --tmpdir "$PWD" copy -q "$@"; }
        copy oci:out/oci:v1 docker-archive:out/docker.tar:k:v1
        copy --dest-compress-format zstd oci:out/oci:v1 oci-archive:out/oci.tar:v1
        gzip -k out/docker.tar
        mkdir out/docker; tar -xf out/docker.tar -C out/docker"#;
    assert_each_holds_the_library(5, script);
}

#[test]
#[ignore = "needs python3"]
fn wheel_with_forced_zip64_fields() {
    let script = r#"python3 -c "
import zipfile
with zipfile.ZipFile('out/x.whl', 'w', zipfile.ZIP_DEFLATED) as wheel:
    with wheel.open('usr/lib/libk.so.1', 'w', force_zip64=True) as member:
        member.write(open('root/usr/lib/libk.so.1', 'rb').read())
    for index in range(66000):
        wheel.writestr(str(index), '')""#;
    assert_each_holds_the_library(1, script);
}

#[test]
#[ignore = "needs mksquashfs and siftool"]
fn squashfs_and_sif() {
    let script = "truncate -s +300K root/usr/lib/libk.so.1
        for number in $(seq 600); do echo text > root/usr/$number.txt; done
        for codec in gzip xz zstd lz4 lzo; do mksquashfs root out/$codec.sqsh -comp $codec; done
        mksquashfs root out/small-blocks.sqsh -b 4096 -always-use-fragments
        mksquashfs root out/one-fragment.sqsh -b 1M -no-exports
        mksquashfs root out/no-fragments.sqsh -no-fragments -comp xz -Xbcj x86
        mksquashfs root out/plain.sqsh -noI -noD -noF
        siftool new out/x.sif
        siftool add out/x.sif root/usr/notes.txt --datatype 1
        siftool add out/x.sif out/gzip.sqsh --datatype 4 --parttype 2 --partfs 1 --partarch 2";
    assert_each_holds_the_library(10, script);
}

#[test]
#[ignore = "needs mksquashfs"]
fn appimage() {
    let script = r#"mksquashfs root image -comp zstd
        cat "$TESTDATA/cuda/host-only.so" image > out/unmarked; cp out/unmarked out/x.AppImage
        printf 'AI\2' | dd of=out/x.AppImage bs=1 seek=8 conv=notrunc"#;
    assert_each_holds_the_library(2, script);
}

#[test]
#[ignore = "needs pyinstaller"]
fn one_file_pyinstaller_program() {
    let script = r#"echo pass > app.py; export PYINSTALLER_CONFIG_DIR=$PWD
        pyinstaller --onefile --distpath out --add-binary root/usr/lib/libk.so.1:usr/lib app.py"#;
    assert_each_holds_the_library(1, script);
}

#[test]
#[ignore = "needs makeself"]
fn self_extracting_installers() {
    let script = "for codec in gzip bzip2 xz zstd nocomp; do
            makeself --$codec root out/$codec.run label true
        done
        mkdir more; echo text > more/more.txt
        cp out/gzip.run out/appended.run; makeself --append more out/appended.run";
    assert_each_holds_the_library(6, script);
}

/// Makes `app`, which needs `libmiddle.so`, which needs `libkernels.so`: a copy of one of ours in
/// each of several folders, so that only the order of the search decides which is loaded.
const CHAIN: &str = r#"echo 'int main() {}' > main.c; echo > empty.c
    for folder in a a/deep b c real real/deep; do
        mkdir $folder; cp "$TESTDATA/cuda/runpath/lib/libkernels.so" $folder
    done
    link() { cc -Wl,--no-as-needed,--unresolved-symbols=ignore-all "$@"; }
    middle() { link -shared -o "$@" empty.c -Lb -lkernels; }
    app() { link -o app main.c "$@" -lmiddle; }
    RPATH=-Wl,--disable-new-dtags,-rpath RUNPATH=-Wl,--enable-new-dtags,-rpath
"#;

/// The real paths of the binaries that `list` gives for these arguments.
fn loaded(folder: &Path, library_path: &str, arguments: &[&str]) -> Vec<PathBuf> {
    let mut command = fatscope();
    command.current_dir(folder).env("LD_LIBRARY_PATH", library_path);
    let output = command.args(["list", "--with-libs", "--format=json"]).args(arguments).output();
    let inventory: serde_json::Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    let binaries = inventory["binaries"].as_array().unwrap().iter();
    let real = |path: &str| folder.join(path).canonicalize().unwrap();
    binaries.map(|binary| real(binary["path"][0].as_str().unwrap())).collect()
}

#[test]
#[ignore = "needs cc and glibc's ldd"]
fn libraries_are_found_where_ldd_finds_them() {
    let cases = [
        // A program's DT_RPATH is inherited, and comes before LD_LIBRARY_PATH.
        ("middle a/libmiddle.so; app -La $RPATH,'$ORIGIN/a'", "b", Some("a")),
        // Its DT_RUNPATH is not.
        ("middle a/libmiddle.so; app -La $RUNPATH,'$ORIGIN/a'", "", None),
        ("middle a/libmiddle.so; app -La $RUNPATH,'$ORIGIN/a'", "none;c:b", Some("c")),
        ("middle a/libmiddle.so; app -La $RUNPATH,'$ORIGIN/a'", "$ORIGIN/b", Some("b")),
        // A library's own DT_RUNPATH turns off what it inherits, and comes after LD_LIBRARY_PATH.
        ("middle a/libmiddle.so $RUNPATH,$PWD/b; app -La $RPATH,$PWD/a", "", Some("b")),
        ("middle a/libmiddle.so $RUNPATH,$PWD/b; app -La $RPATH,$PWD/a", "c", Some("c")),
        // $ORIGIN is where the link is, not its target.
        (
            "middle real/libmiddle.so $RUNPATH,'$ORIGIN/deep'; ln -s ../real/libmiddle.so a
            app -La $RUNPATH,'${ORIGIN}/a'",
            "",
            Some("a/deep"),
        ),
        // A library that is already loaded is not looked for again.
        (
            "middle a/libmiddle.so $RUNPATH,$PWD/b; app -La -lkernels $RUNPATH,$PWD/c:$PWD/a",
            "",
            Some("c"),
        ),
    ];
    for (script, library_path, expected) in cases {
        let folder = make(&format!("{CHAIN}{script}"));
        let mut ldd = Command::new("ldd");
        ldd.arg("./app").current_dir(&folder).env("LD_LIBRARY_PATH", library_path);
        let text = String::from_utf8(ldd.output().unwrap().stdout).unwrap();
        let real = |path: &str| folder.path().join(path).canonicalize().unwrap();
        let words = text.split_whitespace().filter(|word| word.ends_with("/libkernels.so"));
        let by_ldd: Vec<_> = words.map(real).collect();
        let expected = expected.map(|name| real(name).join("libkernels.so"));
        assert_eq!(by_ldd, Vec::from_iter(expected), "{script}\n{text}");
        assert_eq!(loaded(folder.path(), library_path, &["app"]), by_ldd, "{script}");
    }
}

#[test]
#[ignore = "needs cc and glibc's ldd and ldconfig"]
fn the_system_folders_are_those_that_ldconfig_takes() {
    let script = r"middle a/libmiddle.so; app -La $RUNPATH,/a
        mkdir -p etc/conf.d
        echo 'include /etc/conf.d/*.conf' > etc/ld.so.conf
        printf '# /b\n/c # first\n' > etc/conf.d/1.conf; echo /b > etc/conf.d/2.conf
        echo /a > etc/conf.d/0.off
        /sbin/ldconfig -r . -N -X -v > by-ldconfig 2> /dev/null
        ldd app | grep -o '/[^ ]*/libc\.so\.6' > by-ldd";
    let folder = make(&format!("{CHAIN}{script}"));
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    let listing = read("by-ldconfig");
    let (first, _) = listing.split_once(':').unwrap();
    let expected = folder.path().join(&first[1..]).join("libkernels.so").canonicalize().unwrap();
    assert_eq!(first, "/c");
    assert_eq!(loaded(folder.path(), "", &["--root", ".", "app"]), [expected]);

    // The C library has no device code, so only an exclusion shows where it was found.
    let app = folder.path().join("app");
    let arguments = ["list", "--with-libs", "--exclude=libc.so.6", app.to_str().unwrap()];
    let inventory = crate::support::json(&arguments).1;
    let found = fs::canonicalize(inventory["excluded"][0][0].as_str().unwrap()).unwrap();
    assert_eq!(found, fs::canonicalize(read("by-ldd").trim()).unwrap());
}

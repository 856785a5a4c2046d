//! Packages made by the programs that make them in real life.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::packages::{LIBRARY, assert_holds, fixture};
use crate::support::testdata;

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
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(&folder).env("TESTDATA", testdata(""));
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
        zip -qry - . | cat > ../out/streamed.zip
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
        pzstd -qc out/pax.tar > out/parallel.tar.zst
        xz -c --block-size=4096 -T2 out/pax.tar > out/blocks.tar.xz";
    assert_each_holds_the_library(11, script);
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

//! `diff --published`.

use super::server::{Server, reply};
use super::simple::{File, Form, index, tagged, wheel};
use super::{HEALTHY, User};

const DROPPED: &str = "cuda/dropped.so";

fn build(user: &User, file: File) {
    user.home.write(&format!("dist/{}", file.name), file.bytes);
}

#[test]
fn each_wheel_meets_the_newest_earlier_release_with_its_tags() {
    for form in [Form::Html, Form::Json] {
        let files = vec![
            tagged("x-1.0-cp311-cp311-manylinux2014_x86_64", DROPPED),
            tagged("x-1.0-cp312-cp312-manylinux2014_x86_64", DROPPED),
            tagged("x-1.1-cp312-cp312-manylinux2014_x86_64", HEALTHY),
            tagged("x-1.2-cp312-cp312-manylinux2014_aarch64", DROPPED),
            File { is_yanked: true, ..wheel("x-1.3", DROPPED) },
            wheel("x-2.0rc1", DROPPED),
            wheel("x-3.0", DROPPED),
        ];
        let index = index(form, files);
        let user = User::of(&index);
        build(&user, tagged("x-2.0-cp311-cp311-manylinux_2_28_x86_64", DROPPED));
        user.sees(
            "diff --published dist",
            0,
            &["with x-1.0-cp311-cp311-manylinux2014_x86_64.whl from"],
        );
        build(&user, tagged("x-2.0-cp312-cp312-manylinux_2_28_x86_64", DROPPED));
        user.sees("diff --published dist", 1, &["with x-1.1-cp312", "lost-"]);
        assert_eq!(index.downloads(), ["1.0", "1.1"]);

        let json =
            |line: &str| serde_json::from_str::<serde_json::Value>(&user.run(line).stdout).unwrap();
        let by_hand =
            json("diff pypi:x==1.1 dist/x-2.0-cp312-cp312-manylinux_2_28_x86_64.whl --format json");
        let published = json("diff --published dist --format json");
        assert_eq!(published["findings"], by_hand["findings"]);
        assert!(published.to_string().contains("x-1.0-cp311"), "{published:#}");

        // The first wheel for a new Python has users to lose too.
        let first = tagged("x-2.0-cp313-cp313-linux_x86_64", DROPPED);
        user.home.write(&first.name, first.bytes);
        let index =
            super::simple::index(form, vec![tagged("x-1.1-cp312-cp312-linux_x86_64", HEALTHY)]);
        user.sees(
            &format!("diff --published {} --index-url {}", first.name, index.simple()),
            1,
            &["with x-1.1-cp312"],
        );
    }
}

#[test]
fn what_has_no_earlier_release_is_a_note() {
    let mut files = vec![wheel("x-1.0", HEALTHY), wheel("x-2.0", HEALTHY)];
    files.extend(["cpu-1.0", "cpu-2.0"].map(|release| wheel(release, "cuda/host-only.so")));
    let index = index(Form::Json, files);
    for (stem, note) in [
        ("y-1.0-py3-none-linux_x86_64", "a first release"),
        ("x-1.0-py3-none-linux_x86_64", "a first release"),
        ("x-3.0-py3-none-win_amd64", "no earlier release"),
        ("x-2.0-py3-none-linux_x86_64", "2.0 is itself published"),
    ] {
        let user = User::of(&index);
        build(&user, tagged(stem, HEALTHY));
        user.sees(&format!("diff --published dist/{stem}.whl"), 0, &[note]);
    }
    let user = User::of(&index);
    build(&user, wheel("x-3.0", "cuda/ptx-compute_90.so"));
    user.sees("diff --published dist", 1, &["no longer runs on sm_80", "such as: A100"]);
    User::of(&index).sees("diff --published pypi:x", 0, &["with x-1.0-"]);
    User::of(&index).sees("diff --published pypi:cpu", 0, &["neither release has device code"]);
}

#[test]
fn what_could_not_be_compared_is_no_first_release() {
    for bad in [reply(403, &[], ""), reply(200, &[], "<p>Down for maintenance</p>")] {
        let user = User::of(&Server::start(move |_| bad.clone()));
        build(&user, wheel("x-1.0", HEALTHY));
        user.sees("diff --published dist", 2, &["/simple/x/"]);
    }
    let user = User::of(&index(Form::Json, Vec::new()));
    user.home.copy(HEALTHY, "lib/libx.so").write("x-1-py3-none-any.whl", "PK\x03\x04");
    for (arguments, cause) in [
        ("--published lib", "holds no wheel"),
        ("--published lib/libx.so", "takes wheels"),
        ("--published y-1-py3-none-any.whl", "not found"),
        ("--published x-1-py3-none-any.whl", "x-1-py3-none-any.whl"),
        ("lib", "NEW"),
    ] {
        user.sees(&format!("diff {arguments}"), 2, &[cause]);
    }
}

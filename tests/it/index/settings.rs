//! The index, proxy and credentials that pip or uv would use.

use super::server::{Server, reply};
use super::simple::{Form, index, serve, wheel};
use super::{HEALTHY, User};

/// `me:s3cret`.
const BASIC: &str = "Basic bWU6czNjcmV0";

/// Whose files count. pip is told of `fallback` too, so that a mistake cannot lead to PyPI.
fn configured(files: &[(&str, &str)], variables: &[(&str, &str)], fallback: &Server) -> User {
    let mut user = User::new().with("PIP_CONFIG_FILE", "").with("UV_NO_CONFIG", "");
    user.home.write(
        ".pip/pip.conf",
        format!("[install]\nindex-url = {}\nextra-index-url =\nproxy =", fallback.simple()),
    );
    for (path, text) in files {
        user.home.write(path, text);
    }
    for (name, value) in variables {
        user = user.with(name, value);
    }
    user
}

#[cfg(unix)]
#[test]
fn the_index_is_the_one_that_pip_or_uv_is_set_up_for() {
    let [one, two, three] =
        ["x-1.0", "x-2.0", "x-3.0"].map(|it| index(Form::Html, vec![wheel(it, HEALTHY)]));
    let (a, b, c) = (one.simple(), two.simple(), three.simple());
    let pip = format!("\u{feff}# a note\r\n[install]\r\nIndex_URL: {b}/\r\n");
    let extras = format!("[install]\nextra-index-url =\n    {b}\n    {c}\n");
    let uv = format!("[[index]]\nurl = '{b}'\n[[index]]\nurl = '{c}'\ndefault = true");
    let explicit = format!("[[tool.uv.index]]\nname = 'gpu'\nurl = '{c}'\nexplicit = true\n");
    let pinned = format!("{explicit}[tool.uv.sources]\nX = [{{ index = 'gpu' }}]");
    let named = format!("mine={b}");
    let cases: [(&[_], &[_], _); 10] = [
        (&[], &[], "x-1.0"),
        (&[(".config/pip/pip.conf", &*pip)], &[], "x-2.0"),
        (&[("venv/pip.conf", &*extras)], &[("VIRTUAL_ENV", "venv")], "x-3.0"),
        (&[("named", &*pip)], &[("PIP_CONFIG_FILE", "named")], "x-2.0"),
        (&[("uv.toml", &*uv)], &[("PIP_INDEX_URL", &*a)], "x-1.0"),
        (&[], &[("PIP_EXTRA_INDEX_URL", &*c)], "x-3.0"),
        // uv takes the first index that has the name, though another has a newer release.
        (&[(".config/uv/uv.toml", &*uv)], &[], "x-2.0"),
        (&[], &[("UV_INDEX", &*named), ("UV_DEFAULT_INDEX", &*c)], "x-2.0"),
        (&[("pyproject.toml", &*explicit)], &[], "x-1.0"),
        (&[("pyproject.toml", &*pinned)], &[], "x-3.0"),
    ];
    for (files, variables, chosen) in cases {
        configured(files, variables, &one).sees("list pypi:x", 0, &[chosen]);
    }
    User::of(&three).sees(&format!("list pypi:x --index-url {a} --index-url {b}"), 0, &["x-2.0"]);
    User::of(&three).with("PIP_NO_INDEX", "1").sees("list pypi:x", 2, &["use no index"]);
}

#[test]
fn a_proxy_is_used_unless_the_host_is_exempt() {
    let files = [wheel("x-2.0", HEALTHY)];
    let proxy = Server::start(move |request| serve(Form::Json, &files, request));
    let index = index(Form::Json, vec![wheel("x-1.0", HEALTHY)]);
    let user = || User::of(&index).with("http_proxy", &proxy.url);
    user().sees("list pypi:x", 0, &["x-2.0"]);
    assert!(proxy.requests()[0].path.starts_with(&index.url));
    user().with("NO_PROXY", "other.test, 127.0.0.1").sees("list pypi:x", 0, &["x-1.0"]);
    User::of(&index).with("HTTPS_PROXY", &proxy.url).sees("list pypi:x", 0, &["x-1.0"]);
}

#[test]
fn credentials_reach_their_own_server_and_nothing_else() {
    let files = [wheel("x-1.0", HEALTHY)];
    let storage = index(Form::Html, files.to_vec());
    let elsewhere = storage.url.clone();
    let private = Server::start(move |request| match request.headers.get("authorization") {
        given if given.is_none_or(|it| it != BASIC) => reply(401, &[], ""),
        _ if request.path.ends_with(".whl") => {
            reply(302, &[("Location", &format!("{elsewhere}{}", request.path))], "")
        }
        _ => serve(Form::Html, &files, request),
    });
    let with_login = |login: &str| private.simple().replace("//", &format!("//{login}@"));
    let by_netrc = User::of(&private);
    by_netrc.home.write(".netrc", "machine 127.0.0.1 login me password s3cret");
    let by_name = User::new()
        .with("UV_DEFAULT_INDEX", &format!("my-own={}", private.simple()))
        .with("UV_INDEX_MY_OWN_USERNAME", "me")
        .with("UV_INDEX_MY_OWN_PASSWORD", "s3cret");
    let by_url = User::new().with("PIP_INDEX_URL", &with_login("me:s3%63ret"));
    for user in [by_netrc, by_name, by_url] {
        let output = user.sees("list pypi:x --format json", 0, &["sm_90"]);
        let entry = user.home.path().join("cache/inventories").read_dir().unwrap().next().unwrap();
        let stored = zstd::decode_all(std::fs::File::open(entry.unwrap().path()).unwrap()).unwrap();
        assert!(!(output + &String::from_utf8(stored).unwrap()).contains("s3"));
        let [request] = &storage.requests()[..] else { panic!("one download was due") };
        assert!(!request.headers.contains_key("authorization"));
    }

    let gapped = wheel("x-1.0", "cuda/odd-unit.so");
    let name = gapped.name.clone();
    let open = Server::start(move |_| reply(200, &[], &gapped.bytes));
    let url = format!("{}/{name}?key=s3cret", open.url.replace("//", "//me:s3cret@"));
    for command in
        ["check --gpu A100,H100", "init", "doctor --gpu T4", &format!("init '{url}' --dependency")]
    {
        let run = User::of(&open).run(&format!("{command} '{url}'"));
        assert!(run.status < 2 && !(run.stdout + &run.stderr).contains("s3cret"), "{command}");
    }

    let (user, wrong) = (User::of(&private), with_login("me:s3wrong"));
    for (line, cause) in [
        (format!("check pypi:x --index-url {wrong}"), "401"),
        (format!("check {wrong}/x.whl?token=s3wrong --format sarif"), "401"),
        (format!("doctor {} --gpu T4", wrong.replace("http", "htp")), "must start with http"),
        (format!("list pypi:x --index-url {}", with_login("me:1/s3wrong")), "not valid"),
    ] {
        assert!(!user.sees(&line, 2, &[cause]).contains("s3wrong"), "{line}");
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs openssl"]
fn a_certificate_must_be_the_systems_or_pips() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let site = crate::support::Project::new();
    site.copy(HEALTHY, "libx.so");
    let openssl = |line: &str| {
        let mut openssl = Command::new("openssl");
        openssl.args(line.split(' ')).current_dir(site.path()).stdout(Stdio::piped());
        openssl.stderr(Stdio::null()).spawn().unwrap()
    };
    let request = "req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=index \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(openssl(request).wait().unwrap().success());
    let mut server = openssl("s_server -WWW -key key -cert cert -accept 127.0.0.1:0");
    let mut lines = BufReader::new(server.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let address = lines.find_map(|line| Some(line.strip_prefix("ACCEPT ")?.to_owned())).unwrap();

    let hash =
        crate::support::packers::sha256(&std::fs::read(site.path().join("libx.so")).unwrap());
    let cert = site.path().join("cert");
    let runs = ["UNREAD", "PIP_CERT", "SSL_CERT_FILE"].map(|variable| {
        let user = User::new().with(variable, cert.to_str().unwrap());
        user.run(&format!("list https://{address}/libx.so#sha256={hash}"))
    });
    server.kill().and_then(|()| server.wait()).unwrap();
    let output = |run: &crate::support::Run| format!("{}{}", run.stdout, run.stderr);
    assert_eq!(
        runs.each_ref().map(|run| run.status),
        [2, 0, 0],
        "{:?}",
        runs.each_ref().map(output)
    );
    assert!(output(&runs[0]).contains("certificate"));
}

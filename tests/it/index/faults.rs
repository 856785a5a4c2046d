//! Whatever goes wrong on the way is exit status 2, with its cause.

use super::server::{Reply, Server, reply};
use super::simple::{File, Form, index, serve, wheel};
use super::{HEALTHY, User};
use crate::support::packers;

/// An index that gives this reply for paths with this ending.
fn failing(ending: &'static str, bad: Reply) -> Server {
    let files = [wheel("x-1.0", HEALTHY)];
    Server::start(move |it| {
        if it.path.ends_with(ending) { bad.clone() } else { serve(Form::Html, &files, it) }
    })
}

#[test]
fn each_fault_of_a_page_or_a_file_is_named() {
    let mut cut = reply(200, &[], [b'P'; 999]);
    cut.truncate(500);
    let faults = [
        (reply(401, &[], ""), "401 Unauthorized", 1),
        (reply(404, &[], ""), "404 Not Found", 1),
        (reply(429, &[("Retry-After", "0")], ""), "429 Too Many Requests (2 attempts)", 2),
        (reply(429, &[("Retry-After", "3600")], ""), "429 Too Many Requests", 1),
        (reply(503, &[], ""), "503 Service Unavailable (2 attempts)", 2),
        (reply(302, &[("Location", "?")], ""), "redirect loop", 0),
        (reply(302, &[("Location", "file:///etc/hostname")], ""), "bad redirect", 1),
        (reply(200, &[], "<html><h1>Please sign in</h1></html>"), "error page", 1),
        (cut, "cut short", 2),
    ];
    for ending in ["/x/", ".whl"] {
        for (bad, cause, attempts) in faults.clone() {
            let is_loop = cause == "redirect loop";
            let index =
                if is_loop { Server::start(move |_| bad.clone()) } else { failing(ending, bad) };
            let user = User::of(&index).with("PIP_RETRIES", "1");
            user.sees("check pypi:x --gpu H100", 2, &[cause]);
            let requests = index.requests().into_iter().filter(|it| it.path.ends_with(ending));
            assert!(is_loop || requests.count() == attempts, "{cause}");
            assert!(!user.home.path().join("cache").exists());
        }
    }
}

#[test]
fn a_silent_server_times_out() {
    let index = Server::start(|_| Vec::new());
    User::of(&index).with("PIP_TIMEOUT", "0.2").sees("list pypi:x", 2, &["timed out after 0.2 s"]);
}

#[test]
fn a_passing_fault_is_outlasted() {
    let (files, mut count) = ([wheel("x-1.0", HEALTHY)], 0);
    let index = Server::start(move |request| {
        count += 1;
        let good = serve(Form::Json, &files, request);
        match count {
            1 => reply(502, &[], ""),
            3 => good[..good.len() / 2].to_vec(),
            _ => good,
        }
    });
    User::of(&index).sees("check pypi:x --gpu H100", 0, &["pass"]);
}

#[test]
fn a_wrong_hash_is_refused() {
    let wrong = "0".repeat(64);
    let file = File { sha256: Some(wrong.clone()), ..wheel("x-1.0", HEALTHY) };
    for form in [Form::Html, Form::Json] {
        let index = index(form, vec![file.clone()]);
        for input in ["pypi:x", &format!("{}/{}#sha256={wrong}", index.url, file.name)] {
            User::of(&index).sees(&format!("list '{input}'"), 2, &["wrong hash", &wrong]);
        }
    }
    let index = index(Form::Json, vec![File { sha256: Some("../x".into()), ..file }]);
    User::of(&index).sees("list pypi:x", 2, &["64 hexadecimal digits"]);
}

#[test]
fn a_page_or_file_past_its_limit_is_refused() {
    let announced = b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n".to_vec();
    let packed = reply(200, &[("Content-Encoding", "gzip")], packers::gzip(&vec![b' '; 33 << 20]));
    for page in [announced.clone(), packed] {
        User::of(&failing("/x/", page)).sees("list pypi:x", 2, &["limit of 32 MiB"]);
    }
    User::of(&failing(".whl", announced)).sees("list pypi:x", 2, &["--limit download-bytes=N"]);
    let unannounced = [&b"HTTP/1.1 200 OK\r\n\r\n"[..], &[0; 2000]].concat();
    User::of(&failing(".whl", unannounced)).sees(
        "list pypi:x --limit download-bytes=1K",
        2,
        &["download-bytes=1024"],
    );
}

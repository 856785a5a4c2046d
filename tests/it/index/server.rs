//! An HTTP server on loopback.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

/// The bytes of a response. After an empty one, the server stays silent until the client leaves.
pub type Reply = Vec<u8>;

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let length = body.as_ref().len();
    let head = format!(
        "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n"
    );
    [head.as_bytes(), body.as_ref()].concat()
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(mut answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let log = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(request) = read_request(&mut BufReader::new(&stream)) else { continue };
                log.lock().unwrap().push(request.clone());
                let mut reply = answer(&request);
                if reply.is_empty() {
                    let _ = stream.read(&mut [0]);
                } else if request.method == "HEAD" {
                    reply.truncate(reply.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4);
                }
                let _ = stream.write_all(&reply);
            }
        });
        Self { url, requests }
    }

    /// Those since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn read_request(stream: &mut impl BufRead) -> Option<Request> {
    let mut lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let (method, path) = first.rsplit_once(' ')?.0.split_once(' ')?;
    let header =
        |line: String| line.split_once(": ").map(|(name, it)| (name.to_lowercase(), it.into()));
    let headers: BTreeMap<String, String> = lines.filter_map(header).collect();
    let mut body = String::new();
    let length = headers.get("content-length").map_or(0, |it| it.parse().unwrap());
    stream.take(length).read_to_string(&mut body).ok()?;
    Some(Request { method: method.into(), path: path.into(), headers, body })
}

/// Settings that keep a run from this machine's indexes, proxies, logins and cache.
pub fn isolate(command: &mut std::process::Command, home: &std::path::Path) {
    for (name, _) in std::env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        let prefixes = [
            "PIP_",
            "UV_",
            "XDG_",
            "FATSCOPE_",
            "NETRC",
            "CONDA_",
            "VIRTUAL_ENV",
            "GITHUB_",
            "REQUESTS_",
            "SSL_",
        ];
        if prefixes.iter().any(|it| upper.starts_with(it)) || upper.ends_with("_PROXY") {
            command.env_remove(name);
        }
    }
    command
        .env("HOME", home)
        .env("USERPROFILE", home)
        .env("FATSCOPE_CACHE_DIR", home.join("cache"));
    command
        .env("PIP_CONFIG_FILE", if cfg!(windows) { "nul" } else { "/dev/null" })
        .env("UV_NO_CONFIG", "1");
}

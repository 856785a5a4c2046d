//! A package index on loopback, in either form.

use serde_json::json;

use super::server::{Reply, Request, Server, reply};
use crate::support::{packers, testdata};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Html,
    Json,
}

#[derive(Clone)]
pub struct File {
    pub name: String,
    pub bytes: Vec<u8>,
    pub sha256: Option<String>,
    pub is_yanked: bool,
    pub requires_python: Option<&'static str>,
}

/// A wheel for every Python on x86-64 Linux, such as `x-1.0`, with a fixture as its library.
pub fn wheel(release: &str, fixture: &str) -> File {
    tagged(&format!("{release}-py3-none-manylinux2014_x86_64"), fixture)
}

pub fn tagged(stem: &str, fixture: &str) -> File {
    let parts: Vec<_> = stem.splitn(3, '-').collect();
    let folder = format!("{}-{}.dist-info", parts[0], parts[1]);
    let files = [
        (&*format!("{}/libx.so", parts[0]), &std::fs::read(testdata(fixture)).unwrap()[..]),
        (&format!("{folder}/WHEEL"), &format!("Tag: {}\n", parts[2]).into_bytes()),
    ];
    let bytes = packers::zip(&files, packers::STORED);
    let sha256 = Some(packers::sha256(&bytes));
    File { name: format!("{stem}.whl"), bytes, sha256, is_yanked: false, requires_python: None }
}

/// Serves each project's page under any folder, with links to `../../files/`.
pub fn index(form: Form, files: Vec<File>) -> Server {
    Server::start(move |request| serve(form, &files, request))
}

pub fn serve(form: Form, files: &[File], request: &Request) -> Reply {
    let last = request.path.trim_end_matches('/').rsplit('/').next().unwrap().replace("%2B", "+");
    if let Some(file) = files.iter().find(|file| file.name == last) {
        return reply(200, &[("ETag", &packers::sha256(&file.bytes))], &file.bytes);
    }
    let project =
        |file: &File| file.name.split('-').next().unwrap().replace('_', "-").to_lowercase();
    let files: Vec<_> = files.iter().filter(|file| project(file) == last).collect();
    let link = |file: &File| format!("../../files/{}", file.name.replace('+', "%2B"));
    if files.is_empty() {
        reply(404, &[], "no such project")
    } else if form == Form::Json {
        let entry = |file: &File| {
            let hashes = file.sha256.as_ref().map_or(json!({}), |it| json!({"sha256": it}));
            json!({"filename": file.name, "url": link(file), "hashes": hashes, "size": file.bytes.len(),
                "yanked": file.is_yanked, "requires-python": file.requires_python})
        };
        let page = json!({"meta": {"api-version": "1.1"}, "files": Vec::from_iter(files.into_iter().map(entry))});
        let headers =
            [("Content-Type", "application/vnd.pypi.simple.v1+json"), ("Content-Encoding", "gzip")];
        reply(200, &headers, packers::gzip(page.to_string().as_bytes()))
    } else {
        let anchor = |file: &File| {
            let hash = file.sha256.as_ref().map(|it| format!("#sha256={it}")).unwrap_or_default();
            let python = file.requires_python.unwrap_or_default().replace('>', "&gt;");
            let yanked = if file.is_yanked { "data-yanked" } else { "" };
            format!(
                "<a href='{}{hash}' data-requires-python='{python}' {yanked}>{}</a>\n",
                link(file),
                file.name
            )
        };
        reply(
            200,
            &[("Content-Type", "text/html")],
            String::from_iter(files.into_iter().map(anchor)),
        )
    }
}

impl Server {
    /// The versions of the wheels downloaded since the last call, in order.
    pub fn downloads(&self) -> Vec<String> {
        let requests = self.requests().into_iter();
        let wheels = requests.filter(|it| it.method == "GET" && it.path.ends_with(".whl"));
        wheels.map(|it| it.path.split('-').nth(1).unwrap().replace("%2B", "+")).collect()
    }

    pub fn simple(&self) -> String {
        format!("{}/simple", self.url)
    }
}

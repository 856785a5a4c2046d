//! URLs that keep their credentials apart, so that no message can show them.

use std::fmt;

use oxiri::{Iri, IriRef};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// What people and servers leave unescaped, though no URL may hold it.
const UNSAFE: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// Not `Debug`, so that it cannot be printed.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Login {
    pub(super) user: String,
    pub(super) password: String,
}

/// An HTTP or HTTPS URL. It is shown without its login and its query, which may be a signature.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Url {
    iri: Iri<String>,
    pub(super) login: Option<Login>,
    /// A server named it, and not the user.
    pub(super) is_linked: bool,
}

impl Url {
    /// The errors never quote `text`.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or_default();
        let scheme = scheme.to_ascii_lowercase();
        if scheme != "http" && scheme != "https" {
            return Err("the URL must start with http:// or https://".to_owned());
        }
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (login, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        // A slash in a password would turn its start into a port, and the rest into a path.
        let is_cut_short = login.is_empty() && host.contains(':') && path.contains('@');
        let path = utf8_percent_encode(path, UNSAFE);
        let iri = Iri::parse(format!("{scheme}://{}{path}", host.to_ascii_lowercase()));
        let iri = iri.ok().filter(|_| !host.is_empty() && !is_cut_short);
        let iri = iri.ok_or("the URL is not valid; percent-encode any / ? # or @ in its parts")?;
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let login =
            (!login.is_empty()).then(|| Login { user: decoded(user), password: decoded(password) });
        Ok(Self { iri, login, is_linked: false })
    }

    /// Resolves a link. The login goes along only to the same server.
    pub(super) fn join(&self, link: &str) -> Result<Self, String> {
        let link = IriRef::parse(utf8_percent_encode(link.trim(), UNSAFE).to_string());
        let iri = link.and_then(|link| self.iri.resolve(&link));
        let mut url = Self::parse(iri.map_err(|_| "the link is not a valid URL")?.as_str())?;
        let is_upgrade =
            url.is_secure() && url.host() == self.host() && !self.has_port() && !url.has_port();
        if url.login.is_none() && (url.origin() == self.origin() || is_upgrade) {
            url.login.clone_from(&self.login);
        }
        Ok(Self { is_linked: true, ..url })
    }

    /// The folder `name` in this one, with this one's query.
    pub(crate) fn folder(&self, name: &str) -> Result<Self, String> {
        let query = self.iri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let url =
            Self::parse(&format!("{}/{name}/{query}", self.to_string().trim_end_matches('/')))?;
        Ok(Self { iri: url.iri, ..self.clone() })
    }

    pub(super) fn is_secure(&self) -> bool {
        self.iri.scheme() == "https"
    }

    pub(super) fn host(&self) -> &str {
        self.host_and_port().0
    }

    fn host_and_port(&self) -> (&str, u16) {
        let authority = self.iri.authority().unwrap_or_default();
        let split =
            authority.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
        split.unwrap_or((authority, self.usual_port()))
    }

    fn usual_port(&self) -> u16 {
        if self.is_secure() { 443 } else { 80 }
    }

    fn has_port(&self) -> bool {
        self.host_and_port().1 != self.usual_port()
    }

    fn origin(&self) -> (bool, (&str, u16)) {
        (self.is_secure(), self.host_and_port())
    }

    /// What to ask the server for, query included.
    pub(super) fn target(&self) -> &str {
        self.iri.as_str().split('#').next().unwrap_or_default()
    }

    pub(super) fn sha256(&self) -> Option<&str> {
        self.iri.fragment()?.split('&').find_map(|pair| pair.strip_prefix("sha256="))
    }

    pub(super) fn file_name(&self) -> String {
        let name = file_name(self.iri.path());
        if name.is_empty() { self.host().to_owned() } else { name }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.target().split('?').next().unwrap_or_default())
    }
}

/// The last step of a link's path.
pub(super) fn file_name(link: &str) -> String {
    let path = decoded(link.split(['?', '#']).next().unwrap_or_default());
    path.rsplit('/').next().unwrap_or_default().trim().to_owned()
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_goes_only_to_its_own_server() {
        let page = Url::parse("HTTP://me:p%40s@s@Index.test/simple/x/?key=1").unwrap();
        assert_eq!(page.to_string(), "http://index.test/simple/x/");
        assert_eq!(page.login.as_ref().unwrap().password, "p@s@s");
        for (link, resolved, has_login) in [
            ("../../f/a b.whl#sha256=0", "http://index.test/f/a%20b.whl", true),
            ("http://index.test:80/a", "http://index.test:80/a", true),
            ("https://index.test/a", "https://index.test/a", true),
            ("//index.test:81/a", "http://index.test:81/a", false),
            ("https://index.test:444/a", "https://index.test:444/a", false),
            ("http://index.test.other.test/a", "http://index.test.other.test/a", false),
        ] {
            let url = page.join(link).unwrap();
            assert_eq!((&*url.to_string(), url.login.is_some()), (resolved, has_login), "{link}");
        }
        let secure = Url::parse("https://me:secret@index.test/").unwrap();
        assert!(secure.join("http://index.test/").unwrap().login.is_none());
        assert!(secure.join("file:///etc/passwd").is_err());
    }

    #[test]
    fn a_bad_url_is_not_quoted() {
        for text in
            ["https://me:1/secret@index.test", "ftp://me:secret@index.test", "http://me:secret"]
        {
            assert!(!Url::parse(text).err().unwrap().contains("secret"));
        }
    }
}

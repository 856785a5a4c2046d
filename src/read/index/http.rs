//! Requests, with bounded retries and redirects. Redirects are followed here, since each one
//! decides anew which login and proxy apply.

use std::cell::OnceCell;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ureq::http::{HeaderMap, Method, Request, StatusCode};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::netrc::Netrc;
use super::settings::{Connection, variable};
use super::url::Url;

const MOST_REDIRECTS: usize = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A server that sends less than this in the time-out has stalled.
const LEAST_PROGRESS: u64 = 1024;

pub(crate) struct Fault {
    pub(crate) kind: FaultKind,
    pub(crate) message: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FaultKind {
    NotFound,
    TooLarge,
    TimedOut,
    /// Worth another attempt, after the pause that the server asked for.
    Transient(Option<Duration>),
    Permanent,
}

impl FaultKind {
    pub(super) fn with(self, message: impl Into<String>) -> Fault {
        Fault { kind: self, message: message.into() }
    }
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        FaultKind::Permanent.with(message)
    }
}

impl From<Fault> for String {
    fn from(fault: Fault) -> Self {
        fault.message
    }
}

pub(super) struct Http {
    connection: Connection,
    netrc: Netrc,
    plain: Agent,
    /// Made when first needed, since it reads every certificate.
    secure: OnceCell<Result<Agent, String>>,
}

pub(super) struct Response {
    /// After redirects.
    pub(super) url: Url,
    headers: HeaderMap,
    body: ureq::Body,
    timeout: Duration,
}

impl Http {
    pub(super) fn new(connection: Connection) -> Result<Self, String> {
        let plain = agent(&connection, TlsConfig::default());
        Ok(Self { connection, netrc: Netrc::load()?, plain, secure: OnceCell::new() })
    }

    /// Shows `read` a successful response, and tries again after a fault that may pass.
    pub(super) fn fetch<T>(
        &self,
        url: &Url,
        headers: &[(&str, &str)],
        mut read: impl FnMut(Response) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut attempts = 0;
        loop {
            let fault = match self.follow(&Method::GET, url, headers).and_then(&mut read) {
                Ok(value) => return Ok(value),
                Err(fault) => fault,
            };
            let pause = match fault.kind {
                FaultKind::Transient(Some(asked)) => asked,
                FaultKind::Transient(None) => (FIRST_PAUSE * (1 << attempts)).min(LONGEST_PAUSE),
                FaultKind::TimedOut if attempts == 0 => Duration::ZERO,
                _ => Duration::MAX,
            };
            attempts += 1;
            if attempts > self.connection.retries || pause > LONGEST_PAUSE {
                let tried =
                    if attempts > 1 { format!(" ({attempts} attempts)") } else { String::new() };
                return Err(fault.kind.with(format!("{url}: {}{tried}", fault.message)));
            }
            std::thread::sleep(pause);
        }
    }

    /// One attempt.
    pub(super) fn follow(
        &self,
        method: &Method,
        start: &Url,
        headers: &[(&str, &str)],
    ) -> Result<Response, Fault> {
        let mut url = start.clone();
        let by_default = || self.netrc.login(None).filter(|_| !start.is_linked);
        url.login =
            url.login.take().or_else(|| self.netrc.login(Some(url.host()))).or_else(by_default);
        for _ in 0..=MOST_REDIRECTS {
            let (head, body) = self.send(method, &url, headers)?.into_parts();
            let response =
                Response { url, headers: head.headers, body, timeout: self.connection.timeout };
            let location = response.header("location").filter(|_| head.status.is_redirection());
            let Some(location) = location else {
                return if head.status == StatusCode::OK {
                    Ok(response)
                } else {
                    Err(refusal(head.status, &response))
                };
            };
            url = response.url.join(location).map_err(|error| format!("bad redirect: {error}"))?;
            if response.url.is_secure() && !url.is_secure() {
                return Err(format!("it redirects to {url}, which is not encrypted").into());
            }
            if url.login.is_none() && url.host() != response.url.host() {
                url.login = self.netrc.login(Some(url.host()));
            }
        }
        Err(format!("a redirect loop: more than {MOST_REDIRECTS} redirects").into())
    }

    fn send(
        &self,
        method: &Method,
        url: &Url,
        headers: &[(&str, &str)],
    ) -> Result<ureq::http::Response<ureq::Body>, Fault> {
        let mut request = Request::builder().method(method).uri(url.target());
        for &(name, value) in headers {
            request = request.header(name, value);
        }
        if let Some(login) = &url.login {
            let encoded = STANDARD.encode(format!("{}:{}", login.user, login.password));
            request = request.header("authorization", format!("Basic {encoded}"));
        }
        let request = request.body(()).map_err(|_| "the URL is not valid".to_owned())?;
        let agent = if url.is_secure() {
            let make = || Ok(agent(&self.connection, tls(&self.connection)?));
            self.secure.get_or_init(make).as_ref().map_err(String::clone)?
        } else {
            &self.plain
        };
        let request = agent.configure_request(request).proxy(self.proxy(url)?).build();
        agent.run(request).map_err(|error| transport_fault(error, self.connection.timeout))
    }

    /// ureq's own choice ignores the scheme, and takes `no_proxy`'s domains for single hosts.
    fn proxy(&self, url: &Url) -> Result<Option<Proxy>, String> {
        let either_case = |name: &str| variable(name).or_else(|| variable(&name.to_uppercase()));
        let is_exempt = either_case("no_proxy").unwrap_or_default().split(',').any(|entry| {
            let domain = entry.trim().trim_start_matches(['*', '.']).to_lowercase();
            let domain = domain
                .rsplit_once(':')
                .filter(|it| it.1.parse::<u16>().is_ok())
                .map_or(&*domain, |it| it.0);
            entry.trim() == "*"
                || url.host() == domain
                || url.host().ends_with(&format!(".{domain}"))
        });
        let own = if url.is_secure() { "https_proxy" } else { "http_proxy" };
        let ambient = either_case(own).or_else(|| either_case("all_proxy")).filter(|_| !is_exempt);
        let proxy = self.connection.proxy.clone().or(ambient).map(|it| Proxy::new(&it)).transpose();
        proxy.map_err(|_| "the proxy's URL is not valid".to_owned())
    }
}

impl Response {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(super) fn length(&self) -> Option<u64> {
        self.header("content-length")?.parse().ok()
    }

    /// Copies the body, telling `progress` how much has come.
    pub(super) fn copy(
        &mut self,
        out: &mut dyn Write,
        most: u64,
        progress: &dyn Fn(u64),
    ) -> Result<(), Fault> {
        let too_large = || FaultKind::TooLarge.with(format!("it is larger than {most} bytes"));
        if self.length().is_some_and(|length| length > most) {
            return Err(too_large());
        }
        let (mut body, mut buffer) = (self.body.as_reader(), vec![0; 256 << 10]);
        let (mut total, mut mark) = (0, (0, Instant::now()));
        loop {
            let count = body.read(&mut buffer).map_err(|error| {
                match transport_fault(error.into(), self.timeout) {
                    fault if fault.kind == FaultKind::TimedOut => fault,
                    _ => FaultKind::Transient(None)
                        .with(format!("the download was cut short after {total} bytes")),
                }
            })?;
            total += count as u64;
            if count == 0 {
                return Ok(());
            } else if total > most {
                return Err(too_large());
            } else if total >= mark.0 + LEAST_PROGRESS {
                mark = (total, Instant::now());
            } else if mark.1.elapsed() > self.timeout {
                return Err(timed_out(self.timeout));
            }
            out.write_all(&buffer[..count]).map_err(|error| error.to_string())?;
            progress(total);
        }
    }
}

fn agent(connection: &Connection, tls: TlsConfig) -> Agent {
    let timeout = Some(connection.timeout);
    Agent::config_builder()
        .user_agent(concat!("fatscope/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .tls_config(tls)
        .timeout_resolve(timeout)
        .timeout_connect(timeout)
        .timeout_send_request(timeout)
        .timeout_recv_response(timeout)
        .timeout_per_read(timeout)
        .build()
        .new_agent()
}

fn tls(connection: &Connection) -> Result<TlsConfig, String> {
    let mut roots = rustls_native_certs::load_native_certs().certs;
    if let Some(path) = connection.certificates.as_deref() {
        let (file, folder) = if path.is_dir() { (None, Some(path)) } else { (Some(path), None) };
        let own = rustls_native_certs::load_certs_from_paths(file, folder).certs;
        if own.is_empty() {
            return Err(format!("cannot read a certificate from {}", path.display()));
        }
        roots.extend(own);
    }
    if roots.is_empty() {
        return Err(
            "this system has no certificates; install them, or set SSL_CERT_FILE".to_owned()
        );
    }
    let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    #[expect(
        deprecated,
        reason = "it lacks post-quantum key exchange, but aws-lc builds for minutes"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
    Ok(builder.root_certs(RootCerts::new_with_certs(&roots)).build())
}

fn refusal(status: StatusCode, response: &Response) -> Fault {
    let asked =
        response.header("retry-after").and_then(|it| it.parse().ok()).map(Duration::from_secs);
    let (kind, help) = match status.as_u16() {
        401 | 403 if response.url.login.is_some() => {
            (FaultKind::Permanent, "; check the credentials")
        }
        401 => (FaultKind::Permanent, "; give credentials in the URL or in ~/.netrc"),
        404 | 410 => (FaultKind::NotFound, ""),
        408 | 429 | 500.. => (FaultKind::Transient(asked), ""),
        _ => (FaultKind::Permanent, ""),
    };
    kind.with(format!("the server answered {status}{help}"))
}

fn timed_out(timeout: Duration) -> Fault {
    FaultKind::TimedOut.with(format!("timed out after {} s", timeout.as_secs_f64()))
}

fn transport_fault(error: ureq::Error, timeout: Duration) -> Fault {
    use io::ErrorKind::{InvalidData, TimedOut, WouldBlock};
    match error {
        ureq::Error::Timeout(_) => timed_out(timeout),
        ureq::Error::Io(error) => match error.kind() {
            TimedOut | WouldBlock => timed_out(timeout),
            // How rustls refuses a certificate.
            InvalidData => format!("no secure connection: {error}").into(),
            _ => FaultKind::Transient(None).with(format!("the connection failed: {error}")),
        },
        // Its text would hold the query.
        ureq::Error::BadUri(_) => "the URL is not valid".to_owned().into(),
        error => format!("the connection failed: {error}").into(),
    }
}

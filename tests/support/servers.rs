//! Small servers on loopback, which stop when they are dropped.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

pub const TOKEN: &str = "t0ken-for-tests-only";

pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .iter()
            .find(|(other, _)| other.eq_ignore_ascii_case(name))
            .map_or("", |(_, value)| value)
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        url::form_urlencoded::parse(self.query.as_bytes())
            .find(|(other, _)| other == name)
            .map(|(_, value)| value.into_owned())
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn json(status: u16, body: &Value) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.to_string().into_bytes(),
        }
        .header("Content-Type", "application/json")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

/// An HTTP server that answers each request on a thread of its own.
pub struct Server {
    pub url: String,
    inner: Arc<tiny_http::Server>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let inner = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let (listening, answer) = (inner.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for incoming in listening.incoming_requests() {
                let answer = answer.clone();
                std::thread::spawn(move || serve(incoming, &*answer));
            }
        });
        Self {
            url: format!("http://{}", inner.server_addr()),
            inner,
        }
    }

    /// The real `git http-backend` over the repositories in `root`, for those who know the token.
    pub fn git(root: PathBuf) -> Self {
        Self::start(move |request| git_backend(&root, request))
    }

    /// Serves the files in `root`, with no login.
    pub fn files(root: PathBuf) -> Self {
        Self::start(move |request| {
            match std::fs::read(root.join(request.path.trim_start_matches('/'))) {
                Ok(body) => Reply {
                    status: 200,
                    headers: Vec::new(),
                    body,
                },
                Err(_) => Reply::json(404, &Value::Null),
            }
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.inner.unblock();
    }
}

fn serve(mut incoming: tiny_http::Request, answer: &dyn Fn(&Request) -> Reply) {
    let mut body = Vec::new();
    if incoming.as_reader().read_to_end(&mut body).is_err() {
        return;
    }
    let (path, query) = incoming
        .url()
        .split_once('?')
        .unwrap_or((incoming.url(), ""));
    let headers = incoming
        .headers()
        .iter()
        .map(|header| (header.field.to_string(), header.value.to_string()))
        .collect();
    let reply = answer(&Request {
        method: incoming.method().to_string(),
        path: path.to_owned(),
        query: query.to_owned(),
        headers,
        body,
    });
    let mut response = tiny_http::Response::from_data(reply.body).with_status_code(reply.status);
    for (name, value) in reply.headers {
        response.add_header(tiny_http::Header::from_bytes(name, value).unwrap());
    }
    let _ = incoming.respond(response);
}

/// Answers a request of git's smart HTTP protocol, if it carries the token.
pub fn git_backend(root: &Path, request: &Request) -> Reply {
    if !has_token(request) {
        return Reply::json(401, &Value::Null).header("WWW-Authenticate", "Basic realm=\"git\"");
    }

    let mut child = Command::new("git")
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("REMOTE_USER", "bot")
        .env("REQUEST_METHOD", &request.method)
        .env("PATH_INFO", &request.path)
        .env("QUERY_STRING", &request.query)
        .env("CONTENT_TYPE", request.header("Content-Type"))
        .env("HTTP_CONTENT_ENCODING", request.header("Content-Encoding"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(&request.body);
    parse_cgi_output(&child.wait_with_output().unwrap().stdout)
}

/// Whether the token is the password of the request's basic authentication.
fn has_token(request: &Request) -> bool {
    let Some(encoded) = request.header("Authorization").strip_prefix("Basic ") else {
        return false;
    };
    let login = BASE64_STANDARD.decode(encoded).unwrap_or_default();
    login.ends_with(format!(":{TOKEN}").as_bytes())
}

/// A CGI program prints headers, an empty line and the body. The status is one of the headers.
fn parse_cgi_output(output: &[u8]) -> Reply {
    const EMPTY_LINE: &[u8] = b"\r\n\r\n";
    let head_length = output
        .windows(EMPTY_LINE.len())
        .position(|window| window == EMPTY_LINE)
        .unwrap();

    let mut reply = Reply {
        status: 200,
        headers: Vec::new(),
        body: output[head_length + EMPTY_LINE.len()..].to_vec(),
    };
    let head = String::from_utf8_lossy(&output[..head_length]);
    for (name, value) in head.lines().filter_map(|line| line.split_once(": ")) {
        if name == "Status" {
            reply.status = value[..3].parse().unwrap();
        }
        reply = reply.header(name, value);
    }
    reply
}

/// Hands each TCP connection to a function.
pub struct Listener {
    pub port: u16,
    is_done: Arc<AtomicBool>,
}

impl Listener {
    pub fn start(handle: impl Fn(TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let this = Self {
            port: listener.local_addr().unwrap().port(),
            is_done: Arc::default(),
        };
        let (is_done, handle) = (this.is_done.clone(), Arc::new(handle));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if is_done.load(Ordering::SeqCst) {
                    break;
                }
                let handle = handle.clone();
                std::thread::spawn(move || handle(stream));
            }
        });
        this
    }

    /// Takes connections, and never answers.
    pub fn silent() -> Self {
        Self::start(|mut stream| {
            let _ = std::io::copy(&mut stream, &mut std::io::sink());
        })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.is_done.store(true, Ordering::SeqCst);
        // This wakes the thread that waits for a connection, so that it sees the flag.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

/// Relays a client's connection to a port on loopback. `should_cut` is called with the size of each
/// piece of the server's answer, and cuts the connection before that piece by returning true.
pub fn relay(mut client: TcpStream, port: u16, mut should_cut: impl FnMut(u64) -> bool) {
    let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();

    let mut from_client = client.try_clone().unwrap();
    let mut to_server = server.try_clone().unwrap();
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut from_client, &mut to_server);
        to_server.shutdown(Shutdown::Both)
    });

    let mut piece = [0; 8192];
    while let Ok(length @ 1..) = server.read(&mut piece) {
        if should_cut(length as u64) || client.write_all(&piece[..length]).is_err() {
            break;
        }
    }
    let _ = client.shutdown(Shutdown::Both);
}

/// A port for a server that is about to start. It is below the range that outgoing connections take
/// their ports from, so that none of them takes it before the server does.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    for _ in 0..1000 {
        // Each test process starts at a different place in the range.
        let offset = std::process::id() * 100 + NEXT.fetch_add(1, Ordering::SeqCst);
        let port = 12_000 + (offset % 20_000) as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
    panic!("no port is free");
}

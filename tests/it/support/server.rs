//! An HTTP server on loopback that answers as a test tells it to, and remembers what it was asked.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

#[derive(Clone, Debug)]
pub struct Request {
    /// How many came before it.
    pub index: usize,
    pub target: String,
    headers: Vec<String>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut pairs = self.headers.iter().filter_map(|line| line.split_once(':'));
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }
}

pub enum Reply {
    /// These bytes, and then the connection closes.
    Send(Vec<u8>),
    /// These bytes, and then silence until the client gives up.
    Stall(Vec<u8>),
    /// As a proxy: joins the client to this port on loopback.
    Tunnel(u16),
}

/// `headers` each end in CRLF.
pub fn response(status: u16, headers: &str, body: &[u8]) -> Vec<u8> {
    let head =
        format!("HTTP/1.1 {status} Status\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n", body.len());
    [head.as_bytes(), body].concat()
}

/// What a file server that knows ranges would answer.
pub fn from_folder(folder: &Path, request: &Request) -> Vec<u8> {
    let name = request.target.split('?').next().unwrap().rsplit('/').next().unwrap();
    let Ok(bytes) = std::fs::read(folder.join(name)) else { return response(404, "", b"not found") };
    match request
        .header("range")
        .and_then(|range| range.strip_prefix("bytes=")?.strip_suffix('-')?.parse::<usize>().ok())
    {
        Some(start) => response(
            206,
            &format!("content-range: bytes {start}-{}/{}\r\n", bytes.len() - 1, bytes.len()),
            &bytes[start..],
        ),
        None => response(200, "", &bytes),
    }
}

pub struct Server {
    pub port: u16,
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(None, answer)
    }

    pub fn files(folder: PathBuf) -> Self {
        Self::start(move |request| Reply::Send(from_folder(&folder, request)))
    }

    pub fn files_over_tls(folder: PathBuf, certificate: &Path, key: &Path) -> Self {
        let (certificate, key) =
            (CertificateDer::from_pem_file(certificate).unwrap(), PrivateKeyDer::from_pem_file(key).unwrap());
        #[allow(deprecated, reason = "the crate itself uses ring")]
        let config = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)
            .unwrap();
        Self::listen(Some(Arc::new(config)), move |request| Reply::Send(from_folder(&folder, request)))
    }

    fn listen(
        tls: Option<Arc<rustls::ServerConfig>>,
        answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let url = format!("{}://127.0.0.1:{port}", if tls.is_some() { "https" } else { "http" });
        let server = Self { port, url, requests: Arc::default() };
        let shared = Arc::new((server.requests.clone(), answer));
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (shared, tls) = (shared.clone(), tls.clone());
                std::thread::spawn(move || match tls {
                    None => serve(&socket, &socket, &shared.0, &shared.1),
                    Some(tls) => {
                        let stream = rustls::StreamOwned::new(rustls::ServerConnection::new(tls).unwrap(), &socket);
                        serve(stream, &socket, &shared.0, &shared.1)
                    }
                });
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(
    mut stream: impl Read + Write,
    mut socket: &TcpStream,
    log: &Mutex<Vec<Request>>,
    answer: &dyn Fn(&Request) -> Reply,
) -> io::Result<()> {
    let headers: Vec<String> =
        BufReader::new(&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(target) = headers.first().and_then(|line| line.split(' ').nth(1)).map(str::to_owned) else {
        return Ok(());
    };
    let mut log = log.lock().unwrap();
    let request = Request { index: log.len(), target, headers };
    log.push(request.clone());
    drop(log);
    match answer(&request) {
        Reply::Send(bytes) => stream.write_all(&bytes).and_then(|()| stream.flush()),
        Reply::Stall(bytes) => stream.write_all(&bytes).and_then(|()| stream.read(&mut [0]).map(drop)),
        Reply::Tunnel(port) => {
            let far = TcpStream::connect(("127.0.0.1", port))?;
            socket.write_all(b"HTTP/1.1 200 Connected\r\n\r\n")?;
            std::thread::scope(|scope| {
                scope.spawn(|| io::copy(&mut &*socket, &mut &far));
                io::copy(&mut &far, &mut &*socket).and_then(|_| socket.shutdown(Shutdown::Both))
            })
        }
    }
}

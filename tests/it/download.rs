//! `fetch` against servers that misbehave, redirect, want TLS or stand behind a proxy.

mod secrets;

use crate::elixir::client::{Client, in_both_clients};
use crate::fetch::{FETCH, assert_nothing_cached};
use crate::support::server::{Reply, Request, Server, from_folder, response};
use crate::support::{Project, wait_until};

in_both_clients! {
    each_failure_is_named_and_leaves_nothing,
    a_download_retries_and_resumes,
    a_server_without_ranges_serves_too_and_retries_end,
    a_token_goes_to_its_own_host_only,
    #[ignore = "needs openssl"]
    tls_uses_the_systems_certificates_and_a_proxy_its_credentials,
    a_kill_or_a_full_disk_leaves_nothing_that_is_trusted,
    credentials_in_a_url_are_decoded,
}

/// `answer` gets the right response, and may spoil it.
fn spoiling(project: &Project, answer: fn(&Request, Vec<u8>) -> Reply) -> (Server, String) {
    let dist = project.path("dist");
    let server = Server::start(move |request| answer(request, from_folder(&dist, request)));
    let fetch = format!("{FETCH} --base-url {}", server.url);
    (server, fetch)
}

fn each_failure_is_named_and_leaves_nothing(client: Client) {
    let project = client.released().env("SDKPACK_RETRIES", "0").env("SDKPACK_TIMEOUT", "2");
    type Answer = fn(&Request, Vec<u8>) -> Reply;
    let cases: [(Answer, &str); 9] = [
        (|_, _| Reply::Send(response(404, "", b"no")), "404"),
        (|_, _| Reply::Send(response(200, "", b"<!DOCTYPE html><p>Sign in")), "an HTML page"),
        (|_, _| Reply::Send(b"HTTP/1.1 200 OK\r\n\r\n<html>".to_vec()), "an HTML page"),
        (|_, right| Reply::Send(right[..300_000].to_vec()), "cut off"),
        (|_, right| Reply::Stall(right[..300_000].to_vec()), "stalled"),
        (|_, _| Reply::Stall(Vec::new()), "timed out"),
        (|_, right| Reply::Send([&right[..300_000], b"spoiled!", &right[300_008..]].concat()), "wrong SHA-256"),
        (|_, _| Reply::Send(response(302, "location: again\r\n", b"")), "redirects"),
        (|_, _| Reply::Send(response(429, "retry-after: 9000\r\n", b"")), "asks to wait 9000 s"),
    ];
    for (answer, message) in cases {
        project.fails(&spoiling(&project, answer).1, 1).says(&[message, "fix: "]);
        assert_nothing_cached(&project);
    }
}

fn a_download_retries_and_resumes(client: Client) {
    let project = client.released();
    let (server, fetch) = spoiling(&project, |request, right| match request.index {
        0 => Reply::Send(response(503, "retry-after: 1\r\n", b"")),
        1 | 2 => Reply::Send(right[..200_000].to_vec()),
        _ => Reply::Send(right),
    });
    project.ok(&fetch).says(&["503", "trying again in 1.0 s", "cut off"]);
    let starts: Vec<usize> = server
        .requests()
        .iter()
        .map(|request| request.header("range").map_or(0, |range| range[6..range.len() - 1].parse().unwrap()))
        .collect();
    assert!(matches!(starts[..], [0, 0, 199_000..200_000, 398_000..400_000]), "{starts:?}");
}

fn a_server_without_ranges_serves_too_and_retries_end(client: Client) {
    let project = client.released();
    let archive = std::fs::read(project.path(&project.out("ls dist/*-cpu.tar.zst"))).unwrap();
    let failing = Server::start(|_| Reply::Send(response(500, "retry-after: 0\r\n", b"")));
    project.fails(&format!("{FETCH} --base-url {}", failing.url), 1).says(&["500"]);
    assert_eq!(failing.requests().len(), 4);
    let plain = Server::start(move |request| {
        let chunks = archive.chunks(70_000).chain([&[][..]]);
        let chunks = chunks.map(|chunk| [format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        let head = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n".iter().copied();
        Reply::Send(head.chain(chunks.flatten()).take(200_000 << (8 * request.index)).collect())
    });
    project.ok(&format!("{FETCH} --base-url {}", plain.url)).says(&["cut off"]);
}

fn a_token_goes_to_its_own_host_only(client: Client) {
    let project = client.released().env("SDKPACK_TOKEN", "hunter2");
    let storage = Server::files(project.path("dist"));
    let to = storage.url.clone();
    let front = Server::start(move |request| {
        Reply::Send(response(302, &format!("location: {to}{}?signature=s3cret\r\n", request.target), b""))
    });
    project.ok(&format!("{FETCH} --base-url {}", front.url)).never_says(&["hunter2", "s3cret"]);
    assert_eq!(front.requests()[0].header("authorization"), Some("Bearer hunter2"));
    assert_eq!(storage.requests()[0].header("authorization"), None);
    let with_password = front.url.replace("//", "//me:pa55@");
    project
        .fails(&format!("rm -r ../cache dist/*.zst; {FETCH} --base-url {with_password}"), 1)
        .never_says(&["hunter2", "s3cret", "pa55"]);
}

fn tls_uses_the_systems_certificates_and_a_proxy_its_credentials(client: Client) {
    let project = client.released().env("SDKPACK_RETRIES", "0");
    project.ok("new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
        $new -subj /CN=ca -keyout ca.key -out ca.pem
        $new -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
          -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE");
    let server = Server::files_over_tls(project.path("dist"), &project.path("server.pem"), &project.path("server.key"));
    let fetch = format!("{FETCH} --base-url {}", server.url);
    project.fails(&fetch, 1).says(&["certificate", "SSL_CERT_FILE"]);

    let by_another_name = fetch.replace("127.0.0.1", "localhost");
    project.fails(&format!("SSL_CERT_FILE=ca.pem {by_another_name}"), 1).says(&["certificate"]);
    project.ok("openssl req -x509 -key server.key -days 2 -subj /CN=server -out named.pem -CA ca.pem -CAkey ca.key \
          -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE");
    let named = Server::files_over_tls(project.path("dist"), &project.path("named.pem"), &project.path("server.key"));
    let from_named = format!("SSL_CERT_FILE=ca.pem {FETCH} --base-url {}", named.url);
    project.fails(&from_named, 1).says(&["certificate"]);
    assert!(server.requests().is_empty() && named.requests().is_empty());
    project.ok(&from_named.replace("127.0.0.1", "localhost"));

    let port = server.port;
    let proxy = Server::start(move |request| match request.header("proxy-authorization") {
        // me:p@ss
        Some("Basic bWU6cEBzcw==") => Reply::Tunnel(port),
        _ => Reply::Send(response(407, "", b"")),
    });
    let through = |user: &str, exempt: &str| {
        format!(
            "rm -rf ../cache; SSL_CERT_FILE=ca.pem no_proxy={exempt} NO_PROXY= https_proxy=http://{user}@127.0.0.1:{} {fetch}",
            proxy.port
        )
    };
    project.ok(&through("me:wrong", "127.0.0.0/8"));
    assert!(proxy.requests().is_empty());
    project.fails(&through("me:wrong", ""), 1).says(&["407", "credentials"]).never_says(&["wrong"]);
    project.ok(&through("me:p%40ss", "example.com"));
    assert_eq!(proxy.requests()[1].target, format!("127.0.0.1:{port}"));
}

fn a_kill_or_a_full_disk_leaves_nothing_that_is_trusted(client: Client) {
    let project = client.released();
    let (_server, fetch) = spoiling(&project, |request, right| {
        if request.index == 0 { Reply::Stall(right[..right.len() - 9].to_vec()) } else { Reply::Send(right) }
    });
    let mut child = project.command(&format!("exec {fetch}")).spawn().unwrap();
    let is_large =
        |path: &String| project.path("../cache").join(path).metadata().is_ok_and(|file| file.len() > 100_000);
    wait_until("part of it is on the disk", || project.files("../cache").iter().any(is_large));
    child.kill().and_then(|()| child.wait()).unwrap();
    project.fails(&format!("{fetch} --offline"), 1);

    // A limit on file sizes fails a write as a full disk does.
    project.fails(&format!("trap '' XFSZ; ulimit -f 100; {fetch}"), 2).says(&["not write", "/cache/", "ile too large"]);
    assert_nothing_cached(&project);
    project.ok(&format!("test -s $({fetch})/lib/libdemo.so"));
}

fn credentials_in_a_url_are_decoded(client: Client) {
    let project = client.released();
    let server = Server::files(project.path("dist"));
    project.ok(&format!("{FETCH} --base-url {}", server.url.replace("//", "//me:p%40ss@")));
    assert_eq!(server.requests()[0].header("authorization"), Some("Basic bWU6cEBzcw=="));
}

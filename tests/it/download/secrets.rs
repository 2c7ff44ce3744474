//! Who gets to see a token or a password.

use crate::elixir::client::{Client, in_both_clients};
use crate::fetch::FETCH;
use crate::support::Project;
use crate::support::server::{Reply, Request, Server, from_folder, response};

in_both_clients! {
    a_token_can_be_kept_to_one_sdk_and_to_one_host,
    without_a_list_of_hosts_a_token_follows_who_chose_the_url,
    a_token_goes_over_plain_http_only_when_told_to,
    a_password_with_a_slash_is_never_shown,
    a_private_github_release_is_fetched_through_the_api,
    githubs_rate_limit_is_waited_for_without_a_further_request,
    another_forge_with_githubs_urls_still_serves,
}

/// The `Authorization` header that `server` sees when a fetch with an empty cache has these variables.
fn sent(project: &Project, server: &Server, base_url: &str, variables: &str) -> Option<String> {
    project.ok(&format!("rm -rf ../cache; {variables} {FETCH} -v --base-url {base_url}")).never_says(&["hunter"]);
    server.requests().last().unwrap().header("authorization").map(str::to_owned)
}

fn a_token_can_be_kept_to_one_sdk_and_to_one_host(client: Client) {
    let project = client.released();
    let server = Server::files(project.path("dist"));
    let with_port = format!("SDKPACK_TOKEN=hunter1 SDKPACK_TOKEN_HOST=a.test,127.0.0.1:{}", server.port);
    for (variables, expected) in [
        ("SDKPACK_TOKEN=hunter1 SDKPACK_DEMO_TOKEN=hunter2", Some("Bearer hunter2")),
        ("SDKPACK_OTHER_TOKEN=hunter2", None),
        ("SDKPACK_TOKEN=hunter1 SDKPACK_TOKEN_HOST=127.0.0.1", Some("Bearer hunter1")),
        (&with_port, Some("Bearer hunter1")),
        ("SDKPACK_TOKEN=hunter1 SDKPACK_TOKEN_HOST=127.0.0.1:1", None),
        ("SDKPACK_TOKEN=hunter1 SDKPACK_TOKEN_HOST=0.0.1", None),
        ("SDKPACK_DEMO_TOKEN=hunter2 SDKPACK_DEMO_TOKEN_HOST=a.test", None),
        ("SDKPACK_TOKEN=hunter1 SDKPACK_TOKEN_HOST=", None),
        ("SDKPACK_DEMO_TOKEN=hunter2 SDKPACK_DEMO_TOKEN_HOST=", None),
    ] {
        assert_eq!(sent(&project, &server, &server.url, variables).as_deref(), expected, "{variables}");
    }
}

fn without_a_list_of_hosts_a_token_follows_who_chose_the_url(client: Client) {
    let project = client.released();
    let server = Server::files(project.path("dist"));
    project.ok(&format!("sdkpack release dist --base-url {}", server.url));
    let mirror = format!("SDKPACK_MIRROR={} {FETCH}", server.url);
    let url_at_mirror = format!(
        "SDKPACK_MIRROR={} sdkpack fetch --url $(ls dist/*-cpu.tar.gz) --sha256 $(cut -c-64 dist/*-cpu.tar.gz.sha256)",
        server.url
    );
    let confirm_url = format!("sdkpack release dist --confirm {}", server.url);
    for (variables, command, is_sent) in [
        ("SDKPACK_TOKEN=t", FETCH, false),
        ("SDKPACK_TOKEN=t", "sdkpack release dist --confirm", false),
        ("SDKPACK_TOKEN=t SDKPACK_TOKEN_HOST=127.0.0.1", FETCH, true),
        ("SDKPACK_TOKEN=t", &confirm_url, true),
        ("SDKPACK_TOKEN=t", &mirror, true),
        ("SDKPACK_TOKEN=t", &url_at_mirror, true),
        ("SDKPACK_DEMO_TOKEN=t", FETCH, true),
        ("SDKPACK_DEMO_TOKEN=t", &mirror, false),
        ("SDKPACK_DEMO_TOKEN=t SDKPACK_DEMO_TOKEN_HOST=127.0.0.1", &mirror, true),
    ] {
        let earlier = server.requests().len();
        project.ok(&format!("rm -rf ../cache; {variables} {command}"));
        assert_eq!(server.requests()[earlier].header("authorization").is_some(), is_sent, "{variables} {command}");
    }
}

fn a_token_goes_over_plain_http_only_when_told_to(client: Client) {
    let project = client.released();
    let server = Server::files(project.path("dist"));
    // The proxy stands in for a network: it leads every name to our own server.
    let port = server.port;
    let proxy = Server::start(move |_| Reply::Tunnel(port));
    let variables = format!("http_proxy={} SDKPACK_TOKEN=hunter2", proxy.url);
    assert_eq!(sent(&project, &server, "http://files.test", &variables), None);
    let told_to = format!("{variables} SDKPACK_TOKEN_OVER_HTTP=1");
    assert_eq!(sent(&project, &server, "http://files.test", &told_to).as_deref(), Some("Bearer hunter2"));

    let refused =
        project.fails(&format!("rm -r ../cache dist/*.zst; {variables} {FETCH} --base-url http://files.test"), 1);
    refused.says(&["SDKPACK_TOKEN_OVER_HTTP=1"]);
    if client == Client::Command {
        refused.shows_finding("download");
    }
}

fn a_password_with_a_slash_is_never_shown(client: Client) {
    let project = client.released();
    for credentials in ["ci:dummy/s3cret", "ci:4711/s3cret", "ci:s3cret?x", "ci:s3cret#x"] {
        let url = format!("http://{credentials}@files.test/v1");
        for command in [
            format!("{FETCH} --offline --base-url '{url}'"),
            format!("SDKPACK_MIRROR='{url}' {FETCH} --offline --json"),
            format!("sdkpack release dist --base-url '{url}'"),
            format!("no_proxy= NO_PROXY= http_proxy='{url}' {FETCH} --base-url http://127.0.0.1:1"),
        ] {
            let run = project.run(&format!("{command} -v"));
            assert_ne!(run.code, Some(0), "{run}");
            run.never_says(&["s3cret", "dummy", "4711"]);
        }
    }
    assert!(!project.read("dist/index.json").contains("files.test"));
    project.fails(&format!("{FETCH} --base-url http://ci:dummy/s3cret@files.test"), 1).says(&["write / as %2F"]);
}

/// GitHub Enterprise with a private repository, as its REST API's manual describes it.
fn private_github(project: &Project, storage: &Server) -> Server {
    let index = project.json_file("dist/index.json");
    let files = crate::support::column(&index["archives"], "file");
    let storage = storage.url.clone();
    Server::start(move |request: &Request| {
        let is_member = request.header("authorization") == Some("Bearer hunter2");
        let route = request.target.strip_prefix("/api/v3/repos/corp/demo/releases/").filter(|_| is_member);
        let asset = |id: usize| serde_json::json!({ "id": id, "name": files[id], "state": "uploaded" });
        Reply::Send(match route.and_then(|route| route.split_once('/')) {
            Some(("tags", "v1.0.0")) => {
                let assets: Vec<_> = (0..files.len()).map(asset).collect();
                response(200, "", serde_json::json!({ "tag_name": "v1.0.0", "assets": assets }).to_string().as_bytes())
            }
            Some(("assets", id)) if request.header("accept") == Some("application/octet-stream") => {
                let file = &files[id.parse::<usize>().unwrap()];
                response(302, &format!("location: {storage}/{file}?signature=s3cret\r\n"), b"")
            }
            Some(("assets", id)) => response(200, "", asset(id.parse().unwrap()).to_string().as_bytes()),
            _ => response(404, "", br#"{"message": "Not Found"}"#),
        })
    })
}

fn a_private_github_release_is_fetched_through_the_api(client: Client) {
    let project = client.released();
    let dist = project.path("dist");
    let storage = Server::start(move |request| {
        let mut bytes = from_folder(&dist, request);
        if request.index == 0 {
            bytes.truncate(200_000);
        }
        Reply::Send(bytes)
    });
    let github = private_github(&project, &storage);
    project.ok(&format!("sdkpack release dist --base-url {}/corp/demo/releases/download/v1.0.0", github.url));

    project.fails(FETCH, 1).says(&["404", "a private one needs SDKPACK_<NAME>_TOKEN"]);
    project.fails(&format!("SDKPACK_TOKEN=hunter2 {FETCH}"), 1).says(&["SDKPACK_TOKEN_HOST does not name this host"]);
    project
        .fails(&format!("SDKPACK_DEMO_TOKEN=stranger {FETCH}"), 1)
        .says(&["through GitHub's API", "the token may read"]);
    let run = project.ok(&format!("SDKPACK_DEMO_TOKEN=hunter2 {FETCH} -v"));
    run.says(&["cache miss", "/releases/tags/v1.0.0", "with SDKPACK_DEMO_TOKEN"]).never_says(&["hunter2", "s3cret"]);
    project.ok("SDKPACK_DEMO_TOKEN=hunter2 sdkpack release dist --confirm");

    let requests = storage.requests();
    assert!(requests[1].header("range").is_some(), "the download did not resume");
    assert!(requests.iter().all(|request| request.header("authorization").is_none()));
}

fn githubs_rate_limit_is_waited_for_without_a_further_request(client: Client) {
    let project = client.released();
    let dist = project.path("dist");
    let github = Server::start(move |request| {
        Reply::Send(match request.index {
            0 => response(403, "retry-after: 0\r\n", b""),
            1 => response(403, "x-ratelimit-remaining: 0\r\nx-ratelimit-reset: 1\r\n", b""),
            _ => from_folder(&dist, request),
        })
    });
    let base_url = format!("{}/corp/demo/releases/download/v1.0.0", github.url);
    sent(&project, &github, &base_url, "SDKPACK_TOKEN=hunter2");
    assert!(github.requests()[..3].iter().all(|request| request.target.starts_with("/api/")));

    let forbidding = Server::start(|_| Reply::Send(response(403, "x-ratelimit-remaining: 9\r\n", b"")));
    project.fails(&format!("rm -r ../cache; {FETCH} --base-url {}", forbidding.url), 1).says(&["403"]);
    assert_eq!(forbidding.requests().len(), 1);
}

fn another_forge_with_githubs_urls_still_serves(client: Client) {
    let project = client.released();
    let server = Server::files(project.path("dist"));
    let base_url = format!("{}/corp/demo/releases/download/v1.0.0", server.url);
    assert_eq!(sent(&project, &server, &base_url, "SDKPACK_TOKEN=hunter2").as_deref(), Some("Bearer hunter2"));
}

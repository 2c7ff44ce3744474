//! Real remote execution, by the BuildBox server that `scripts/get-bazel` installs.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use super::{Workspace, fitting, rule};
use crate::support::wait_until;

struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn start(workspace: &Workspace) -> Self {
        workspace.ok("command -v remote-execution");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        // The server refuses uploads if the path of its folder has a `..`.
        let mut command = workspace.command(&format!("exec remote-execution {port} \"$(realpath ../server)\""));
        let server = Self { process: command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(), port };
        wait_until("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn the_command_and_the_rule_work_remotely(workspace: &Workspace) {
    let server = Server::start(workspace);
    let flags = "--remote_download_minimal --noremote_local_fallback --jobs=2";
    workspace.write(".bazelrc", format!("build --remote_executor=grpc://127.0.0.1:{} {flags}\n", server.port));
    workspace.ok("$BAZEL clean");

    workspace.pack("shapes --no-check").says(&[" remote"]).never_says(&["sandbox"]);
    assert_eq!(fitting::run_consumer(workspace), "registered 401");
    workspace.pack("--no-check").never_says(&["sandbox"]);
    assert!(workspace.files("../sdk/lib").contains("libmath_shared.so"));

    workspace.append(".bazelrc", "build --remote_download_toplevel\n");
    rule::the_rule_fits_as_the_command_does(workspace, "//shapes");
    rule::the_rule_matches_the_command_on(workspace, "defs.bzl", "libgreet.so");
    workspace.ok("rm .bazelrc");
}

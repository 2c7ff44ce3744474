//! An SDK in a process that holds other copies of what it bundles.

use crate::support::server::Server;
use crate::support::{Project, column};

const CALLS_DEP: &str = "int dep(void); int demo(void) { return dep(); }";

/// The SDK bundles release 42 of libdep.so.1, and `../host` has release 1.
fn with_two_releases() -> Project {
    let project = Project::demo();
    project.library("../host/libdep.so.1", "int dep(void) { return 1; }", "-Wl,-soname,libdep.so.1");
    project.library("libdep.so.1.2", "int dep(void) { return 42; }", "-Wl,-soname,libdep.so.1");
    project.ok(r#"ln -s libdep.so.1.2 libdep.so.1; cc "$REPO"/tests/it/elf/process/call_each.c -o ../call_each -ldl"#);
    project.library("libdemo.so", CALLS_DEP, "libdep.so.1");
    project
}

fn sonames(project: &Project) -> Vec<String> {
    column(&project.json_file("../sdk/sdkpack.json")["libraries"], "soname")
}

#[test]
fn the_sdk_and_the_process_each_use_their_own_copy() {
    let project = with_two_releases();
    // --strict would also fail on a host without libclang.
    let packed = project.pack("");
    let is_other_warning = |line: &str| line.starts_with("warning[") && !line.contains("libclang");
    assert!(!packed.stderr.lines().any(is_other_warning), "{}", packed.stderr);
    assert_eq!(sonames(&project), ["libdemo.so", "libdep-in-demo.so.1"]);
    let call = |arguments: &str| project.out(&format!("LD_LIBRARY_PATH=../host ../call_each {arguments}"));
    assert_eq!(call("libdep.so.1 dep ../sdk/lib/libdemo.so demo"), "1 42");
    assert_eq!(call("../sdk/lib/libdemo.so demo libdep.so.1 dep"), "42 1");

    project.pack(r#"--no-check --set 'library.keep-names=["libdep.so.*"]'"#);
    assert_eq!(sonames(&project), ["libdemo.so", "libdep.so.1"]);
    assert_eq!(call("libdep.so.1 dep ../sdk/lib/libdemo.so demo"), "1 1");
    project.pack(r#"--no-check --set 'library.keep-names=["libother*"]'"#).says(&["no-match", "libother*"]);
}

#[test]
fn old_names_still_link_and_open_and_a_program_runs_with_the_next_release() {
    let project = with_two_releases();
    project.write("direct.c", "int dep(void); int main(void) { return dep() != 42; }");
    project.ok("cc direct.c libdep.so.1 -o ../earlier '-Wl,-rpath,$ORIGIN/sdk/lib'");
    project.pack("--no-check");
    project.ok("cc direct.c -L../sdk/lib -l:libdep.so.1 -o ../later '-Wl,-rpath,$ORIGIN/sdk/lib'");
    project.pack("--no-check --set package.version=2.0.0");
    project.ok("../earlier && ../later");
    assert_eq!(project.out("../call_each ../sdk/lib/libdep.so.1.2 dep"), "42");

    sdkpack::Sdk::open(project.path("../sdk")).unwrap().copy_libraries_to(project.path("../copied")).unwrap();
    assert_eq!(project.out("../call_each ../copied/libdemo.so demo ../copied/libdep.so.1 dep"), "42 42");
}

#[test]
fn a_runtime_keeps_its_name_and_so_does_a_plugin_that_is_needed_too() {
    let project = Project::demo();
    project.library("libgomp.so.1", "int dep(void) { return 42; }", "-Wl,-soname,libgomp.so.1");
    project.library("libdemo.so", CALLS_DEP, "libgomp.so.1");
    project.library("libbase.so", "int base(void) { return 1; }", "");
    project.library("libhelp.so", "int help(void) { return 2; }", "");
    project.library(
        "libtop.so",
        "int base(void), help(void); int top(void) { return base() + help(); }",
        "-L. -lbase -lhelp",
    );
    project.configure(r#"library.also = ["libtop.so", "libbase.so"]"#).pack("--no-check");
    assert_eq!(
        sonames(&project),
        ["libdemo.so", "libgomp.so.1", "libtop-in-demo.so", "libbase.so", "libhelp-in-demo.so"]
    );
    let names_to_ship = "runtime_libraries=libdemo.so libgomp.so.1 libtop.so libbase.so libhelp-in-demo.so\n";
    assert!(project.read("../sdk/lib/pkgconfig/demo.pc").contains(names_to_ship));
}

#[test]
#[ignore = "needs conda-forge's libcurl, Elixir, Python, openssl and pkg-config"]
fn libcurl_makes_a_request_beside_the_openssl_of_erlang_and_of_python() {
    let project = Project::empty();
    project.ok(r#"cp "$REPO"/tests/it/elf/process/{curl.toml,get.*} .
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=server \
          -keyout server.key -out server.pem -addext subjectAltName=IP:127.0.0.1 2>&1"#);
    project.write("files/answer", "forty-two");
    let server =
        Server::files_over_tls(project.path("files"), &project.path("server.pem"), &project.path("server.key"));
    let pack = |flags: &str| {
        project.pack(&format!(r#"curl.toml --root "$CURL_PREFIX" {flags}"#));
        project.ok(r#"erts=$(erl -noshell -eval 'io:format("~s/usr/include", [code:root_dir()]), halt().')
            build="cc -shared -fPIC get.c $(pkg-config --cflags --libs ../sdk/lib/pkgconfig/curl.pc)"
            $build -o get.so; $build -DNIF -I"$erts" -o get_nif.so"#);
    };
    let request_from = |host: &str| project.run(&format!("{host} {}/answer server.pem", server.url));

    for flags in ["", "--no-check --set library.exports=headers"] {
        pack(flags);
        for host in ["elixir get.exs", "python3 get.py"] {
            let request = request_from(host);
            assert!(request.code == Some(0) && request.stdout.trim() == "forty-two", "{request}");
            // Each prints its process's mappings: the SDK's OpenSSL is there, and so is its own.
            let copies: Vec<&str> = request.stderr.lines().filter(|line| line.contains("/libcrypto.so")).collect();
            let of_sdk = copies.iter().filter(|line| line.contains("/sdk/lib/")).count();
            assert!(0 < of_sdk && of_sdk < copies.len(), "{host}: {copies:?}");
        }
    }
    assert_eq!(server.requests().len(), 4);

    // Under its usual name, Python's older OpenSSL takes its place.
    pack(r#"--no-check --set 'library.keep-names=["*"]'"#);
    assert_ne!(request_from("python3 get.py").says(&["OPENSSL_3"]).code, Some(0));
}

//! Tests work as users do: shell commands in a folder of their own, with `sdkpack` on PATH.

#![allow(dead_code, reason = "the two test binaries each use a part")]

pub mod server;
pub mod snapshot;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

pub const REPO: &str = env!("CARGO_MANIFEST_DIR");

/// A C SDK, since C compiles fast. Dotted keys let a test add its own.
pub const MANIFEST: &str = r#"package.name = "demo"
package.version = "1.0.0"
headers.public = ["api.h"]
library.path = "libdemo.so"
consumer.std = "c11"
"#;

pub struct Project {
    top: tempfile::TempDir,
    pub dir: PathBuf,
    variables: Vec<(String, String)>,
}

impl Project {
    pub fn empty() -> Self {
        let top = tempfile::Builder::new().prefix("sdkpack-test-").tempdir().unwrap();
        let dir = top.path().canonicalize().unwrap().join("project");
        fs::create_dir(&dir).unwrap();
        fs::create_dir(top.path().join("tmp")).unwrap();
        Self { top, dir, variables: Vec::new() }
    }

    /// A header, a library and a manifest that pack without a finding.
    pub fn demo() -> Self {
        let project = Self::empty();
        project.write("sdkpack.toml", MANIFEST).write("api.h", "int demo(void);\n").write("LICENSE", "Free.\n");
        project.write("smoke.c", "#include <api.h>\nint main(void) { return demo() != 42; }\n");
        project.library("libdemo.so", "int demo(void) { return 42; }", "");
        project
    }

    /// A copy of the bundled example, not built yet.
    pub fn example() -> Self {
        let project = Self::empty();
        project.ok(r#"cp -R "$REPO"/fixtures/example/. . && rm -rf workspace/bazel-* dist"#);
        project
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.dir.join(relative)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), contents).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn json_file(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    /// Makes the manifest `MANIFEST` plus these lines, which replace those with the same key.
    pub fn configure(&self, lines: &str) -> &Self {
        let key = |line: &str| line.split('=').next().unwrap().trim().to_owned();
        let kept = MANIFEST.lines().filter(|old| lines.lines().all(|new| key(new) != key(old)));
        self.write("sdkpack.toml", kept.chain(lines.lines()).map(|line| format!("{line}\n")).collect::<String>())
    }

    pub fn build(&self, compiler: &str, output: &str, source: &str, flags: &str) -> &Self {
        let name = if compiler.contains("++") { "source.cc" } else { "source.c" };
        self.write(&format!("../{name}"), source);
        fs::create_dir_all(self.path(output).parent().unwrap()).unwrap();
        self.ok(&format!("{compiler} -fPIC ../{name} -o '{output}' {flags}"));
        self
    }

    pub fn library(&self, output: &str, source: &str, flags: &str) -> &Self {
        self.build("cc -shared", output, source, flags)
    }

    pub fn command(&self, script: &str) -> Command {
        let binary = Path::new(env!("CARGO_BIN_EXE_sdkpack")).parent().unwrap();
        let mut command = Command::new("bash");
        command.args(["-euo", "pipefail", "-c", script]).current_dir(&self.dir);
        for (name, _) in std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value))) {
            let steers = ["SOURCE_DATE_EPOCH", "TARGET", "BAZEL", "CC", "CXX", "LD_LIBRARY_PATH", "CARGO_NET_OFFLINE"];
            if name.starts_with("SDKPACK_") || steers.contains(&name.as_str()) {
                command.env_remove(name);
            }
        }
        command.env("PATH", format!("{}:{}", binary.display(), std::env::var("PATH").unwrap()));
        command.env("SDKPACK_CACHE_DIR", self.top.path().join("cache")).env("TMPDIR", self.top.path().join("tmp"));
        // The check would start Wine in the user's own prefix. A test that wants it names another.
        command.env("WINEPREFIX", "/dev/null/none");
        command.env("no_proxy", "127.0.0.1,localhost").env("REPO", REPO).envs(self.variables.iter().cloned());
        command
    }

    pub fn run(&self, script: &str) -> Run {
        let output = self.command(script).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let run = Run {
            script: script.to_owned(),
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        };
        assert!(!run.stderr.contains("panicked at"), "{run}");
        run
    }

    #[track_caller]
    pub fn ok(&self, script: &str) -> Run {
        self.fails(script, 0)
    }

    #[track_caller]
    pub fn fails(&self, script: &str, code: i32) -> Run {
        let run = self.run(script);
        assert!(run.code == Some(code), "expected exit {code}\n{run}");
        run
    }

    #[track_caller]
    pub fn out(&self, script: &str) -> String {
        self.ok(script).stdout.trim().to_owned()
    }

    #[track_caller]
    pub fn json(&self, script: &str) -> Value {
        self.ok(&format!("{script} --json")).json()
    }

    /// Packs, and unpacks the result into `../sdk` with the system's tar.
    #[track_caller]
    pub fn pack(&self, flags: &str) -> Run {
        let run = self.ok(&format!("rm -rf ../dist ../sdk; sdkpack pack --out ../dist {flags}"));
        self.ok(&format!(
            "mkdir ../sdk && tar xf '{}' -C ../sdk --strip-components=1",
            run.stdout.lines().next().unwrap()
        ));
        run
    }

    /// The files below a folder, with links not followed.
    pub fn files(&self, folder: &str) -> BTreeSet<String> {
        let entries =
            walkdir::WalkDir::new(self.path(folder)).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
        entries
            .map(|entry| entry.path().strip_prefix(self.path(folder)).unwrap().to_string_lossy().into_owned())
            .collect()
    }

    pub fn listing(&self, folder: &str) -> String {
        self.files(folder).into_iter().collect::<Vec<_>>().join(" ")
    }

    /// The paths that `plan` keeps, in order.
    #[track_caller]
    pub fn planned(&self, flags: &str) -> String {
        column(&self.json(&format!("sdkpack plan {flags}"))["headers"], "path").join(" ")
    }
}

pub struct Run {
    script: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn says(&self, parts: &[&str]) -> &Self {
        for part in parts {
            assert!(self.stdout.contains(part) || self.stderr.contains(part), "expected {part:?}\n{self}");
        }
        self
    }

    #[track_caller]
    pub fn never_says(&self, parts: &[&str]) -> &Self {
        for part in parts {
            assert!(!self.stdout.contains(part) && !self.stderr.contains(part), "did not expect {part:?}\n{self}");
        }
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let end =
            |text: &str| text.lines().skip(text.lines().count().saturating_sub(40)).collect::<Vec<_>>().join("\n");
        write!(
            f,
            "$ {}\nexit {:?}\n--- stdout\n{}\n--- stderr\n{}",
            self.script,
            self.code,
            end(&self.stdout),
            end(&self.stderr)
        )
    }
}

/// One string field of each object in an array.
pub fn column(objects: &Value, field: &str) -> Vec<String> {
    objects.as_array().unwrap().iter().map(|object| object[field].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

//! Has a test act as the build script, and passes on all that it tells Cargo but the libraries, which are for Windows.

fn main() {
    let [script, test] = ["SCRIPT", "TEST"].map(|name| std::env::var(name).unwrap());
    let output = std::process::Command::new(script).args(["--exact", &test, "--nocapture"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        if line.starts_with("cargo:") && !line.starts_with("cargo:rustc-link-lib") {
            println!("{line}");
        }
    }
}

//! Target names, spelled as elixir-nx/xla does: `x86_64-linux-gnu`, `aarch64-darwin`.

use crate::base::logical::file_name;

/// The architecture of a Mach-O file that holds several.
pub(crate) const UNIVERSAL: &str = "universal";

/// Our name for a target of rustc or of a C compiler, or for one of our own names.
pub(crate) fn target_of_triple(triple: &str) -> String {
    let arch = match arch_of(triple) {
        "arm64" => "aarch64",
        "amd64" => "x86_64",
        "riscv64gc" => "riscv64",
        arch => arch,
    };
    if triple.contains("darwin") || triple.contains("macos") {
        format!("{arch}-darwin")
    } else if triple.contains("-linux") && !triple.contains("android") {
        format!("{arch}-linux-{}", if triple.contains("musl") { "musl" } else { "gnu" })
    } else {
        triple.to_owned()
    }
}

pub(crate) fn host_target() -> String {
    // A static musl build of sdkpack runs on glibc systems too, so ask the system.
    let arch = std::env::consts::ARCH;
    let musl = cfg!(target_env = "musl") && std::path::Path::new(&format!("/lib/ld-musl-{arch}.so.1")).exists();
    let system = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    target_of_triple(&format!("{arch}-{system}{}", if musl { "-musl" } else { "" }))
}

pub(crate) fn arch_of(target: &str) -> &str {
    target.split('-').next().unwrap_or(target)
}

pub(crate) fn is_darwin(target: &str) -> bool {
    target.ends_with("-darwin")
}

/// Whether an SDK for `offered` works on `wanted`.
pub(crate) fn serves(offered: &str, wanted: &str) -> bool {
    offered == wanted || (arch_of(offered) == UNIVERSAL && is_darwin(wanted))
}

pub(crate) fn is_shared_library_name(path: &str) -> bool {
    let version = file_name(path).split_once(".so.").map(|(_, version)| version);
    path.ends_with(".so")
        || path.ends_with(".dylib")
        || version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triples_get_our_names() {
        for (triple, name) in [
            ("x86_64-unknown-linux-gnu", "x86_64-linux-gnu"),
            ("x86_64-redhat-linux", "x86_64-linux-gnu"),
            ("aarch64-alpine-linux-musl", "aarch64-linux-musl"),
            ("arm64-apple-darwin23.1.0", "aarch64-darwin"),
            ("aarch64-darwin", "aarch64-darwin"),
            ("aarch64-linux-android", "aarch64-linux-android"),
        ] {
            assert_eq!(target_of_triple(triple), name);
        }
    }
}

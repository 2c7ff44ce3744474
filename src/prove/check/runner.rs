//! Finds what runs a target's programs on this host, where `check.runner` names nothing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::format::{Arch, Libc, Os, Target};
use crate::tools::process::{Process, which};

/// Making a prefix takes a minute on a slow machine.
const WINE_TIMEOUT: Duration = Duration::from_secs(300);

/// The words before a program's path, which are none if it runs as it is. `None` if this host cannot run it.
/// `file_of` asks the compiler where one of the target's libraries is.
pub(super) fn find(target: Target, file_of: &dyn Fn(&str) -> Option<PathBuf>) -> Option<Vec<String>> {
    let host = Target::host()?;
    if target.serves(host) {
        return Some(Vec::new());
    }
    match (target.os, host.os) {
        (Os::Linux(libc), Os::Linux(_)) => on_linux(target, libc, host, file_of),
        (Os::Windows(_), _) if target.arch == host.arch => working_wine(),
        _ => None,
    }
}

fn on_linux(
    target: Target,
    libc: Libc,
    host: Target,
    file_of: &dyn Fn(&str) -> Option<PathBuf>,
) -> Option<Vec<String>> {
    let loader = loader_of(target.arch, libc)?;
    if target.arch == host.arch && Path::new("/").join(&loader).exists() {
        return Some(Vec::new());
    }
    let c_library = file_of("libc.so.6").or_else(|| file_of("libc.so")).unwrap_or_default();
    let usual = Path::new("/usr").join(target.to_string());
    let mut roots = c_library.ancestors().filter(|root| root.is_absolute()).chain([usual.as_path()]);
    let root = roots.find(|root| root.join(&loader).exists())?;

    let machine = if target.arch == Arch::Powerpc64le { "ppc64le" } else { target.arch.name() };
    let mut runner = first_installed([format!("qemu-{machine}"), format!("qemu-{machine}-static")])?;
    runner.extend(["-L".to_owned(), root.to_string_lossy().into_owned()]);
    Some(runner)
}

/// The path of the dynamic loader, from a system's root.
fn loader_of(arch: Arch, libc: Libc) -> Option<String> {
    let path = match (libc, arch) {
        (Libc::Musl, _) => return Some(format!("lib/ld-musl-{}.so.1", arch.name())),
        (Libc::Gnu, Arch::X86_64) => "lib64/ld-linux-x86-64.so.2",
        (Libc::Gnu, Arch::Aarch64) => "lib/ld-linux-aarch64.so.1",
        (Libc::Gnu, Arch::Riscv64) => "lib/ld-linux-riscv64-lp64d.so.1",
        (Libc::Gnu, Arch::Powerpc64le) => "lib64/ld64.so.2",
        (Libc::Gnu, Arch::Universal) => return None,
    };
    Some(path.to_owned())
}

/// Wine may be unable to make its prefix, as in a sandbox. That says nothing of the SDK.
fn working_wine() -> Option<Vec<String>> {
    let wine = first_installed(["wine", "wine64"].map(str::to_owned))?;
    // A new prefix would otherwise offer to download Mono and Gecko, and wait for an answer.
    let start = Process::new(&wine).args(["cmd", "/c", "exit"]).env("WINEDLLOVERRIDES", "mscoree,mshtml=");
    start.timeout(WINE_TIMEOUT).output().map(|_| wine)
}

fn first_installed(programs: [String; 2]) -> Option<Vec<String>> {
    programs.into_iter().find(|program| which(program).is_some()).map(|program| vec![program])
}

//! The arguments that make libclang see what the consumer's compiler sees: the same flags, target and system headers.

use std::path::Path;

use super::parse::PublicHeaders;
use crate::format::{Arch, Libc, Os, Target, WindowsAbi};
use crate::tools::include_path::IncludePath;
use crate::tools::libclang::Libclang;

/// Flags whose value may be the next argument.
const WITH_VALUE: &[&str] =
    &["-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-isysroot", "--sysroot", "-F"];

/// How the other flags begin that can change what a header declares.
const PREFIXES: &[&str] = &["-std=", "-stdlib=", "-O", "-m", "-pthread", "-fpack-struct", "-fvisibility"];

/// The same, after `-f` or `-fno-`.
const FEATURES: &[&str] = &[
    "rtti",
    "exceptions",
    "short-enums",
    "short-wchar",
    "signed-char",
    "unsigned-char",
    "char8_t",
    "ms-extensions",
    "gnu89-inline",
    "common",
    "fast-math",
    "operator-names",
    "sized-deallocation",
    "aligned-new",
];

pub(super) fn for_libclang(headers: &PublicHeaders<'_>) -> Vec<String> {
    // `-w` saves the time of the analyses behind warnings.
    let fixed = ["-x", language(headers), "-w", "-ferror-limit=0", "-fno-spell-checking", "-fPIC"];
    let mut arguments = fixed.map(str::to_owned).to_vec();
    arguments.push(format!("--target={}", triple(headers.target, headers.oldest_macos)));
    arguments.push(format!("-I{}", headers.include.display()));
    if let Some(compiler) = headers.compiler {
        arguments.extend(that_affect_declarations(&compiler.argv));
    }
    arguments.extend(that_affect_declarations(headers.host_flags));
    let sdk_flags = that_affect_declarations(&headers.flags.compile());
    arguments.extend(sdk_flags.iter().map(|flag| in_known_spelling(flag, headers.libclang)));
    arguments.extend(system_headers(headers));
    arguments
}

fn language(headers: &PublicHeaders<'_>) -> &'static str {
    if headers.flags.is_c() { "c" } else { "c++" }
}

fn triple(target: Target, oldest_macos: Option<&str>) -> String {
    let arch = match target.arch {
        Arch::Universal => Arch::Aarch64,
        arch => arch,
    };
    let system = match target.os {
        Os::Linux(Libc::Gnu) => "linux-gnu",
        Os::Linux(Libc::Musl) => "linux-musl",
        Os::Macos => &format!("apple-macos{}", oldest_macos.unwrap_or("11")),
        Os::Windows(WindowsAbi::Msvc) => "pc-windows-msvc",
        Os::Windows(WindowsAbi::Gnu) => "w64-windows-gnu",
    };
    format!("{}-{system}", arch.name())
}

/// The rest may be for the linker, or known only to GCC, or load a plugin into this process.
pub(super) fn that_affect_declarations(flags: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        let feature = flag.strip_prefix("-fno-").or_else(|| flag.strip_prefix("-f"));
        if WITH_VALUE.contains(&flag.as_str()) {
            let joint = if flag == "--sysroot" { "=" } else { "" };
            kept.extend(flags.next().map(|value| format!("{flag}{joint}{value}")));
        } else if flag == "-mllvm" {
            flags.next();
        } else if WITH_VALUE.iter().chain(PREFIXES).any(|prefix| flag.starts_with(prefix))
            || feature.is_some_and(|feature| FEATURES.contains(&feature))
        {
            kept.push(flag.clone());
        }
    }
    kept
}

/// An older libclang knows a new standard only by its draft name.
fn in_known_spelling(flag: &str, libclang: &Libclang) -> String {
    if !flag.starts_with("-std=") {
        return flag.to_owned();
    }
    let newest = if libclang.major_version() >= 17 { "++2c" } else { "++2b" };
    flag.replace("++23", "++2b").replace("++2c", newest).replace("++26", newest).replace("23", "2x")
}

impl PublicHeaders<'_> {
    /// The folders outside the SDK that are searched. `None` if libclang chooses them by itself.
    pub(crate) fn include_path(&self) -> Option<IncludePath> {
        let standard_library = self.flags.cflags.iter().filter(|flag| flag.starts_with("-stdlib="));
        let flags: Vec<String> = self.host_flags.iter().chain(standard_library).cloned().collect();
        IncludePath::of(self.compiler?, &flags, language(self))
    }
}

/// Where the C and C++ libraries' headers are.
fn system_headers(headers: &PublicHeaders<'_>) -> Vec<String> {
    let Some(include_path) = headers.include_path() else { return without_compiler(headers) };
    let mut arguments = vec!["-nostdinc".to_owned()];
    let mut search = |option: &str, folder: &Path| arguments.push(format!("{option}{}", folder.display()));
    for folder in &include_path.angled {
        match &headers.libclang.builtin_headers {
            // GCC's intrinsics are written in GCC's own builtins, so clang's take their place.
            Some(builtin) if is_compilers_own(folder) => {
                search("-isystem", builtin);
                // For the likes of omp.h. In C, clang's stdatomic.h would hand over to GCC's, which it cannot read.
                if !headers.flags.is_c() {
                    search("-idirafter", folder);
                }
            }
            Some(_) if folder.ends_with("include-fixed") => {}
            _ if folder.ends_with("Frameworks") => search("-iframework", folder),
            _ => search("-isystem", folder),
        }
    }
    arguments
}

/// libclang finds an installed cross toolchain by itself. Headers that include only the likes of `stdint.h` need none.
fn without_compiler(headers: &PublicHeaders<'_>) -> Vec<String> {
    let mut arguments = Vec::new();
    if let Some(resources) = headers.libclang.builtin_headers.as_deref().and_then(Path::parent) {
        arguments.push(format!("-resource-dir={}", resources.display()));
    }
    let has_sysroot = headers.host_flags.iter().any(|flag| flag.contains("sysroot"));
    if headers.target.os == Os::Macos && !cfg!(target_os = "macos") && !has_sysroot {
        // It would take this host's /usr/include for Apple's.
        arguments.push("-nostdlibinc".to_owned());
    }
    arguments
}

fn is_compilers_own(folder: &Path) -> bool {
    folder.join("stdarg.h").is_file() && folder.join("stdbool.h").is_file() && !folder.join("stdio.h").is_file()
}

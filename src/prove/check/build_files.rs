//! Builds a small consumer through the SDK's pkg-config and CMake files.

use std::fmt::Write;

use super::execute::PROGRAM;
use super::{Stop, Task, Unit};
use crate::base::finding::Code;
use crate::base::scratch;
use crate::tools::compiler::SEARCH_VARIABLES;
use crate::tools::process::{Process, shell_word, which};

const FIX: &str = "simplify the define or flag that it stumbles on, and please report this";

/// CMake's name for a build tool that is installed.
fn generator() -> Option<&'static str> {
    [("ninja", "Ninja"), ("make", "Unix Makefiles")]
        .into_iter()
        .find(|(tool, _)| which(tool).is_some())
        .map(|(_, name)| name)
}

/// The units whose tools are installed. The check does not need these tools.
pub(super) fn available() -> Vec<Unit<'static>> {
    let cmake = which("cmake").and(generator()).map(Unit::CMake);
    cmake.into_iter().chain(which("pkg-config").map(|_| Unit::PkgConfig)).collect()
}

impl Task<'_> {
    /// A program that fails unless the include dir and every define have arrived unchanged.
    /// It includes nothing of the SDK's, since that has been compiled once and may take minutes.
    fn write_consumer(&self) -> Result<String, Stop> {
        let metadata = self.check.metadata;
        let mut text = String::from(
            "#include <string.h>\n#define SDKPACK_QUOTE(...) #__VA_ARGS__\n#define SDKPACK_TEXT(...) SDKPACK_QUOTE(__VA_ARGS__)\n",
        );
        if let Some(header) = metadata.public_headers.first() {
            let _ = writeln!(text, "#if !__has_include(\"{header}\")\n#error the include dir did not arrive\n#endif");
        }
        let mut comparisons = String::new();
        for (index, define) in metadata.flags.defines.iter().enumerate() {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            let _ = writeln!(text, "#define SDKPACK_{index} {value} /**/");
            let _ = write!(comparisons, "strcmp(SDKPACK_TEXT({name}), SDKPACK_TEXT(SDKPACK_{index})) || ");
        }
        Ok(self.write_source(
            "consumer",
            &format!("{text}{}int main(void) {{ return {comparisons}0; }}\n", self.stand_ins()),
        )?)
    }

    fn run_consumer(&self, program: &str) -> Result<(), Stop> {
        self.must_pass(
            self.runnable(&self.folder.join(program))?,
            Code::RunFailed,
            "got other defines through the SDK's build files, or did not load",
            FIX,
        )
        .map(drop)
    }

    fn tool(&self, program: &str) -> Process {
        let process = Process::new([program]).in_folder(&self.folder).without_env(SEARCH_VARIABLES);
        process.env("TMPDIR", &self.folder).timeout(self.check.options.build_timeout())
    }

    pub(super) fn through_pkg_config(&mut self) -> Result<(), Stop> {
        let metadata = self.check.metadata;
        if let Some(missing) = metadata
            .system
            .pkg_config
            .iter()
            .find(|package| self.tool("pkg-config").args(["--exists", package]).output().is_none())
        {
            return Err(Stop::NotRun(
                format!("pkg-config does not find {missing} on this host"),
                Some("install it, or add its folder to PKG_CONFIG_PATH"),
            ));
        }
        let file = self.check.lib().join(format!("pkgconfig/{}.pc", metadata.package.name));
        let ask =
            self.tool("pkg-config").without_env(&["PKG_CONFIG_SYSROOT_DIR"]).args(["--cflags", "--libs"]).args([file]);
        let answer = self.must_pass(ask, Code::LinkFailed, "got no flags from pkg-config", FIX)?.stdout;
        // pkg-config puts a backslash before each byte of a letter such as é.
        let flags = shlex::bytes::split(&answer)
            .unwrap_or_default()
            .into_iter()
            .map(|flag| String::from_utf8_lossy(&flag).into_owned());
        let build =
            self.compiler().args([&self.write_consumer()?, "-o", PROGRAM]).args(flags).args(self.host_link_flags());
        self.must_pass(build, Code::LinkFailed, "did not build through pkg-config", FIX)?;
        self.run_consumer(PROGRAM)
    }

    pub(super) fn through_cmake(&mut self, generator: &str) -> Result<(), Stop> {
        let metadata = self.check.metadata;
        let (name, source) = (&metadata.package.name, self.write_consumer()?);
        let (language, variable) = if metadata.flags.is_c() { ("C", "CC") } else { ("CXX", "CXX") };
        let project = format!(
            "cmake_minimum_required(VERSION 3.13)\nproject(consumer {language})\n\
             find_package({name} REQUIRED CONFIG PATHS \"${{SDK}}\" NO_DEFAULT_PATH)\n\
             add_executable({PROGRAM} {source})\ntarget_link_libraries({PROGRAM} PRIVATE {name}::{name})\n"
        );
        scratch::write(&self.folder.join("CMakeLists.txt"), project)?;
        let words = |words: &[String]| words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ");
        let (compiler, own_flags) = self.toolchain.compiler.argv.split_at(1);
        let configure =
            self.tool("cmake").without_env(&[variable]).args(["-S", ".", "-B", "build", "-G", generator]).args([
                format!("-DSDK={}", self.check.unpacked.folder.display()),
                format!("-DCMAKE_{language}_COMPILER={}", compiler[0]),
                format!("-DCMAKE_{language}_COMPILER_ARG1={}", words(own_flags)),
                format!("-DCMAKE_{language}_FLAGS={}", words(&self.check.options.flags)),
                format!(
                    "-DCMAKE_{language}_STANDARD_LIBRARIES={}",
                    words(&[metadata.flags.cflags.clone(), self.host_link_flags()].concat())
                ),
            ]);
        match self.must_pass(configure, Code::LinkFailed, "was not configured by CMake", FIX) {
            Err(Stop::Failed(finding))
                if !metadata.system.cmake.is_empty()
                    && finding.notes.iter().any(|line| line.contains("find_dependency")) =>
            {
                return Err(Stop::NotRun(
                    "CMake does not find a package of `consumer.cmake` on this host".to_owned(),
                    Some("install it, or add its prefix to CMAKE_PREFIX_PATH"),
                ));
            }
            configured => configured?,
        };
        self.must_pass(
            self.tool("cmake").args(["--build", "build"]),
            Code::LinkFailed,
            "did not build through CMake",
            FIX,
        )?;
        self.run_consumer(&format!("build/{PROGRAM}"))
    }
}

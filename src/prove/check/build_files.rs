//! The steps `pkg-config` and `cmake`: builds a small consumer through the SDK's generated files.

use std::fmt::Write;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::jobs::Work;
use super::link::LinkerRun;
use super::link_cache::LinkCache;
use super::stand_ins;
use super::task::{Failure, Passed, StepResult, Stop, Task};
use crate::base::error::IoContext;
use crate::base::finding::{Code, Finding};
use crate::base::scratch::{self, Scratch};
use crate::format::{Flags, Target, standard_year};
use crate::tools::compiler::{build_tool, including};
use crate::tools::process::{Process, shell_words, which};

const FIX: &str = "simplify the define or flag that it stumbles on, and please report this";
const NO_FLAGS: Failure = Failure { code: Code::LinkFailed, problem: "got no flags from pkg-config", fix: FIX };
const PKG_CONFIG_BUILD: Failure = Failure { problem: "did not build through pkg-config", ..NO_FLAGS };
const CMAKE_CONFIGURE: Failure = Failure { problem: "was not configured by CMake", ..NO_FLAGS };
const CMAKE_BUILD: Failure = Failure { problem: "did not build through CMake", ..NO_FLAGS };
const DID_NOT_RUN: Failure = Failure {
    code: Code::RunFailed,
    problem: "got other defines through the SDK's build files, or did not load",
    fix: FIX,
};

/// The start of the consumer's source. `SDKPACK_TEXT` gives what a macro expands to, as a string.
const PRELUDE: &str = "#include <string.h>
#define SDKPACK_QUOTE(...) #__VA_ARGS__
#define SDKPACK_TEXT(...) SDKPACK_QUOTE(__VA_ARGS__)
";

/// The jobs whose tools are installed. The check does not need these tools.
pub(super) fn with_installed_tools() -> Vec<Work<'static>> {
    let mut work = Vec::new();
    let generators = [("ninja", "Ninja"), ("make", "Unix Makefiles")];
    if which("cmake").is_some()
        && let Some((_, generator)) = generators.into_iter().find(|(tool, _)| which(tool).is_some())
    {
        work.push(Work::CMake { generator });
    }
    if has_pkg_config() {
        work.push(Work::PkgConfig);
    }
    work
}

pub(super) fn has_pkg_config() -> bool {
    which("pkg-config").is_some()
}

/// If the libraries do not load, no program runs, and that is no fault of the program or of the build files.
pub(super) fn drop_echoes_of_failed_load(findings: &mut Vec<Finding>) {
    if findings.iter().any(|finding| finding.code == Code::LoadFailed.as_str()) {
        findings.retain(|finding| finding.code != Code::RunFailed.as_str());
    }
}

impl Task<'_> {
    /// A program that fails unless the include dir, the standard and every define have arrived. The SDK's headers have
    /// been compiled once, which may take minutes, so it includes them only to see whether an older standard will do.
    fn consumer_source(&self) -> String {
        let metadata = self.check.metadata;
        let mut text = PRELUDE.to_owned();
        if let Some(header) = metadata.public_headers.first() {
            let _ = writeln!(text, "#if !__has_include(\"{header}\")\n#error the include dir did not arrive\n#endif");
        }
        if let Some(condition) = is_older_standard(&metadata.flags) {
            let _ = writeln!(text, "#if {condition}\n{}#endif", including(&metadata.public_headers));
        }
        let mut differences = String::new();
        for (index, define) in metadata.flags.defines.iter().enumerate() {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            let _ = writeln!(text, "#define SDKPACK_{index} {value} /**/");
            let _ = write!(differences, "strcmp(SDKPACK_TEXT({name}), SDKPACK_TEXT(SDKPACK_{index})) || ");
        }
        format!("{text}{}int main(void) {{ return {differences}0; }}\n", stand_ins::source(self.check))
    }

    fn tool(&self, program: &str, folder: &Path) -> Process {
        build_tool(&[program.to_owned()], folder).timeout(self.check.options.build_timeout())
    }

    pub(super) fn through_pkg_config(&self) -> StepResult {
        for package in &self.check.metadata.system.pkg_config {
            if self.tool("pkg-config", &self.folder).args(["--exists", package]).output().is_none() {
                let reason = format!("pkg-config does not find {package} on this host");
                return Err(Stop::not_run(reason, "install it, or add its folder to PKG_CONFIG_PATH"));
            }
        }
        let metadata = self.check.metadata;
        let mut cflags = self.ask_pkg_config("--cflags")?;
        if metadata.flags.pkg_config_std(metadata.package.target.os).is_none() {
            // The file relies on today's default, and this compiler may be older.
            cflags.insert(0, format!("-std={}", metadata.flags.std));
        }
        let source = self.write_source("consumer", &self.consumer_source())?;
        let compile = self.compiler().args(&cflags).args(&self.check.options.flags).args(["-c", &source]);
        self.must_pass(compile, PKG_CONFIG_BUILD)?;

        let output = self.check.platform().program;
        let flags = [cflags, self.ask_pkg_config("--libs")?, self.host_link_flags()].concat();
        let linked =
            self.link(&LinkerRun { objects: vec!["consumer.o".to_owned()], flags, output, failure: PKG_CONFIG_BUILD })?;
        self.must_pass(self.runnable(&self.folder.join(output))?, DID_NOT_RUN)?;
        Ok(linked)
    }

    fn ask_pkg_config(&self, question: &str) -> StepResult<Vec<String>> {
        let name = &self.check.metadata.package.name;
        let file = format!("{}/lib/pkgconfig/{name}.pc", self.check.workspace.relative_sdk());
        let ask = self.tool("pkg-config", &self.folder).without_env(&["PKG_CONFIG_SYSROOT_DIR"]);
        let answer = self.must_pass(ask.args([question, &file]), NO_FLAGS)?.stdout;
        // Split as bytes, since pkg-config puts a backslash before each byte of a letter such as é.
        let flags = shlex::bytes::split(&answer).unwrap_or_default();
        Ok(flags.iter().map(|flag| String::from_utf8_lossy(flag).into_owned()).collect())
    }

    pub(super) fn through_cmake(&self, generator: &str) -> StepResult {
        if cmake_can_name(&self.folder) {
            return self.build_cmake_project(generator, &self.folder);
        }
        // CMake makes every path absolute. So the small project moves to a plain one.
        let Ok(plain) = Scratch::inside(Path::new("/tmp")) else {
            let reason = "CMake cannot work in the temporary folder, whose path holds a character such as a comma";
            return Err(Stop::not_run(reason, "set TMPDIR to another folder"));
        };
        self.build_cmake_project(generator, plain.path())
    }

    /// Configuring and compiling take moments, and are always done. Only the link can be reused.
    fn build_cmake_project(&self, generator: &str, project: &Path) -> StepResult {
        let name = &self.check.metadata.package.name;
        let source = self.source_name("consumer");
        let language = self.cmake_language();
        let lists = format!(
            r#"cmake_minimum_required(VERSION 3.13)
project(consumer {language})
if(APPLE AND NOT CMAKE_SHARED_LIBRARY_RUNTIME_C_FLAG)
  # CMake has asked this host for its macOS version, and takes one that has none to be older than run paths.
  set(CMAKE_SHARED_LIBRARY_RUNTIME_C_FLAG -Wl,-rpath,)
  set(CMAKE_EXECUTABLE_RUNTIME_{language}_FLAG -Wl,-rpath,)
endif()
find_package({name} REQUIRED CONFIG PATHS "${{CMAKE_SOURCE_DIR}}/sdk" NO_DEFAULT_PATH)
add_library(objects OBJECT {source})
target_link_libraries(objects PRIVATE {name}::{name})
file(GENERATE OUTPUT object-path CONTENT $<TARGET_OBJECTS:objects>)
add_executable(program $<TARGET_OBJECTS:objects>)
target_link_libraries(program PRIVATE {name}::{name})
target_link_options(program PRIVATE ${{MORE_FLAGS}})
"#
        );
        scratch::write(&project.join("CMakeLists.txt"), lists)?;
        scratch::write(&project.join(&source), self.consumer_source())?;
        symlink(self.check.workspace.sdk(), project.join("sdk")).context("write to", project)?;

        let cmake = || self.tool("cmake", project).without_env(&["CC", "CXX"]);
        let variables = self.cmake_variables();
        let configure = |more_flags: &[&str]| {
            let process = cmake().args(["-S", ".", "-B", "build", "-G", generator]).args(&variables);
            self.must_pass(process.arg(format!("-DMORE_FLAGS={}", more_flags.join(";"))), CMAKE_CONFIGURE)
        };
        if let Err(stop) = configure(&[]) {
            self.require_cmake_packages(generator, project, &variables)?;
            return Err(stop);
        }
        let build = |target| self.must_pass(cmake().args(["--build", "build", "--target", target]), CMAKE_BUILD);
        build("objects")?;

        let program = project.join("build").join(self.check.platform().program);
        let object = std::fs::read_to_string(project.join("build/object-path")).context("read", project)?.into();
        let cache = LinkCache::of(self, &[object], &link_rules(project), program.clone())?;
        if cache.restore()? {
            // It ran before it was kept, and cannot again: its run path leads into that run's folder.
            return self.runnable(&program).map(|_| Passed::reused(true));
        }
        let linked =
            self.with_quickest_linker(&cache, |more_flags| configure(more_flags).and_then(|_| build("program")))?;
        self.must_pass(self.runnable(&program)?, DID_NOT_RUN)?;
        cache.store(&linked)?;
        Ok(Passed::default())
    }

    fn cmake_language(&self) -> &'static str {
        if self.check.metadata.flags.is_c() { "C" } else { "CXX" }
    }

    fn cmake_variables(&self) -> Vec<String> {
        let metadata = self.check.metadata;
        let language = self.cmake_language();
        let (compiler, its_arguments) = self.job.toolchain.compiler.argv.split_at(1);
        let mut variables = vec![
            format!("-DCMAKE_{language}_COMPILER={}", compiler[0]),
            format!("-DCMAKE_{language}_COMPILER_ARG1={}", shell_words(its_arguments)),
            format!("-DCMAKE_{language}_FLAGS={}", shell_words(&self.check.options.flags)),
            format!("-DCMAKE_{language}_STANDARD_LIBRARIES={}", shell_words(&self.host_link_flags())),
        ];
        let target = metadata.package.target;
        if Target::host().is_none_or(|host| host.binary_format() != target.binary_format()) {
            variables.push(format!("-DCMAKE_SYSTEM_NAME={}", self.check.platform().cmake_name));
            variables.push(format!("-DCMAKE_SYSTEM_PROCESSOR={}", target.arch.name()));
        }
        variables
    }

    /// A package of `consumer.cmake` that this host lacks is no fault of the SDK's.
    fn require_cmake_packages(&self, generator: &str, project: &Path, variables: &[String]) -> StepResult<()> {
        let packages = &self.check.metadata.system.cmake;
        if packages.is_empty() {
            return Ok(());
        }
        let probe = project.join("probe");
        let mut lists = format!("cmake_minimum_required(VERSION 3.13)\nproject(probe {})\n", self.cmake_language());
        for package in packages.keys() {
            // The file is there for as long as the search goes on, and so it stays if that ends the run.
            let _ = writeln!(
                lists,
                "file(WRITE absent \"{package}\")\nfind_package({package} REQUIRED)\nfile(REMOVE absent)"
            );
        }
        scratch::write(&probe.join("CMakeLists.txt"), lists)?;
        let configure = self.tool("cmake", &probe).without_env(&["CC", "CXX"]);
        self.run_unless_cancelled(configure.args(["-S", ".", "-B", "build", "-G", generator]).args(variables))?;
        match std::fs::read_to_string(probe.join("absent")) {
            Ok(package) => Err(Stop::not_run(
                format!("CMake does not find {package} on this host"),
                "install it, or add its prefix to CMAKE_PREFIX_PATH",
            )),
            Err(_) => Ok(()),
        }
    }
}

/// The words of the files in which CMake has written how it links, without the project's path, which is new in each run.
fn link_rules(project: &Path) -> Vec<String> {
    let files = ["build/build.ninja", "build/CMakeFiles/rules.ninja", "build/CMakeFiles/program.dir/link.txt"];
    let text = files.map(|file| std::fs::read_to_string(project.join(file)).unwrap_or_default()).join("\n");
    text.replace(&*project.to_string_lossy(), ".").split_whitespace().map(str::to_owned).collect()
}

/// A comma splits the run path that CMake passes to the linker, a semicolon splits its lists, and a colon stops make.
fn cmake_can_name(folder: &Path) -> bool {
    folder.to_str().is_some_and(|path| path.chars().all(|c| c.is_alphanumeric() || " /._-+@".contains(c)))
}

/// A preprocessor condition that holds under a standard from before the SDK's. The first standards have none.
fn is_older_standard(flags: &Flags) -> Option<String> {
    let year = match standard_year(&flags.std)? {
        "90" | "98" => return None,
        "99" => "1999".to_owned(),
        year => format!("20{year}"),
    };
    let version_macro = if flags.is_c() { "__STDC_VERSION__" } else { "__cplusplus" };
    Some(format!("{version_macro} < {year}00L"))
}

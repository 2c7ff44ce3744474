//! Real DLLs that MSVC built, from wheels, and what else of Windows takes too long for every run.

#[path = "../it/windows/wine.rs"]
mod wine;

use crate::support::{Project, column};

const GCC: &str = "x86_64-w64-mingw32-gcc";

/// Unpacks a package's wheel for one platform into a folder of that platform's name.
fn unpack_wheel(project: &Project, package: &str, platform: &str) {
    project.ok(&format!(
        "pip download --quiet --no-deps --only-binary=:all: --platform {platform} --dest wheel {package}
        unzip -q wheel/*.whl -d {platform} && rm -r wheel"
    ));
}

const TVM_MANIFEST: &str = r#"package.name = "tvm_ffi"
package.version = "0.1.0"
headers.public = ["tvm/ffi/c_api.h"]
package.licenses = ["*.dist-info/licenses/*"]
headers.include-dirs = ["tvm_ffi/include"]
consumer.std = "c11"
check.programs = ["use.c"]
"#;

/// Calls a function that the library's static initialisers have registered.
const TVM_PROGRAM: &str = r#"#include <tvm/ffi/c_api.h>
int main(void) {
    TVMFFIByteArray name = {"ffi.Array", 9};
    TVMFFIObjectHandle function = 0;
    TVMFFIAny array = {0};
    if (TVMFFIFunctionGetGlobal(&name, &function) != 0 || !function) return 1;
    return TVMFFIFunctionCall(function, 0, 0, &array) != 0 || array.type_index != kTVMFFIArray;
}
"#;

#[test]
#[ignore = "downloads apache-tvm-ffi from PyPI; needs MinGW, Wine, CMake and make"]
fn tvm_ffi_is_released_for_three_platforms_and_used_from_cmake() {
    let project = wine::with_wine(Project::empty());
    project.write("sdkpack.toml", TVM_MANIFEST).write("use.c", TVM_PROGRAM);
    let under_wine =
        format!(r#"--set 'check.compilers=["{GCC}"]' --set 'check.runner=["wine"]' --set 'archive.formats=["zip"]'"#);
    wine::start();
    for (platform, library, flags) in [
        ("win_amd64", "tvm_ffi.dll", under_wine.as_str()),
        ("manylinux_2_28_x86_64", "libtvm_ffi.so", ""),
        ("macosx_12_0_arm64", "libtvm_ffi.dylib", "--no-check"),
    ] {
        unpack_wheel(&project, "apache-tvm-ffi", platform);
        let run =
            project.ok(&format!("sdkpack pack --root {platform} --set library.path=tvm_ffi/lib/{library} {flags}"));
        println!("{}", run.stderr);
        if flags != "--no-check" {
            run.says(&["passed   run use.c", "passed   load", "passed   cmake", "passed   pkg-config"]);
        }
    }
    project.ok("sdkpack release dist");
    let fetch = |target: &str| project.out(&format!("sdkpack fetch --index dist/index.json --target {target}"));
    project.ok(&format!("test -f {}/lib/libtvm_ffi.dylib", fetch("aarch64-apple-darwin")));

    let windows = fetch("x86_64-pc-windows-msvc");
    assert_eq!(project.out(&format!("ls {windows}/bin")), "tvm_ffi.dll");
    project.ok(&format!("cmp win_amd64/tvm_ffi/lib/tvm_ffi.lib {windows}/lib/tvm_ffi.lib"));
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(use C)\nfind_package(tvm_ffi REQUIRED)
        add_executable(use use.c)\ntarget_link_libraries(use tvm_ffi::tvm_ffi)",
    );
    let build = |folder: &str, flags: &str| project.ok(&format!("cmake -B {folder} {flags} && cmake --build {folder}"));
    build("windows", &format!("-DCMAKE_SYSTEM_NAME=Windows -DCMAKE_C_COMPILER={GCC} -DCMAKE_PREFIX_PATH={windows}"));
    project.ok(&format!("cp {windows}/bin/*.dll windows"));
    wine::run(&project, "windows/use.exe", "windows");
    build("linux", &format!("-DCMAKE_PREFIX_PATH={}", fetch("x86_64-unknown-linux-gnu")));
    project.ok("linux/use");
}

#[test]
#[ignore = "downloads pyarrow from PyPI; needs LLVM"]
fn pyarrows_dlls_pack_with_their_private_runtime() {
    let project = Project::empty();
    unpack_wheel(&project, "pyarrow", "win_amd64");
    let manifest = r#"package.name = "arrow"
        package.version = "1.0.0"
        input.root = "win_amd64"
        headers.public = ["arrow/api.h", "parquet/arrow/writer.h"]
        package.licenses = ["*.dist-info/licenses/*"]
        headers.include-dirs = ["pyarrow/include"]
        library.path = "pyarrow/arrow.dll"
        library.link-also = ["pyarrow/parquet.dll", "pyarrow/arrow_compute.dll"]
        consumer.std = "c++20""#;
    println!("{}", project.write("sdkpack.toml", manifest).pack("--no-check").stderr);
    project.ok("sdkpack verify --no-check ../dist/*.tar.gz");

    let metadata = project.json_file("../sdk/sdkpack.json");
    assert_eq!(metadata["target"], "x86_64-windows-msvc");
    assert!(column(&metadata["libraries"], "file").iter().any(|file| file.starts_with("msvcp140-")));
    assert_eq!(project.out("cd ../sdk/lib && ls *.lib"), "arrow.lib\narrow_compute.lib\nparquet.lib");
    project.ok("cmp win_amd64/pyarrow/parquet.lib ../sdk/lib/parquet.lib");

    // Without Microsoft's import libraries, ours define the same symbols.
    let symbols = "llvm-nm --defined-only --extern-only --format=just-symbols ../sdk/lib/arrow.lib | LC_ALL=C sort -u";
    project.ok(&format!("{symbols} > microsofts && rm win_amd64/pyarrow/*.lib"));
    project.pack("--no-check");
    project.ok(&format!("{symbols} | diff microsofts -"));
}

/// The least that Bazel needs to build for Windows with MinGW.
const MINGW_TOOLCHAIN: &str = r#"load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "artifact_name_pattern", "feature", "tool_path")

def _config(ctx):
    tools = ["ar", "cpp", "gcc", "gcov", "ld", "nm", "objdump", "strip"]
    features = ["targets_windows", "copy_dynamic_libraries_to_binary", "supports_interface_shared_libraries"]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx, toolchain_identifier = "mingw", target_system_name = "windows", target_cpu = "x64_windows",
        target_libc = "mingw", compiler = "mingw-gcc", cxx_builtin_include_directories = ["/usr"],
        tool_paths = [tool_path(name = name, path = "/usr/bin/x86_64-w64-mingw32-" + name) for name in tools],
        features = [feature(name = name, enabled = True) for name in features],
        artifact_name_patterns = [artifact_name_pattern(category_name = "executable", prefix = "", extension = ".exe")],
    )

config = rule(_config, provides = [CcToolchainConfigInfo])
"#;

const BAZEL_CONSUMER: &str = r#"load(":mingw.bzl", "config")
config(name = "config")
filegroup(name = "none")
cc_toolchain(
    name = "mingw", toolchain_config = ":config", all_files = ":none", compiler_files = ":none", dwp_files = ":none",
    linker_files = ":none", objcopy_files = ":none", strip_files = ":none",
)
toolchain(name = "toolchain", toolchain = ":mingw", toolchain_type = "@bazel_tools//tools/cpp:toolchain_type")
cc_binary(name = "use", srcs = ["smoke.c"], deps = ["@demo"])
"#;

#[test]
#[ignore = "needs BAZELS, MinGW and Wine"]
fn bazel_links_a_windows_sdk_and_puts_its_dlls_beside_the_program() {
    let project = wine::with_wine(Project::demo());
    let compiler = format!("{GCC} -shared");
    project.build(&compiler, "dep.dll", "int dep(void) { return 42; }", "");
    project.build(&compiler, "demo.dll", "int dep(void); int demo(void) { return dep(); }", "dep.dll");
    project.configure("library.path = \"demo.dll\"").pack("--no-check");
    project.write("use/WORKSPACE", "local_repository(name = 'demo', path = '../../sdk')\n");
    project.write("use/mingw.bzl", MINGW_TOOLCHAIN).write("use/BUILD", BAZEL_CONSUMER);
    project.ok(r#"cp smoke.c use && cd use && bazel="$BAZELS/bin/bazel-7ws" && trap '"$bazel" clean --expunge' EXIT
        "$bazel" build --extra_toolchains=//:toolchain //:use
        mkdir ../../built && cp bazel-bin/use.exe bazel-bin/*.dll ../../built"#);
    wine::run(&project, "../built/use.exe", "../built");
}

#[test]
#[ignore = "compresses 4 GiB; needs unzip"]
fn a_zip_holds_a_file_of_more_than_4_gib() {
    let project = Project::demo();
    project.ok("truncate -s 4100M large.bin");
    project.configure("archive.formats = [\"zip\"]\ndata.share = [\"large.bin\"]");
    project.ok("sdkpack pack --no-check --out ../dist && unzip -tq ../dist/*.zip");
    project.ok("unzip -l ../dist/*.zip").says(&["4299161600"]);
}

//! What a build script tells cargo, held against real linkers.
//!
//! To spare a second build of sdkpack, each test runs itself again as the build script, and links as cargo would.

use crate::support::Project;

const CALL: &str = "BUILD_SCRIPT_CALL";

/// In the second run, makes the call and says so.
fn acts_as_build_script() -> bool {
    let Ok(call) = std::env::var(CALL) else { return false };
    let fetch = sdkpack::Fetch::from_index("dist/index.json");
    // The test harness has begun a line.
    println!();
    match call.as_str() {
        "for_cargo" => drop(fetch.for_cargo().unwrap()),
        "for_windows" => drop(fetch.target("x86_64-pc-windows-gnu").for_cargo().unwrap()),
        "link_lines" => fetch.run(&()).unwrap().print_cargo_link_lines(),
        _ => panic!("{call} is no call"),
    }
    true
}

/// The lines that a build script printed, without `cargo:`.
pub struct Printed(Vec<String>);

impl Printed {
    pub fn of(output: &str) -> Self {
        Self(output.lines().filter_map(|line| line.strip_prefix("cargo:")).map(str::to_owned).collect())
    }

    pub fn values(&self, key: &str) -> Vec<&str> {
        self.0.iter().filter_map(|line| line.strip_prefix(key)?.strip_prefix('=')).collect()
    }

    /// What reaches the linker of a crate that depends on this one.
    pub fn link_flags(&self) -> String {
        let folders = self.values("rustc-link-search=native").into_iter().map(|folder| format!("-L'{folder}'"));
        let names = self.values("rustc-link-lib=dylib").into_iter().map(|name| format!("-l{name}"));
        let files = self.values("rustc-link-lib=dylib:+verbatim").into_iter().map(|file| format!("-l:{file}"));
        folders.chain(names).chain(files).collect::<Vec<_>>().join(" ")
    }
}

fn build_script(project: &Project, call: &str, variables: &str) -> Printed {
    let program = std::env::current_exe().unwrap();
    let test = std::thread::current().name().unwrap().to_owned();
    let run = project.ok(&format!(
        "{CALL}={call} OUT_DIR=$PWD/out CARGO_PKG_NAME=demo-sys {variables} '{}' --exact {test} --include-ignored --nocapture",
        program.display()
    ));
    Printed::of(&run.stdout)
}

/// Two libraries with every kind of symbol that a stub could get wrong, and a program that checks each.
fn demanding_sdk() -> Project {
    let project = Project::demo();
    project.library("libbase.so.2", "int base(void) { return 2; }", "-Wl,-soname,libbase.so.2");
    project.write("versions", "V1 { global: *; }; V2 { global: demo; } V1;");
    let library = r#"
        #include <math.h>
        int base(void), from_host(void);
        int old_demo(void) { return 1; }
        int new_demo(void) { return 40 + base(); }
        __asm__(".symver old_demo, demo@V1\n.symver new_demo, demo@@V2");
        _Alignas(256) int table[100] = { [99] = 7 };
        extern int same_table[100] __attribute__((weak, alias("table")));
        const char text[] = "read-only";
        _Thread_local int per_thread = 5;
        int sum(void) { return table[0] + per_thread + from_host(); }
        double wave(double x) { return sin(x); }
        static int chosen(void) { return 9; }
        static void *choose(void) { return chosen; }
        int dispatched(void) __attribute__((ifunc("choose")));"#;
    project.library("libdemo.so.1", library, "-Wl,-soname,libdemo.so.1,--version-script=versions libbase.so.2 -lm");
    project.write(
        "use.c",
        r#"#include <assert.h>
        #include <string.h>
        int demo(void), base(void), sum(void), dispatched(void);
        extern int table[100], same_table[100];
        extern const char text[];
        extern _Thread_local int per_thread;
        int from_host(void) { return 100; }
        int main(void) {
            assert(demo() == 42 && base() == 2 && dispatched() == 9 && !strcmp(text, "read-only"));
            assert(table[99] == 7 && per_thread == 5 && (unsigned long)table % 256 == 0);
            same_table[0] = 10;
            per_thread = 20;
            assert(sum() == 130);
        }"#,
    );
    project.configure("library.path = \"libdemo.so.1\"\nlibrary.host-symbols = [\"from_host\"]");
    project.ok("sdkpack pack --no-check && sdkpack release dist");
    project
}

fn links_and_runs(project: &Project, linkers: &[&str]) {
    let flags = build_script(project, "for_cargo", "").link_flags();
    for linker in linkers {
        for position in ["-fPIE -pie", "-fno-pic -no-pie"] {
            project.ok(&format!("cc use.c {position} -fuse-ld={linker} -Wl,--as-needed,--fatal-warnings {flags}"));
            // Cargo runs programs with the build script's folders on the loader's path.
            project.ok("./a.out && LD_LIBRARY_PATH=out/sdkpack ./a.out");
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a linker for ELF")]
fn a_program_needs_no_run_path_and_every_kind_of_symbol_works() {
    if acts_as_build_script() {
        return;
    }
    let project = demanding_sdk();
    links_and_runs(&project, &["bfd"]);

    let printed = build_script(&project, "for_cargo", "SDKPACK_DEMO_TOKEN=dummy");
    let sdk = project.out("sdkpack fetch --index dist/index.json");
    assert_eq!(printed.values("root"), [&sdk]);
    assert_eq!(printed.values("include"), [format!("{sdk}/include")]);
    assert_eq!(printed.values("lib"), [format!("{sdk}/lib")]);
    let watched = printed.values("rerun-if-env-changed");
    assert!(watched.contains(&"SDKPACK_DEMO_SDK_DIR") && !watched.iter().any(|name| name.contains("TOKEN")));

    // Here the link name is a linker script.
    let flags = build_script(&project, "link_lines", "").link_flags();
    project.ok(&format!("cc use.c {flags} -Wl,-rpath,{sdk}/lib && ./a.out"));
}

#[test]
#[ignore = "needs gold and lld"]
fn other_linkers_take_the_stubs() {
    if !acts_as_build_script() {
        links_and_runs(&demanding_sdk(), &["gold", "lld"]);
    }
}

/// Two libraries that only register themselves, of which one exports nothing, and the crates of `registering`.
fn registering_sdk(compiler: &str, flags: &str) -> Project {
    let project = Project::demo();
    let registry = "static int sum; void enrol(int n) { sum += n; } int demo(void) { return sum; }";
    project.build(compiler, "libdemo.so", registry, flags);
    for (name, number, exports) in [("silent", 40, ""), ("spoken", 2, "int unused;")] {
        let source = format!(
            "void enrol(int); {exports} __attribute__((constructor)) static void start(void) {{ enrol({number}); }}"
        );
        project.build(compiler, &format!("lib{name}.so"), &source, &format!("{flags} libdemo.so"));
    }
    project.configure("library.link-also = ['libsilent.so', 'libspoken.so']");
    project.ok(r#"sdkpack pack --no-check && sdkpack release dist && rm *.so
        cp -R "$REPO"/tests/it/cargo/registering ../app"#);
    project
}

/// Builds `../app` with real Cargo, whose `-sys` crate says what `printed` has.
fn cargo_builds(project: &Project, printed: &Printed, cargo: &str) {
    let lines = printed.0.iter().filter(|line| line.starts_with("rustc-link")).map(|line| format!("cargo:{line}\n"));
    project.write("../app/demo-sys/printed", lines.collect::<String>());
    project.ok(&format!("cd ../app && unset CARGO_TARGET_DIR && {cargo}"));
}

fn every_library_registers_itself(linkers: &[&str]) {
    let project = registering_sdk("cc -shared", "");
    let by_path = build_script(&project, "for_cargo", "");
    for linker in linkers {
        let cargo = format!("RUSTFLAGS='{linker}' cargo");
        cargo_builds(&project, &by_path, &format!("{cargo} build"));
        project.ok("../app/target/debug/registering");
        project.ok("readelf -W --dyn-syms -l ../app/target/debug/registering").never_says(&["UND __start", "RWE"]);
        // A C program's linker insists on all that a Rust library imports.
        project.write("host.c", "int answer(void); int main(void) { return answer() != 42; }");
        project.ok("cc host.c $PWD/../app/target/debug/libregistering.so && ./a.out");
    }
    for (call, variables) in [("for_cargo", "SDKPACK_BUNDLE=$PWD/bundle"), ("link_lines", "")] {
        let by_name = build_script(&project, call, variables);
        for linker in linkers {
            cargo_builds(&project, &by_name, &format!("RUSTFLAGS='{linker}' cargo build --bins"));
            project.ok("LD_LIBRARY_PATH=bundle/lib ../app/target/debug/registering");
            project.ok("readelf -d ../app/target/debug/registering").never_says(&["/cache/", "sdkpack_stub"]);
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a linker for ELF")]
fn a_rust_program_keeps_the_libraries_that_only_register_themselves() {
    if !acts_as_build_script() {
        every_library_registers_itself(&["", "-Clink-arg=-fuse-ld=bfd -Clink-arg=-Wl,--fatal-warnings"]);
    }
}

#[test]
#[ignore = "needs gold, lld and mold"]
fn other_linkers_keep_the_libraries_that_only_register_themselves() {
    if !acts_as_build_script() {
        every_library_registers_itself(&[
            "-Clink-arg=-fuse-ld=gold",
            "-Clinker=clang -Clink-arg=--ld-path=ld.lld -Cstrip=symbols",
            "-Clink-arg=-fuse-ld=mold",
            "-Clink-arg=-fuse-ld=bfd -Clink-dead-code -Crelocation-model=static",
        ]);
    }
}

#[test]
#[ignore = "needs Rust for macOS, LLVM's tools and what scripts/get-apple makes"]
fn a_rust_program_for_a_mac_keeps_the_libraries_that_only_register_themselves() {
    if acts_as_build_script() {
        return;
    }
    let cc = r#""$APPLE_TOOLS"/bin/cc -target arm64-apple-macos11"#;
    let project = registering_sdk(&format!("{cc} -dynamiclib"), "-Wl,-headerpad_max_install_names");
    let link = "-C linker=$APPLE_TOOLS/bin/cc -C link-arg=-Wl,-undefined,dynamic_lookup";
    for call in ["for_cargo", "link_lines"] {
        let printed = build_script(&project, call, "TARGET=aarch64-apple-darwin");
        cargo_builds(&project, &printed, &format!("cargo-for-macos rustc --bin registering -- {link}"));
        let needs = project.ok("llvm-objdump --macho --dylibs-used ../app/target/*/debug/registering");
        needs.says(&["/libdemo.so", "/libsilent.so", "/libspoken.so"]);
    }
}

#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "the archive is for x86_64-linux-gnu")]
fn an_archive_of_the_first_release_is_linked() {
    if acts_as_build_script() {
        return;
    }
    let project = Project::empty();
    project.ok(r#"cp -R "$REPO"/fixtures/formats/1 dist"#);
    let printed = build_script(&project, "for_cargo", "SDKPACK_MIRROR=dist");
    let sdk = printed.values("root")[0];
    let flags = printed.link_flags();
    project.ok(&format!("c++ -std=c++17 -DNDEBUG {sdk}/share/check/smoke.cc -I{sdk}/include {flags} && ./a.out"));
}

#[test]
fn a_linked_sdk_serves_with_or_without_its_list_of_libraries() {
    if acts_as_build_script() {
        return;
    }
    let project = Project::demo();
    project.library("build/libbase.so", "int base(void) { return 42; }", "");
    let source = "int base(void); int demo(void) { return base(); }";
    project.library("build/libdemo.so.1.0", source, "-Wl,-soname,libdemo.so.1,-rpath,'$ORIGIN' -Lbuild -lbase");
    project.configure("library.path = \"build/libdemo.so.1.0\"");
    project.ok("sdkpack pack --no-check && sdkpack release dist && sdkpack link --out ../linked");

    let mut of_first_release = project.json_file("../linked/demo/sdkpack.json");
    of_first_release["libraries"] = serde_json::json!([]);
    for metadata in [project.read("../linked/demo/sdkpack.json"), of_first_release.to_string()] {
        project.write("../linked/demo/sdkpack.json", metadata);
        let flags = build_script(&project, "for_cargo", "SDKPACK_SDK_DIR=../linked/demo").link_flags();
        project.ok(&format!("cc smoke.c -I. {flags} && ./a.out"));

        let sdk = sdkpack::Sdk::open(project.path("../linked/demo")).unwrap();
        sdk.copy_libraries_to(project.path("copies")).unwrap();
        project.ok("cc smoke.c -I. build/libdemo.so.1.0 -Wl,-rpath,'$ORIGIN' -o copies/smoke
            mv build away && copies/smoke && mv away build && rm -r copies");

        // A copy into the build tree must not cost it its libraries.
        sdk.copy_libraries_to(project.path("build")).unwrap();
        project.ok("./a.out && test ! -L build/libdemo.so.1.0 && rm -f build/libdemo.so{,.1}");
    }
}

#[test]
fn a_bundle_holds_the_data_where_the_library_looks() {
    if acts_as_build_script() {
        return;
    }
    let project = Project::demo();
    let source = r#"#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        int demo(void) {
            Dl_info self;
            char path[4096];
            dladdr(demo, &self);
            snprintf(path, sizeof path, "%s", self.dli_fname);
            sprintf(__builtin_strrchr(path, '/'), "/../share/demo/answer.txt");
            FILE *file = fopen(path, "r");
            return file ? fgetc(file) : 0;
        }"#;
    project.library("libdemo.so", source, "-ldl").write("answer.txt", [42]);
    project.configure("data.\"share/demo\" = [\"answer.txt\"]");
    project.ok("sdkpack pack --no-check && sdkpack release dist");
    let flags = build_script(&project, "for_cargo", "").link_flags();
    project.ok(&format!("cc smoke.c -I. {flags} && ./a.out"));

    let flags = build_script(&project, "for_cargo", "SDKPACK_BUNDLE=$PWD/bundle").link_flags();
    assert_eq!(
        project.listing("bundle"),
        ".sdkpack-copies.json lib/libdemo.so share/demo/answer.txt share/licenses/demo/LICENSE"
    );
    project.ok(&format!("mkdir bundle/bin && cc smoke.c -I. {flags} -Wl,-rpath,'$ORIGIN/../lib' -o bundle/bin/smoke"));
    project.ok("rm -r ../cache && mv bundle moved && moved/bin/smoke");
}

#[test]
fn an_sdk_replaces_its_own_library_in_a_bundle_but_not_anothers() {
    let project = Project::demo();
    let copy_of = |name: &str, answer: u32| {
        project.library("libdemo.so", &format!("int demo(void) {{ return {answer}; }}"), "");
        project.configure(&format!("package.name = '{name}'")).pack("--no-check");
        sdkpack::Sdk::open(project.path("../sdk")).unwrap().copy_runtime_to(project.path("../bundle"))
    };
    copy_of("first", 1).unwrap();
    copy_of("first", 42).unwrap();
    let refusal = copy_of("second", 2).unwrap_err().to_string();
    assert!(refusal.contains("libdemo.so is first's"), "{refusal}");
    project.ok("cc smoke.c -I. -L../bundle/lib -ldemo && LD_LIBRARY_PATH=../bundle/lib ./a.out");
    copy_of("second", 42).unwrap();
}

/// Real Cargo runs the script, and builds for the host in place of Windows.
#[test]
fn dlls_and_their_data_land_beside_the_programs_in_any_layout_of_cargo() {
    if acts_as_build_script() {
        return;
    }
    let project = Project::empty().env(CALL, "for_windows").env("RUSTC_BOOTSTRAP", "1");
    project.ok(r#"cp -R "$REPO"/tests/it/cargo/relay/. . && cp -R "$REPO"/fixtures/formats/0.2/windows dist"#);
    let script = std::env::current_exe().unwrap();
    let cargo = format!(
        "unset CARGO_TARGET_DIR; export SCRIPT='{}' TEST={} SDKPACK_MIRROR=dist; cargo",
        script.display(),
        std::thread::current().name().unwrap()
    );
    let host = project.out("rustc --print host-tuple");
    let elsewhere = "--config build.build-dir=\\'../build\\'";
    for (arguments, above, profile) in [
        ("build".to_owned(), "target".to_owned(), "debug"),
        (format!("check {elsewhere}; cargo build {elsewhere}"), "target".to_owned(), "debug"),
        (format!("build --release {elsewhere} -Zbuild-dir-new-layout --target-dir out"), "out".to_owned(), "release"),
        (format!("build {elsewhere} --target {host}"), format!("target/{host}"), "debug"),
    ] {
        project.ok(&format!("rm -rf target out ../build; {cargo} {arguments}"));
        project.ok(&format!("cd {above}/{profile} && ls relay demo.dll base.dll ../share/demo/answer.txt"));
    }
    let without_cargo = build_script(&project, "for_windows", "SDKPACK_MIRROR=dist");
    assert!(without_cargo.values("warning")[0].contains("the DLLs are only in"));
}

#[test]
#[ignore = "needs clang, lld, LLVM's tools and what scripts/get-apple makes"]
fn a_mac_program_names_its_libraries_by_their_paths() {
    if acts_as_build_script() {
        return;
    }
    let project = Project::demo();
    let clang =
        |arch: &str| format!("clang -target {arch}-apple-macos11 -fuse-ld=lld -nostdlib -Wl,-U,dyld_stub_binder");
    for arch in ["arm64", "x86_64"] {
        let dylib = format!("{} -dynamiclib -Wl,-headerpad_max_install_names,-U,__tlv_bootstrap", clang(arch));
        let base = format!("{arch}/libbase.so.2");
        project.build(&dylib, &base, "int base(void) { return 2; }", "-install_name @rpath/libbase.so.2");
        let source = "int base(void); int demo(void) { return base(); } int count; _Thread_local int per_thread;
            __attribute__((weak)) int soft(void) { return 1; }";
        let flags = format!("{base} -install_name @rpath/libdemo.so -compatibility_version 3.1 -current_version 3.2.1");
        project.build(&dylib, &format!("{arch}/libdemo.so"), source, &flags);
    }
    project.ok("for name in libbase.so.2 libdemo.so; do llvm-lipo -create {arm64,x86_64}/$name -output $name; done
        rm -r arm64 x86_64 && sdkpack pack --no-check && sdkpack release dist");
    project.write(
        "use.c",
        "int demo(void), base(void), soft(void); extern int count; extern _Thread_local int per_thread;
        int main(void) { return demo() + base() + soft() + count + per_thread; }",
    );
    let needs = |arch: &str, printed: &Printed| {
        let link = |compiler: &str| {
            project
                .ok(&format!("{compiler} use.c {} && llvm-objdump --macho --dylibs-used a.out", printed.link_flags()))
        };
        let by_lld = link(&clang(arch));
        let by_apple = link(&format!(r#""$APPLE_TOOLS"/bin/cc -target {arch}-apple-macos11"#));
        assert!(by_lld.stdout.lines().all(|line| by_apple.stdout.contains(line)), "{by_lld}\n{by_apple}");
        by_apple
    };

    let through_stubs = build_script(&project, "for_cargo", "TARGET=aarch64-apple-darwin");
    let lib = through_stubs.values("lib")[0];
    let main = format!("{lib}/libdemo.so (compatibility version 3.1.0, current version 3.2.1)");
    for arch in ["arm64", "x86_64"] {
        needs(arch, &through_stubs).says(&[&main, &format!("{lib}/libbase.so.2")]);
    }
    let by_name = build_script(&project, "link_lines", "TARGET=aarch64-apple-darwin");
    needs("arm64", &by_name).says(&["@rpath/libdemo.so", "@rpath/libbase.so.2"]);
}

#[test]
fn a_static_sdk_leaves_nothing_of_the_cache_in_a_program() {
    if acts_as_build_script() {
        return;
    }
    let project = crate::static_library::built().env("CARGO_TARGET_DIR", "target");
    project.ok(r#"sdkpack pack --no-check && sdkpack release dist && cp -R "$REPO"/tests/it/static_library/rust ."#);
    let printed = build_script(&project, "for_cargo", "");
    project.write("rust/sys/printed", String::from_iter(printed.0.iter().map(|line| format!("cargo:{line}\n"))));
    // The release profile has link-time optimisation.
    project.ok("cd rust && cargo build --offline && cargo build --offline --release && rm -r \"$SDKPACK_CACHE_DIR\"");
    project.write("host.c", "int plugin_faults(void);\nint main(void) { return plugin_faults(); }\n");
    for profile in ["debug", "release"] {
        let [program, plugin] = ["program", "libplugin.so"].map(|file| format!("rust/target/{profile}/{file}"));
        project.ok(&format!("{program} && cc host.c {plugin} && ./a.out"));
        project.fails(&format!("grep -F \"$SDKPACK_CACHE_DIR\" {program} {plugin}"), 1);
    }
}

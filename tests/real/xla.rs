//! XLA from `scripts/get-xla`, in `$XLA_DIR`.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::server::Server;
use crate::support::{Project, column};

const XLA: &str = r#""$REPO"/manifests/xla.toml --root "$XLA_DIR""#;
const UNPACK_WITH_ERLANG: &str =
    r#"erl -noshell -eval 'ok = erl_tar:extract(hd(filelib:wildcard("../dist/*-cpu.tar.gz")), [compressed]), halt().'"#;

/// The tests share a cache, so that the check compiles once.
fn project() -> Project {
    Project::empty().env("SDKPACK_CACHE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/xla-cache"))
}

#[test]
#[ignore = "needs XLA, Clang, libclang and Erlang"]
fn packs_small_and_passes_the_check() {
    let project = project();
    println!("{}", project.pack(XLA).says(&["passed   run xla-smoke.cc", "passed   load the public headers"]).stderr);
    assert!(project.files("../sdk/include").len() <= 1250);
    let metadata = project.json_file("../sdk/sdkpack.json");
    assert_eq!(
        (&metadata["floors"]["glibc"]["version"], &metadata["abi"]["string_abi"]),
        (&json!("2.27"), &json!("cxx11"))
    );
    project.ok("readelf -d ../sdk/lib/*.so.2").says(&["[$ORIGIN]"]).never_says(&["_solib"]);
    project.ok(&format!("{UNPACK_WITH_ERLANG} && diff -r ../sdk xla_extension"));

    let repacked = project.json(&format!("sdkpack pack {XLA} --set package.version=0.10.1"));
    for step in repacked["steps"].as_array().unwrap() {
        let is_reusable = ["compile", "link", "api", "pkg-config", "cmake"].contains(&step["step"].as_str().unwrap());
        assert_eq!(step["reused"], is_reusable, "{step}");
    }

    // In the input tree, each compiler must read just the contents that it reads in the SDK.
    let public = metadata["public_headers"].as_array().unwrap();
    project.write("all.cc", public.iter().map(|name| format!("#include {name}\n")).collect::<String>());
    let dirs = column(&project.json(&format!("sdkpack plan {XLA}"))["remaps"], "from");
    let in_tree: String = dirs.iter().map(|dir| format!(" -I\"$XLA_DIR\"/{dir}")).collect();
    for compiler in ["g++", "clang++", "g++ -march=skylake-avx512", "clang++ -march=skylake-avx512"] {
        let read = |includes: &str| -> BTreeSet<String> {
            let listed =
                format!("{compiler} -std=c++17 -DNDEBUG -w -M {includes} all.cc | grep -o '/[^ ]*' | grep -v ^/usr/");
            project
                .out(&format!("{listed} | (xargs grep -L 'Written by sdkpack' || true) | xargs md5sum | cut -c-32"))
                .lines()
                .map(str::to_owned)
                .collect()
        };
        let from_tree = read(&in_tree);
        assert!(from_tree.len() > 1000 && from_tree == read("-I\"$PWD\"/../sdk/include"), "{compiler}");
    }
}

#[test]
#[ignore = "needs XLA, libclang and GNU time"]
fn passes_in_each_symbols_mode_and_packs_in_little_memory() {
    let project = project();
    for mode in ["keep", "strip", "split"] {
        let flags = format!("{XLA} --set library.symbols={mode}");
        assert!(crate::measured(&project, &format!("sdkpack pack {flags} --no-check --no-cache --jobs 2")) <= 128);
        crate::measured(&project, &format!("sdkpack pack {flags} --out {mode}"));
        assert_eq!(
            project.json(&format!("sdkpack inspect {mode}/*-cpu.tar.gz"))["libraries"][0]["symbol_table"],
            mode == "keep"
        );
        project.ok(&format!("grep '\"check\": \"passed\"' {mode}/*.report.json"));
    }
    crate::measured(&project, "sdkpack diff --check keep/*.gz strip/*.gz");
    project.ok(r#"tar cf framework.tar -C "$XLA_DIR" tensorflow/libtensorflow_framework.so.2"#);
    let diff = project.fails("sdkpack diff --check keep/*.gz framework.tar", 1);
    println!("{}", diff.stdout);
    assert!(diff.says(&["Exports removed (", " in xla"]).stdout.lines().count() < 100);
}

#[test]
#[ignore = "needs XLA, Elixir, make and GNU time"]
fn runs_a_computation_in_a_nif() {
    let project = project();
    project.pack(&format!("{XLA} --set library.symbols=strip --no-check"));
    project.write(
        "nif.cc",
        r#"#include <erl_nif.h>
        #define main compute
        #include "xla-smoke.cc"
        static ERL_NIF_TERM Run(ErlNifEnv* env, int, const ERL_NIF_TERM[]) { return enif_make_atom(env, compute() ? "wrong" : "right"); }
        static ErlNifFunc functions[] = {{"run", 0, Run, ERL_NIF_DIRTY_JOB_CPU_BOUND}};
        ERL_NIF_INIT(Elixir.Xla, functions, nullptr, nullptr, nullptr, nullptr)"#,
    );
    project.ok(r#"sdkpack release ../dist && cp -R "$REPO"/elixir . && cd elixir && mix compile"#);
    let server = Server::files(project.path("../dist"));
    let elixir = format!("env SDKPACK_MIRROR={} elixir -pa elixir/_build/dev/lib/sdkpack/ebin", server.url);
    let fetch = r#"Sdkpack.fetch!("../dist/index.json", cache_dir: "cache")"#;
    assert!(crate::measured(&project, &format!(r#"{elixir} -e 'Sdkpack.install!({fetch}, "priv")'"#)) <= 256);

    let recipe = "$(CXX) -shared -w $(SDK_CFLAGS) -I$(REPO)/manifests nif.cc $(SDK_LDFLAGS) -o $@";
    project.write("Makefile", format!("priv/nif.so:\n\t{recipe}\n"));
    project.ok(&format!(
        r#"{elixir} -e '{{_, 0}} = System.cmd("make", [], env: Sdkpack.make_env({fetch}))'; rm -r cache"#
    ));
    project.write("run.exs", "defmodule Xla do\n@on_load :load\ndef load, do: :erlang.load_nif(~c\"priv/nif\", 0)\ndef run, do: :erlang.nif_error(:none)\nend\nIO.puts(Xla.run())");
    assert_eq!(project.out("elixir run.exs"), "right");
}

#[test]
#[ignore = "needs XLA, libLLVM 16 and GNU time"]
fn runs_beside_another_llvm_once_it_is_fitted_in_place() {
    let project = project();
    let flags = format!("{XLA} --no-check --set library.symbols=strip --set library.exports=headers");
    assert!(crate::measured(&project, &format!("sdkpack pack {flags} --no-cache --jobs 2 --out dist")) <= 288);
    project.ok("mkdir ../sdk && tar xf dist/*.tar.gz -C ../sdk --strip-components=1");
    let libraries = project.json_file("../sdk/sdkpack.json")["libraries"].clone();
    let exports: u64 = libraries.as_array().unwrap().iter().map(|library| library["exports"].as_u64().unwrap()).sum();
    println!("{exports} exports");
    assert!(exports <= 135_000);
    project.ok(r#"c++ -w "$REPO"/manifests/xla-smoke.cc $(pkg-config --cflags --libs ../sdk/lib/pkgconfig/*.pc)
        ./a.out
        LD_PRELOAD=$(llvm-config-16 --libdir)/libLLVM-16.so ./a.out"#);
}

//! manifests/elixir-nx-xla.toml, unchanged, on a small workspace of XLA's shape.

use serde_json::json;

use super::Workspace;
use crate::support::{REPO, column};

const BUILD: &str = r#"
[config_setting(name = name, define_values = {"gpu": name}) for name in ["cuda", "rocm"]]
genrule(name = "libtpu_so", srcs = ["tpu.bin"], outs = ["libtpu.so"], cmd = "cp $< $@")
cc_library(
    name = "impl",
    srcs = ["impl.cc"] + select({":cuda": ["libcudadriver.so.1"], ":rocm": ["libamdhip64.so.6"], "//conditions:default": []}),
    local_defines = select({":cuda": ["GPU"], ":rocm": ["GPU"], "//conditions:default": []}),
    deps = ["//:headers", "@local_config_cuda//:headers"],
    alwayslink = True,
)
cc_binary(name = "libxla_extension.so", deps = [":impl"], linkshared = True)
"#;
const SOURCE: &str = r#"extern "C" int launch();
namespace xla { struct ShapeUtil { static int Rank(); }; }
int xla::ShapeUtil::Rank() {
#ifdef GPU
  return launch();
#endif
  return 1;
}"#;

#[test]
#[ignore = "needs Bazel"]
fn every_variant_packs() {
    let workspace = Workspace::empty("7ws");
    let manifest: toml::Table =
        std::fs::read_to_string(format!("{REPO}/manifests/elixir-nx-xla.toml")).unwrap().parse().unwrap();
    let public = manifest["headers"]["public"].as_array().unwrap();
    for name in public {
        workspace.write(
            name.as_str().unwrap(),
            "#if GOOGLE_CUDA\n#include \"third_party/gpus/cuda.h\"\n#include \"cuda/config.h\"\n#endif\n",
        );
    }
    let toolkit = "cc_library(name = \"headers\", hdrs = [\"cuda/config.h\"], visibility = [\"//visibility:public\"])";
    workspace
        .write("../toolkit/cuda/config.h", "")
        .write("../toolkit/BUILD", toolkit)
        .write("../toolkit/WORKSPACE", "");
    workspace
        .write("WORKSPACE", "local_repository(name = 'local_config_cuda', path = '../toolkit')")
        .write("LICENSE", "");
    workspace.write("BUILD", "cc_library(name = 'headers', hdrs = glob(['*/**/*.h'], exclude = ['bazel-*/**']), visibility = ['//visibility:public'])");
    workspace.write(".bazelrc", "build:cuda --define=gpu=cuda\nbuild:rocm --define=gpu=rocm\n");
    workspace.write("xla/extension/BUILD", BUILD).write("xla/extension/impl.cc", SOURCE);
    for driver in ["libcudadriver.so.1", "libamdhip64.so.6"] {
        workspace.library(
            &format!("xla/extension/{driver}"),
            "int launch(void) { return 0; }",
            &format!("-Wl,-soname,{driver}"),
        );
    }
    workspace.library("xla/extension/tpu.bin", "int GetPjrtApi(void) { return 0; }", "");

    for variant in ["cpu", "cuda12", "cuda13", "rocm", "tpu"] {
        let run = workspace.pack(&format!("\"$REPO\"/manifests/elixir-nx-xla.toml --root . --variant {variant}"));
        let has_driver = !["cpu", "tpu"].contains(&variant);
        run.says(&[
            &format!("-linux-gnu-{variant}.tar.gz"),
            "passed   link",
            if has_driver { "not run  load" } else { "passed   load" },
        ]);
        assert_eq!(workspace.files("../sdk/include").len(), public.len());
        let libraries = workspace.json_file("../sdk/sdkpack.json")["libraries"].clone();
        assert_eq!(
            column(&libraries, "file"),
            ["libxla_extension.so", "libtpu.so"][..if variant == "tpu" { 2 } else { 1 }]
        );
        assert_eq!(
            libraries[0]["runpath"],
            if variant == "rocm" { json!(["$ORIGIN", "/opt/rocm/lib"]) } else { json!(["$ORIGIN"]) }
        );
    }
}

//! manifests/elixir-nx-xla.toml, unchanged, on a small workspace of XLA's shape.

use serde_json::json;

use super::Workspace;
use crate::support::column;

/// The outside headers in the sources of EXLA 0.11.0.
const EXLA_INCLUDES: &str = "Eigen/Core absl/base/log_severity.h absl/log/globals.h absl/log/initialize.h absl/log/log_entry.h \
    absl/log/log_sink.h absl/log/log_sink_registry.h llvm/Support/ThreadPool.h mlir/AsmParser/AsmParser.h \
    mlir/Dialect/Func/IR/FuncOps.h mlir/IR/Builders.h mlir/IR/BuiltinOps.h mlir/IR/BuiltinTypes.h \
    mlir/IR/MLIRContext.h mlir/IR/OwningOpRef.h mlir/IR/Region.h mlir/IR/Types.h \
    shardy/dialect/sdy/ir/dialect.h shardy/dialect/sdy/ir/register.h stablehlo/dialect/ChloOps.h \
    stablehlo/dialect/StablehloOps.h xla/ffi/api/ffi.h xla/ffi/ffi_api.h \
    xla/hlo/translate/hlo_to_mhlo/hlo_utils.h xla/layout_util.h xla/pjrt/cpu/cpu_client.h \
    xla/pjrt/gpu/gpu_helpers.h xla/pjrt/gpu/se_gpu_pjrt_client.h xla/pjrt/pjrt_api.h \
    xla/pjrt/pjrt_c_api_client.h xla/pjrt/pjrt_client.h xla/pjrt/pjrt_compiler.h \
    xla/pjrt/tfrt_cpu_pjrt_client.h xla/service/platform_util.h xla/shape.h xla/shape_util.h \
    xla/tsl/platform/statusor.h xla/tsl/platform/types.h";

const BUILD: &str = r#"
[config_setting(name = name, define_values = {"gpu": name}) for name in ["cuda", "rocm"]]
config_setting(name = "forgetful", define_values = {"forget": "1"})
genrule(name = "libtpu_so", srcs = ["tpu.bin"], outs = ["libtpu.so"], cmd = "cp $< $@")
cc_library(
    name = "impl",
    srcs = ["impl.cc"] + select({":cuda": ["libcudadriver.so.1"], ":rocm": ["libamdhip64.so.6"], "//conditions:default": []}),
    local_defines = select({":cuda": ["GPU"], ":rocm": ["GPU"], "//conditions:default": []}),
    deps = ["//:headers", "@local_config_cuda//:headers"],
    alwayslink = True,
)
cc_library(name = "custom_calls", srcs = ["custom_calls.cc"], deps = ["//:headers"], alwayslink = True)
cc_binary(
    name = "libxla_extension.so",
    deps = [":impl"] + select({":forgetful": [], "//conditions:default": [":custom_calls"]}),
    linkshared = True,
)
"#;
const FFI_API: &str = r#"#pragma once
#include <initializer_list>
namespace xla::ffi {
struct Found { bool found; bool ok() const { return found; } };
Found FindHandler(const char* name, const char* platform);
void Register(const char* name);
}"#;
const SHAPE_UTIL: &str = "#pragma once\nnamespace xla { struct ShapeUtil { static int Rank(); }; }";
const IMPL: &str = r#"#include <cstring>
#include "xla/ffi/ffi_api.h"
#include "xla/shape_util.h"
static char registered[999];
void xla::ffi::Register(const char* name) { std::strcat(std::strcat(registered, name), " "); }
xla::ffi::Found xla::ffi::FindHandler(const char* name, const char*) { return {std::strstr(registered, name) != nullptr}; }
extern "C" int launch();
int xla::ShapeUtil::Rank() {
#ifdef GPU
  return launch();
#endif
  return 1;
}"#;
const CUSTOM_CALLS: &str = r#"#include "xla/ffi/ffi_api.h"
#define REGISTER(op, type) static int op##type = (xla::ffi::Register(#op "_cpu_custom_call_" #type), 0);
#define WIDE(op) REGISTER(op, f32) REGISTER(op, f64)
#define ALL(op) WIDE(op) REGISTER(op, f16) REGISTER(op, bf16)
WIDE(eigh) ALL(lu) ALL(qr)"#;
const TOOLKIT: &str = r#"load(":flag.bzl", "flag")
flag(name = "cuda_compiler", build_setting_default = "clang")
cc_library(name = "headers", hdrs = ["cuda/config.h"], visibility = ["//visibility:public"])"#;

/// The checkout, and beside it a folder with the manifest and a NIF that includes what EXLA does.
fn xla_and_its_binding() -> Workspace {
    let workspace = Workspace::empty("7ws");
    let mut nif = String::new();
    for name in EXLA_INCLUDES.split(' ') {
        workspace
            .write(name, "#if GOOGLE_CUDA\n#include \"third_party/gpus/cuda.h\"\n#include \"cuda/config.h\"\n#endif\n");
        nif += &format!("#include \"{name}\"\n");
    }
    workspace.write("xla/ffi/ffi_api.h", FFI_API).write("xla/shape_util.h", SHAPE_UTIL).write("LICENSE", "");
    workspace
        .write("../toolkit/cuda/config.h", "")
        .write("../toolkit/BUILD", TOOLKIT)
        .write("../toolkit/WORKSPACE", "");
    workspace.write(
        "../toolkit/flag.bzl",
        "def _none(ctx):\n    pass\nflag = rule(_none, build_setting = config.string(flag = True))",
    );
    workspace.write("WORKSPACE", "local_repository(name = 'local_config_cuda', path = '../toolkit')");
    workspace.write("BUILD", "cc_library(name = 'headers', textual_hdrs = glob(['*/**/*.h', 'Eigen/*'], exclude = ['bazel-*/**']), visibility = ['//visibility:public'])");
    workspace.write(".bazelrc", "build:cuda --define=gpu=cuda\nbuild:rocm --define=gpu=rocm\n");
    workspace.write("xla/extension/BUILD", BUILD).write("xla/extension/impl.cc", IMPL);
    workspace.write("xla/extension/custom_calls.cc", CUSTOM_CALLS);
    for driver in ["libcudadriver.so.1", "libamdhip64.so.6"] {
        let soname = format!("-Wl,-soname,{driver}");
        workspace.library(&format!("xla/extension/{driver}"), "int launch(void) { return 0; }", &soname);
    }
    workspace.library("xla/extension/tpu.bin", "int GetPjrtApi(void) { return 0; }", "");

    nif += "#include <erl_nif.h>\nERL_NIF_TERM rank(ErlNifEnv* env) { return enif_make_int(env, xla::ShapeUtil::Rank()); }";
    workspace.write("../binding/exla/c_src/exla/exla.cc", nif);
    workspace.ok(r#"cp "$REPO"/manifests/elixir-nx-* ../binding
        ln -s "$(erl -noshell -eval 'io:put_chars(code:root_dir()), halt().')/usr" ../binding/erts"#);
    workspace
}

#[test]
#[ignore = "needs Bazel, Clang and Erlang's headers"]
fn every_variant_packs() {
    let workspace = xla_and_its_binding();
    let arguments = "../binding/elixir-nx-xla.toml --root .";
    for variant in ["cpu", "cuda", "cuda12", "cuda13", "rocm", "tpu"] {
        let run = workspace.pack(&format!("{arguments} --variant {variant}"));
        let has_driver = !["cpu", "tpu"].contains(&variant);
        let custom_calls = if has_driver {
            "not run  run elixir-nx-custom-calls.cc"
        } else {
            "passed   run elixir-nx-custom-calls.cc"
        };
        run.says(&[&format!("-linux-gnu-{variant}.tar.gz"), "passed   link", "exla.cc", custom_calls]);
        assert_eq!(workspace.listing("../sdk/include"), EXLA_INCLUDES);

        let libraries = workspace.json_file("../sdk/sdkpack.json")["libraries"].clone();
        let files = if variant == "tpu" { "libxla_extension.so libtpu.so" } else { "libxla_extension.so" };
        assert_eq!(column(&libraries, "file").join(" "), files);
        let runpath = if variant == "rocm" { json!(["$ORIGIN", "/opt/rocm/lib"]) } else { json!(["$ORIGIN"]) };
        assert_eq!(libraries[0]["runpath"], runpath);
    }
    workspace
        .fails(&format!("sdkpack pack {arguments} --variant cpu --out ../dist --bazel-flag --define=forget=1"), 1)
        .says(&["run-failed", "qr_cpu_custom_call_f32 is not registered"]);
}

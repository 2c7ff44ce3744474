//! Three sibling libraries of a real wheel as one SDK, linked in each way that a consumer may choose.

use crate::support::{Project, REPO};

const MANIFEST: &str = r#"package = { name = "arrow", version = "1.0.0", licenses = ["*.dist-info/licenses/*"] }
consumer.std = "c++20"
headers.include-dirs = ["pyarrow/include"]
headers.public = ["arrow/api.h", "arrow/compute/api.h", "arrow/io/memory.h", "parquet/arrow/reader.h", "parquet/arrow/writer.h"]

[library]
path = "pyarrow/libarrow.so.*"
link-also = ["pyarrow/libparquet.so.*", "pyarrow/libarrow_compute.so.*"]
"#;

/// Calls all three libraries: it writes a table as Parquet, reads it back, and sums its column.
const ROUND_TRIP: &str = r#"#include <arrow/api.h>
#include <arrow/compute/api.h>
#include <arrow/io/memory.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>

static arrow::Result<int> RoundTrip() {
  ARROW_RETURN_NOT_OK(arrow::compute::Initialize());
  arrow::Int64Builder builder;
  ARROW_RETURN_NOT_OK(builder.AppendValues({40, 2}));
  ARROW_ASSIGN_OR_RAISE(auto column, builder.Finish());
  auto table = arrow::Table::Make(arrow::schema({arrow::field("n", arrow::int64())}), {column});

  auto* pool = arrow::default_memory_pool();
  ARROW_ASSIGN_OR_RAISE(auto sink, arrow::io::BufferOutputStream::Create());
  ARROW_RETURN_NOT_OK(parquet::arrow::WriteTable(*table, pool, sink));
  ARROW_ASSIGN_OR_RAISE(auto bytes, sink->Finish());

  ARROW_ASSIGN_OR_RAISE(auto reader, parquet::arrow::OpenFile(std::make_shared<arrow::io::BufferReader>(bytes), pool));
  std::shared_ptr<arrow::ChunkedArray> read;
  ARROW_RETURN_NOT_OK(reader->ReadColumn(0, &read));
  ARROW_ASSIGN_OR_RAISE(auto sum, arrow::compute::Sum(read));
  return sum.scalar_as<arrow::Int64Scalar>().value;
}

extern "C" int round_trip() { return RoundTrip().ValueOrDie(); }
"#;

const MAIN: &str =
    "#include <cstdio>\nextern \"C\" int round_trip();\nint main() { std::printf(\"%d\", round_trip()); }\n";

const CMAKE: &str = "cmake_minimum_required(VERSION 3.16)
project(use CXX)
find_package(arrow REQUIRED)
add_executable(use main.cc round_trip.o)
target_link_libraries(use arrow::arrow)
";

const BUILD: &str = r#"cc_binary(name = "use", srcs = ["main.cc", "round_trip.o"], deps = ["@arrow"])"#;

const BUILD_RS: &str = r#"fn main() {
    let sdk = sdkpack::Sdk::open("../sdk").unwrap();
    println!("cargo::rustc-link-search={}", std::env::var("CARGO_MANIFEST_DIR").unwrap());
    println!("cargo::rustc-link-lib=static=round_trip");
    sdk.print_cargo_link_lines();
    sdk.print_cargo_rpath_lines();
    println!("cargo::rustc-link-lib=stdc++");
}
"#;

const MAIN_RS: &str = r#"unsafe extern "C" {
    safe fn round_trip() -> i32;
}

fn main() {
    print!("{}", round_trip());
}
"#;

/// Leaves the SDK in `../sdk`, and nothing of the wheel.
fn packed_wheel() -> Project {
    let project = Project::empty().env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/rust-example"));
    project.ok(
        "pip download --quiet --no-deps --only-binary=:all: --platform manylinux_2_28_x86_64 pyarrow && unzip -q *.whl",
    );
    println!("{}", project.out("ls *.whl"));
    project.write("sdkpack.toml", MANIFEST);
    let packed = project.pack("--no-check");
    println!("{}", packed.stderr);
    packed.never_says(&["fast-math", "bundled-runtime", "misaligned-segment", "private-symbol", "unshipped-plugin"]);
    assert_eq!(project.out("find ../sdk/lib -type f -name '*.so.*' | wc -l"), "3");
    project.ok("rm -r ./*");
    project
}

#[test]
#[ignore = "downloads pyarrow from PyPI; needs pkg-config, CMake and Bazel"]
fn parquet_is_written_and_read_through_every_link_line() {
    let project = packed_wheel();
    project.write("round_trip.cc", ROUND_TRIP).write("main.cc", MAIN);
    let flags = |kind: &str| format!("$(PKG_CONFIG_PATH=$PWD/../sdk/lib/pkgconfig pkg-config --{kind} arrow)");
    // Arrow's headers are slow to compile, so each build system gets this one object.
    project.ok(&format!("c++ -fPIC -c main.cc round_trip.cc {}", flags("cflags")));

    for libraries in ["-L../sdk/lib -larrow -Wl,-rpath,$PWD/../sdk/lib", &flags("libs")] {
        assert_eq!(project.out(&format!("c++ main.o round_trip.o {libraries} && ./a.out")), "42", "{libraries}");
    }

    project
        .write("CMakeLists.txt", CMAKE)
        .ok("cmake -B ../build -DCMAKE_PREFIX_PATH=$PWD/../sdk && cmake --build ../build");
    assert_eq!(project.out("../build/use"), "42");

    project.write("WORKSPACE", r#"local_repository(name = "arrow", path = "../sdk")"#).write("BUILD", BUILD);
    assert_eq!(project.out("trap 'bazel-7ws clean --expunge' EXIT; bazel-7ws run //:use"), "42");

    let dependency = format!("[build-dependencies]\nsdkpack = {{ path = \"{REPO}\", default-features = false }}");
    project.write("Cargo.toml", format!("[package]\nname = \"round-trip\"\nedition = \"2024\"\n{dependency}\n"));
    project.write("build.rs", BUILD_RS).write("src/main.rs", MAIN_RS);
    assert_eq!(project.out(r#"cp "$REPO"/Cargo.lock . && ar rc libround_trip.a round_trip.o && cargo run -q"#), "42");
}

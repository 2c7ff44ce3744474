//! Fitting on real libraries: LLVM's JIT, and Abseil from source. With `--nocapture`, this prints the manual's figures.

use crate::support::Project;

/// Subclasses a stream and an error, prints IR, and computes with big numbers. The smoke test does none of this.
const USES_THE_IR: &str = r#"#include "jit/jit.h"
struct Mine : llvm::ErrorInfo<Mine, llvm::StringError> { using ErrorInfo::ErrorInfo; static char ID; };
char Mine::ID;
struct Counter : llvm::raw_ostream {
  uint64_t bytes = 0;
  Counter() : raw_ostream(true) {}
  void write_impl(const char*, size_t size) override { bytes += size; }
  uint64_t current_pos() const override { return bytes; }
};
int main() {
  llvm::LLVMContext context;
  llvm::Module module("other", context);
  llvm::IRBuilder<> builder(context);
  auto* pair = llvm::StructType::create({builder.getDoubleTy(), builder.getInt64Ty()}, "pair");
  new llvm::GlobalVariable(module, pair, true, llvm::GlobalValue::ExternalLinkage, llvm::Constant::getNullValue(pair));
  auto* type = llvm::FunctionType::get(builder.getVoidTy(), false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, "f", module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(context, "", function));
  builder.CreateMemSet(builder.CreateAlloca(pair), builder.getInt8(0), 16, llvm::MaybeAlign(8));
  builder.CreateRetVoid();
  Counter counter;
  module.print(counter, nullptr);
  llvm::APFloat third(1.0);
  third.divide(llvm::APFloat(3.0), llvm::APFloat::rmNearestTiesToEven);
  bool errors = llvm::toString(llvm::make_error<Mine>("mine", llvm::inconvertibleErrorCode())) == "mine";
  bool numbers = llvm::APInt(200, 7).shl(150).udiv(llvm::APInt(200, 7)).logBase2() == 150 && third.convertToDouble() < 0.34;
  return !(errors && numbers && counter.bytes > 100 && llvm::Triple("aarch64-linux-gnu").isAArch64());
}
"#;

/// Gives the JIT a symbol of the program's own, and handles its errors.
const USES_ORC: &str = r#"#include "jit/jit.h"
static int answer() { return 42; }
int main() {
  auto engine = jit::Start();
  auto& library = llvm::cantFail(engine->createJITDylib("mine"));
  llvm::cantFail(library.define(llvm::orc::absoluteSymbols(
      {{engine->mangleAndIntern("answer"), llvm::JITEvaluatedSymbol::fromPointer(&answer)}})));
  bool missing = false;
  llvm::handleAllErrors(engine->lookup("absent").takeError(), [&](const llvm::orc::SymbolsNotFound&) { missing = true; });
  return !missing || llvm::cantFail(engine->lookup(library, "answer")).toPtr<int()>()() != 42;
}
"#;

/// Prints the processor time of one dlopen, in milliseconds.
const TIMES_DLOPEN: &str = r#"#include <dlfcn.h>
#include <stdio.h>
#include <time.h>
int main(int argc, char** argv) {
  clock_t start = clock();
  if (argc != 2 || !dlopen(argv[1], RTLD_NOW)) return 1;
  printf("%.2f\n", (clock() - start) * 1000.0 / CLOCKS_PER_SEC);
}
"#;

/// Stands for another LLVM in the process. It has one function of the code generator, which no shipped header names.
const OTHER_VERSION: &str = r#"#include <stdlib.h>
void _ZN4llvm16TargetPassConfig13addISelPassesEv(void) { exit(77); }
"#;

struct Figures {
    archive_bytes: u64,
    exports: usize,
}

/// Shuts Bazel down and removes its outputs, also when an assertion fails.
pub struct Workspace(pub Project);

impl Drop for Workspace {
    fn drop(&mut self) {
        self.0.run("$BAZEL clean --expunge");
    }
}

pub fn workspace() -> Workspace {
    Workspace(Project::empty().env("BAZEL", "bazel-7ws"))
}

fn measure(project: &Project, name: &str, library: &str) -> Figures {
    let archive_bytes: u64 = project.out("cat ../dist/*.tar.gz | wc -c").parse().unwrap();
    let exports: usize = project.out(&format!("nm -D --defined-only ../sdk/lib/{library} | wc -l")).parse().unwrap();
    project.build("cc", "../dlopen", TIMES_DLOPEN, "-ldl");
    let times = project.out(&format!("for _ in {{1..31}}; do ../dlopen ../sdk/lib/{library}; done | sort -n"));
    let median = times.lines().nth(15).unwrap();
    println!("{name}: {archive_bytes} bytes, {exports} exports, dlopen in {median} ms");
    Figures { archive_bytes, exports }
}

#[test]
#[ignore = "needs Bazel and llvm-16-dev"]
fn the_jit_shrinks_and_still_serves_its_headers() {
    let Workspace(project) = &workspace();
    project.ok(r#""$REPO"/scripts/get-jit ."#);
    project.write("ir.cc", USES_THE_IR).write("orc.cc", USES_ORC);
    project.library("../libother.so", OTHER_VERSION, "");
    let smoke_beside_other_version = "LD_PRELOAD=../libother.so LD_LIBRARY_PATH=../sdk/lib ../smoke";

    project.pack("--no-check");
    let as_built = measure(project, "as built", "libjit.so");
    project.ok("c++ -std=c++17 -DNDEBUG -I../sdk/include smoke.cc -L../sdk/lib -ljit -o ../smoke");
    project.fails(smoke_beside_other_version, 77);

    let run = project.pack(r#"--set library.exports=headers --set 'check.programs=["ir.cc", "orc.cc"]'"#);
    run.says(&["run ir.cc", "run orc.cc", "passed   api"]).never_says(&["not-exported"]);
    let fitted = measure(project, "fitted", "libjit.so");
    project.ok(smoke_beside_other_version);
    assert!(fitted.archive_bytes * 100 <= as_built.archive_bytes * 60);
    assert!(fitted.exports <= 7500 && as_built.exports > 30_000);
}

#[test]
#[ignore = "needs Bazel, and Debian's sources of Abseil, gRPC and protobuf"]
fn a_library_over_abseil_supplies_what_its_headers_declare() {
    let Workspace(project) = &workspace();
    project.ok(r#"cp -R "$WORDS_DIR"/workspace/{WORKSPACE,words} ."#);
    let manifest = "package = { name = 'words', version = '1' }\n\
        bazel = { target = '//words:libwords.so', flags = ['-c', 'opt'] }\nheaders.public = ['words/words.h']\n\
        check.programs = ['words/smoke.cc', 'time.cc']";
    // The library itself never parses a date, so its own link leaves that code out.
    let program = "#include \"words/words.h\"\n\
        int main() { absl::CivilDay day; return !absl::ParseCivilTime(\"2020-02-29\", &day) || day.day() != 29; }";
    project.write("sdkpack.toml", manifest).write("time.cc", program);

    project.pack("--no-check");
    measure(project, "words as built", "libwords.so");
    project.ok("nm -DC ../sdk/lib/libwords.so").never_says(&["ParseCivilTime"]);
    project.pack("--set library.exports=headers").says(&["run time.cc", "passed   api"]).never_says(&["not-exported"]);
    measure(project, "words fitted", "libwords.so");
}

//! Which symbols count as needed. The linker is the judge.

use super::{CXX, cxx_sdk, missing};
use crate::support::Project;

const PRESENT: &str = "int present() { return 1; }";

/// The step must name exactly the symbols that the linker misses in `consumer`, which uses all of the API.
#[track_caller]
fn assert_agrees_with_linker(project: &Project, consumer: &str, expected: usize) {
    let named = missing(&project.ok("sdkpack pack --out ../dist --json"), "symbol");
    project.write("../use.cc", format!("#include \"api.h\"\n{consumer}\nint main() {{}}\n"));
    let link = "c++ -std=c++17 -w -I. ../use.cc -L. -ldemo -o ../use -Wl,--no-demangle -Wl,--warn-unresolved-symbols";
    let undefined = project.out(&format!(r#"{link} 2>&1 | grep -oP "undefined reference to .\K\w+" | sort -u"#));
    // A subclass calls its base's constructor and destructor by a second name.
    let mut undefined: Vec<String> =
        undefined.lines().map(|symbol| symbol.replace("C2E", "C1E").replace("D2E", "D1E")).collect();
    undefined.sort();
    undefined.dedup();
    assert_eq!(named, undefined);
    assert_eq!(named.len(), expected, "{named:#?}");
}

#[test]
#[ignore = "needs libclang"]
fn declarations_that_need_a_symbol_are_named_and_no_others() {
    let header = r#"
        #include <stddef.h>
        int present();
        int function(int);
        extern "C" int c_function();
        extern int variable;
        extern thread_local int per_thread;
        namespace outer { inline namespace v1 { int nested(); } }
        template <class T> T generic(T value) { return value; }
        template <> char generic<char>(char);
        class Thing {
         public:
          Thing(int);
          ~Thing();
          int method() const;
          static int counter;
          operator bool();
          friend bool operator==(const Thing&, const Thing&);
          struct Inner { void run(); };

          Thing(const Thing&) = delete;
          Thing(Thing&&) = default;
          int later();
          static const int limit = 5;
          static constexpr double ratio = 0.5;
          friend void test_helper();
         protected:
          void for_subclasses();
         private:
          void unused();
          static int unused_count;
          struct Secret { void run(); };
          int unused_inline() { unused(); return 0; }
        };
        inline int Thing::later() { return 0; }
        struct Sealed final { protected: void unreachable(); };
        struct Interface { virtual int pure() = 0; };
        class Made { Made(); public: virtual int through_table(); };
        inline int inline_variable = 1;
        static int internal() { return 1; }
        void deleted(double) = delete;
        __attribute__((weak)) void optional();
        extern "C" size_t strlen(const char*);
        extern "C" char** environ;
    "#;
    let consumer = r#"
        struct Mine : Thing { Mine() : Thing(1) { for_subclasses(); } };
        int use(Made* made, Interface* interface) {
            Thing thing(function(c_function()) + variable + per_thread + outer::nested() + generic('a') + generic(1));
            Mine mine;
            Thing::Inner().run();
            optional();
            return present() + thing.method() + Thing::counter + bool(thing) + (thing == mine) + thing.later() + Thing::limit
                + made->through_table() + interface->pure() + inline_variable + internal() + strlen(*environ);
        }
    "#;
    assert_agrees_with_linker(&cxx_sdk(header, PRESENT, ""), consumer, 14);
}

#[test]
#[ignore = "needs libclang"]
fn inline_code_and_templates_are_followed_into_other_headers() {
    let detail = r#"
        namespace detail {
        int called(); int two_deep(); int from_template(); int by_overload(int); int by_overload(double);
        int in_lambda(); int default_argument(); int field_initializer();
        extern int table[4];
        struct Guard { Guard(); ~Guard(); };
        struct Lock { Lock(); ~Lock(); };
        struct Heap { Heap(int); ~Heap(); };
        struct Owned { ~Owned(); };
        struct Base { int uninitialized; virtual int run(); virtual int replaced(); };
        template <class T> struct Box { int get(); };
        template <class T> int Box<T>::get() { return 0; }
        extern template struct Box<int>;
        struct Target { int hit(); };
        template <class T> int aim(T& target) { return target.hit(); }
        inline int helper() { return two_deep(); }

        int never_called(); int only_measured(); int disabled(); int other_branch();
        inline int unused_helper() { return never_called(); }
        }
    "#;
    let header = r#"
        #include "detail.h"
        int present();
        inline int direct() { return detail::called() + detail::helper() + detail::table[1] + [] { return detail::in_lambda(); }(); }
        template <class T> int generic(T value) { return detail::from_template() + detail::by_overload(value); }
        inline int defaulted(int value = detail::default_argument()) { detail::Guard guard; return value; }
        inline void* heap(detail::Owned* owned) { delete owned; return new detail::Heap(1); }
        inline int instances(detail::Target& target) { return detail::Box<int>().get() + detail::Box<char>().get() + detail::aim(target); }
        class Holder { detail::Lock lock; int value = detail::field_initializer(); int secret(); public: int get() { return secret(); } };
        struct Derived : detail::Base { int replaced() override { return 0; } };
        inline int dead(int n) {
            while (false && n) detail::disabled();
            if constexpr (sizeof(int) == 1) detail::other_branch();
            decltype(detail::only_measured()) size = sizeof(detail::only_measured());
            return __builtin_expect(size, 0) + (true ? 0 : detail::disabled());
        }
    "#;
    let consumer = r#"
        int use(detail::Target& target) {
            Holder holder;
            Derived derived;
            heap(nullptr);
            return direct() + generic(1) + generic(1.0) + defaulted() + instances(target) + holder.get() + dead(1);
        }
    "#;
    let project = Project::empty();
    project.configure(CXX).write("LICENSE", "Free.\n").write("detail.h", detail).write("api.h", header);
    super::rebuild(&project, PRESENT, "");
    assert_agrees_with_linker(&project, consumer, 21);
}

#[test]
#[ignore = "needs libclang"]
fn a_version_script_that_forgets_the_tables_of_a_class_is_caught() {
    let header =
        "namespace demo { struct Worker { virtual ~Worker(); virtual int run(); private: virtual int hook(); }; }";
    let source =
        "demo::Worker::~Worker() {} int demo::Worker::run() { return 1; } int demo::Worker::hook() { return 2; }";
    let project = cxx_sdk(header, source, "");
    project.write("../demo.map", "{ global: _ZN4demo6WorkerD*; _ZN4demo6Worker3runEv; local: *; };");
    super::rebuild(&project, source, "-Wl,--version-script=../demo.map");
    assert_agrees_with_linker(&project, "struct Mine : demo::Worker {}; Mine mine; demo::Worker worker;", 3);
}

#[test]
#[ignore = "needs libclang"]
fn the_members_of_an_extern_template_are_needed() {
    let header = r#"
        namespace demo {
        template <class T> struct Box { Box(T); T get(); T get(int); static T last; T quick() { return {}; } private: void own(); };
        template <class T> T Box<T>::get() { return {}; }
        extern template struct Box<int>;
        extern template struct Box<char>;
        template <class T> struct Chain; template <> struct Chain<void> {}; template <class T> struct Chain : Chain<void> {};
        struct User : Chain<int> { virtual void run() {} };
        }
    "#;
    let source =
        "namespace demo { template <class T> Box<T>::Box(T) {} template <class T> T Box<T>::get(int) { return {}; }
        template <class T> T Box<T>::last; template struct Box<int>; }";
    let consumer = "template <class T> T use() { demo::Box<T> box(0); return box.get() + box.get(1) + box.last; }
        int both = use<int>() + use<char>();";
    let project = cxx_sdk(header, source, "");
    assert_agrees_with_linker(&project, consumer, 4);
    // Without `extern`, the header itself defines the member that has a body.
    let defining = header.replace("extern template struct Box<char>", "template struct Box<char>");
    assert_agrees_with_linker(project.write("api.h", defining), consumer, 3);
}

#[test]
#[ignore = "needs libclang"]
fn every_header_of_the_project_counts_and_no_other_projects() {
    let project = Project::demo();
    project.write("demo/api.h", "#include \"parts/one.h\"\n#include <vendor/three.h>\nint demo(void);\n");
    project.write("demo/parts/one.h", "#include \"../internal/two.h\"\nint gone(void);\n");
    project
        .write("demo/internal/two.h", "int not_offered(void);\n")
        .write("vendor/three.h", "int of_another_project(void);\n");
    project.configure("headers.public = [\"demo/api.h\"]");
    assert_eq!(missing(&project.ok("sdkpack pack --json"), "symbol"), ["gone"]);
    project.ok("sdkpack pack").says(&["2 symbols, "]);

    // A header that only forwards stands for its target.
    project.write("old/api.h", "#pragma once\n#include \"../demo/api.h\"\n");
    project.configure("headers.public = [\"old/api.h\"]");
    assert_eq!(missing(&project.ok("sdkpack pack --json"), "symbol"), ["gone"]);

    // Beside a public header that stands in no folder, only the repository tells another project.
    project
        .write("api.h", "#include <demo/api.h>\n")
        .configure("")
        .ok("mkdir -p external/other && mv vendor external/other");
    assert_eq!(missing(&project.ok("sdkpack pack --json"), "symbol"), ["gone"]);
}

#[test]
#[ignore = "needs libclang"]
fn in_c_a_plain_inline_function_needs_a_symbol() {
    let project = Project::demo();
    let header = "int demo(void);\nextern const int version;\ninline int plain(void) { return 1; }\n\
        static inline int local(void) { return 1; }\n__attribute__((always_inline)) inline int always(void) { return 1; }\n";
    project.write("api.h", header);
    assert_eq!(missing(&project.ok("sdkpack pack --json"), "symbol"), ["plain", "version"]);
    project.write("../use.c", "#include \"api.h\"\nint main(void) { return plain() + local() + always(); }");
    project.fails("cc -std=c11 -I. ../use.c -o ../use", 1).says(&["`plain'"]).never_says(&["`local'", "`always'"]);
}

#[test]
#[ignore = "needs libclang"]
fn what_a_needed_library_or_the_loading_program_supplies_is_not_missing() {
    let project = Project::demo();
    project.write("api.h", "int demo(void);\nint helper(void);\nint host_log(void);\nint of_system(void);\n");
    project.library("libhelper.so", "int helper(void) { return 1; }", "");
    project.library("../system/libsys.so", "int of_system(void) { return 1; }", "");
    let needs = "-Wl,--no-as-needed -L. -lhelper -L../system -lsys -Wl,-rpath,'$ORIGIN'";
    project.library("libdemo.so", "int demo(void) { return 42; }", needs);
    let system = project.path("../system");
    project.configure(&format!(
        "library.host-symbols = [\"host_*\"]\nlibrary.system = [\"libsys.so\"]\ncheck.flags = [\"-L{}\"]",
        system.display()
    ));
    assert_eq!(missing(&project.ok("sdkpack pack --json"), "symbol"), [""; 0]);
}

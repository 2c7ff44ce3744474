//! The rule on single symbols. tests/it/bazel/fitting.rs has a linker judge it.

use super::*;

fn reach(text: &str, system_headers: &[String]) -> Reach {
    let header = HeaderText { path: "api.h".to_owned(), bytes: text.into() };
    Reach::new(&[header], &["PREFIX=acme_".to_owned()], &[], system_headers)
}

#[track_caller]
fn check(text: &str, kept: &[&str], hidden: &[&str]) {
    check_reach(&reach(text, &[]), kept, hidden);
}

#[track_caller]
fn check_reach(reach: &Reach, kept: &[&str], hidden: &[&str]) {
    for symbol in kept {
        assert!(reach.keeps(symbol), "{symbol} is {}: {:?}", reach.why(symbol), Name::of(symbol));
    }
    for symbol in hidden {
        assert!(!reach.keeps(symbol), "{symbol} is {}: {:?}", reach.why(symbol), Name::of(symbol));
    }
}

#[test]
fn code_counts_in_every_branch_and_comments_do_not() {
    let text = "#include <secret.h>\n#if 0\nit's\n#elif ARM\nint on_arm();\n#endif\n// secret\n/* secret */\n\
        auto a = \"/*\"; int first(); auto b = R\"x(\n/*)\")x\"; int n = 1'0; int sec\\\r\nond(); /* */ int f() asm(\"label\");\
        auto c = \"a secret\"; int main();";
    check(text, &["on_arm", "first", "second", "label"], &["secret", "main"]);
}

#[test]
fn what_the_compiler_makes_goes_with_its_owner() {
    let symbols = [
        "_ZTVN2ns5ShapeE",
        "_ZTIN2ns5ShapeE",
        "_ZTSPKN2ns5ShapeE",
        "_ZTTN2ns5ShapeE",
        "_ZTCN2ns5ShapeE8_NS_4BaseE",
        "_ZThn16_N2ns5ShapeD1Ev",
        "_ZTv0_n24_NK2ns5Shape4areaEv",
        "_ZTch0_v0_n32_N2ns5Shape4areaEv",
        "_ZGVZN2ns5Shape4areaEvE5count",
        "_ZZZN2ns5Shape4areaEvENKUlvE_clEvE5count",
        "_ZTHN2ns5Shape5countE",
        "_ZGRN2ns5Shape5countE_",
        "_ZN2ns5Shape4areaB5cxx11Ev",
        "_ZN2ns5ShapelsIiEEvT_",
        "_ZN2ns5ShapeptEv",
        "_ZNK2ns5ShapecvP10z_stream_sEv",
        "?area@Shape@ns@@QEAAHXZ",
        "??0Shape@ns@@QEAA@XZ",
        "??_7Shape@ns@@6B@",
    ];
    check("namespace ns { struct Shape { int area(); static int count; }; }", &symbols, &[]);
    check("namespace ns { struct Other { int area(); static int count; }; }", &[], &symbols);
}

#[test]
fn template_arguments_count_and_parameter_types_do_not() {
    let text = "namespace ns { struct Item; template <class T> struct Box { void put(z_streamp); }; }";
    let kept = [
        "_ZN2ns3BoxINS_4ItemEE3putEP10z_stream_s",
        "_ZN2ns3BoxIP8_IO_FILEE3putEv",
        "_ZN2ns3BoxISt6vectorIiSaIiEEE3putEv",
        "_ZTISt6vectorIN2ns4ItemESaIS1_EE",
        "_ZlsRSoRKN2ns4ItemE",
        "_Znwm",
        "malloc",
    ];
    let hidden = [
        "_ZN2ns3BoxINS_6SecretEE3putEv",
        "_ZN2ns3BoxISt6vectorINS_6SecretESaIS2_EEE3putEv",
        "_ZNSt6vectorIN2ns4ItemESaIS1_EE9push_backERKS1_",
        "_ZNSt6vectorIiSaIiEED1Ev",
        "_ZlsRSoRK6Secret",
    ];
    check(text, &kept, &hidden);
    check("std::ostream& operator<<(std::ostream&, std::vector<int>);", &["_ZlsRSoSt6vectorIiSaIiEE"], &[]);
}

#[test]
fn extern_templates_and_specialisations_are_kept() {
    let text = "struct Item; extern template class std::vector<Item>; API_EXTERN template struct Box<z_stream>;\
        extern template struct Bag<Item>; template <> struct std::hash<Item> { int operator()(Item) const; };";
    let kept = ["_ZNSt6vectorI4ItemSaIS0_EE9push_backERKS0_", "_ZN3BoxI10z_stream_sED1Ev", "_ZNKSt4hashI4ItemEclES0_"];
    check(text, &kept, &["_ZN3BagIN2ns6SecretEED1Ev", "_ZNSt6vectorIN2ns6SecretESaIS1_EE9push_backERKS1_"]);
    let typedefs = "extern template struct Pen<point_t>; extern template struct Ink<uint8_t>;";
    check(typedefs, &["_ZN3PenIN3geo5PointEED1Ev"], &["_ZN3InkIN3geo5PointEED1Ev"]);
}

#[test]
fn pasted_names_are_kept() {
    let text = "#define GLUE(a, b) a##b\n#define EXPAND(a, b) GLUE(a, b)\n#define SUFFIX _72\n\
        #define NAME(x) EXPAND(EXPAND(PREFIX, x), SUFFIX)\nint NAME(open)();\n\
        #define COLOURS(X) X(red) X(green)\n#define GETTER(c) int get_##c();\nCOLOURS(GETTER)\n\
        int blue;";
    check(text, &["acme_open_72", "get_red", "_Z9get_greenv"], &["get_blue", "acme_close_72", "ab"]);
}

#[test]
fn the_reason_names_the_header_or_the_pattern() {
    let header = |path: &str, text: &str| HeaderText { path: path.to_owned(), bytes: text.into() };
    let headers =
        [header("use.h", "void f(Shape s) { s.area(); }"), header("shape.h", "struct Shape { Shape(); int area(); };")];
    let reach = Reach::new(&headers, &[], &[&"plugin::*".to_owned()], &[]);
    assert_eq!(reach.why("_ZN5Shape4areaEv"), ExportReason::Header("shape.h".to_owned()));
    assert_eq!(reach.why("_ZN6plugin4initEv"), ExportReason::Pattern("plugin::*".to_owned()));
    assert_eq!(reach.why("_ZN5Shape4growEv"), ExportReason::Unreached(Some("grow".to_owned())));
}

#[test]
fn what_the_systems_headers_may_declare_is_kept() {
    let text = "namespace ns { struct Widget { OBJECT }; template <class T> struct Slot { static inline int id; }; }\n\
        DECLARE_FLAG(bool, verbose); int GLUE(left, right)(); int operator\"\"_km(unsigned long long);";
    let always = ["_ZN2ns4SlotI8timespecE2idE", "_ZTI8timespec", "_Zli3_kmy"];
    let of_macros = ["_ZN2ns6Widget4metaEv", "_ZN3fLB13FLAGS_verboseE", "leftright"];
    let of_other_libraries =
        ["_ZZN5boost8categoryEvE8instance", "_ZTIN5boost5errorE", "_ZN2ns4SlotIN5boost5errorEE2idE"];
    let internal = ["_ZN2ns4SlotINS_6SecretEE2idE", "_ZN2ns6Secret3runEv", "_ZN5boost8categoryEv"];
    check(text, &always, &[&of_macros[..], &of_other_libraries, &internal].concat());
    let kept = [&always[..], &of_macros, &of_other_libraries].concat();
    check_reach(&reach(text, &["other.h".to_owned()]), &kept, &internal);
}

#[test]
fn an_instance_is_the_librarys_only_where_no_header_defines_it() {
    let text = "template <class T> T twice(T); template <class T> T half(T x) { return x / 2; }\
        template <class T> struct Box { T get(); T put(); static T last; bool operator==(Box); };\
        template <class T> T Box<T>::put() { return {}; } inline int plain() { return 1; }";
    let reach = reach(text, &[]);
    for symbol in ["_Z5twiceIiET_S0_", "_ZN3BoxIiE3getEv", "_ZN3BoxIiE4lastE", "_ZN3BoxIiEeqES0_"] {
        assert!(reach.leaves_to_library(symbol), "{symbol}");
    }
    for symbol in ["_Z4halfIiET_S0_", "_ZN3BoxIiE3putEv", "_Z5plainv", "_ZNSt6vectorIiSaIiEED1Ev"] {
        assert!(!reach.leaves_to_library(symbol), "{symbol}");
    }
}

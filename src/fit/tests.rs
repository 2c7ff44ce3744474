//! The rule on single symbols. tests/it/bazel/fitting.rs has a linker judge it.

use super::*;

fn reach(text: &str) -> Reach {
    Reach::new(&[HeaderText { path: "api.h".to_owned(), bytes: text.into() }], &["PREFIX=acme_".to_owned()], &[])
}

#[track_caller]
fn check(text: &str, kept: &[&str], hidden: &[&str]) {
    let reach = reach(text);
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
    check(text, &kept, &["_ZN3BagI6SecretED1Ev", "_ZNSt6vectorI6SecretSaIS0_EE9push_backERKS0_"]);
}

#[test]
fn pasted_names_are_kept() {
    let text = "#define GLUE(a, b) a##b\n#define EXPAND(a, b) GLUE(a, b)\n#define SUFFIX _72\n\
        #define NAME(x) EXPAND(EXPAND(PREFIX, x), SUFFIX)\nint NAME(open)();\n\
        #define COLOURS(X) X(red) X(green)\n#define GETTER(c) int get_##c();\nCOLOURS(GETTER)\n\
        int BOOST_PP_CAT(left, right)(); int blue;";
    check(text, &["acme_open_72", "get_red", "_Z9get_greenv", "leftright"], &["get_blue", "acme_close_72", "ab"]);
}

#[test]
fn the_reason_names_the_header_or_the_pattern() {
    let header = |path: &str, text: &str| HeaderText { path: path.to_owned(), bytes: text.into() };
    let headers =
        [header("use.h", "void f(Shape s) { s.area(); }"), header("shape.h", "struct Shape { Shape(); int area(); };")];
    let reach = Reach::new(&headers, &[], &[&"plugin::*".to_owned()]);
    assert_eq!(reach.why("_ZN5Shape4areaEv"), ExportReason::Header("shape.h".to_owned()));
    assert_eq!(reach.why("_ZN6plugin4initEv"), ExportReason::Pattern("plugin::*".to_owned()));
    assert_eq!(reach.why("_ZN5Shape4growEv"), ExportReason::Unreached(Some("grow".to_owned())));
}

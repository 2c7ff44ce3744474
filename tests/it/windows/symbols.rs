//! `library.symbols` on MSVC's PDBs and on MinGW's DWARF.

use super::{DEMO, GCC, configure, mingw_dll, msvc_dll, project, wine};

#[test]
#[ignore = "needs LLVM"]
fn split_takes_the_pdb_of_this_very_build() {
    let project = project();
    msvc_dll(&project, "x86_64", "demo.dll", DEMO, r"/debug '/pdbaltpath:D:\build\Demo.pdb'");
    configure(&project, "library.symbols = \"split\"").pack("--no-check").never_says(&["warning"]);
    project.ok(
        "tar xf ../dist/*.debug.tar.gz -C .. && cmp demo.pdb ../demo/bin/Demo.pdb && cmp demo.dll ../sdk/bin/demo.dll",
    );
    project.ok("sdkpack verify --no-check ../dist/*.debug.tar.gz");

    let guid = project.out(r"llvm-pdbutil dump --summary demo.pdb | sed -n 's/ *GUID: //p' | tr -d '{}-'");
    let pdb = &project.json_file("../sdk/sdkpack.json")["libraries"][0]["dll"]["pdb"];
    assert_eq!(*pdb, serde_json::json!({"file": "Demo.pdb", "id": format!("{guid}1")}));

    msvc_dll(&project, "x86_64", "../demo.dll", &DEMO.replace("42", "43"), "/debug /pdb:demo.pdb");
    project.pack("--no-check").says(&["incomplete-debug-info", "is from another build"]);
    assert!(!project.listing("../dist").contains("debug"));
}

#[test]
#[ignore = "needs MinGW and Wine"]
fn mingws_dwarf_is_split_off_and_the_dll_still_runs() {
    let project = project();
    let long_section = r#"__attribute__((section("a_long_section_name"))) int kept = 1;"#;
    mingw_dll(&project, "demo.dll", &format!("{DEMO}\n{long_section}"), "-g -Wl,--enable-long-section-names");
    for symbols in ["strip", "split"] {
        configure(&project, &format!("library.symbols = \"{symbols}\"")).pack("--no-check");
        let sections = project.ok("x86_64-w64-mingw32-objdump -h -t ../sdk/bin/demo.dll");
        sections.says(&["a_long_section_name", "no symbols"]).never_says(&[".debug_"]);
        project.ok(&format!("{GCC} smoke.c -I../sdk/include -L../sdk/lib -ldemo -o ../use.exe"));
        wine::run(&project, "../use.exe", "../sdk/bin");
    }
    // The stripped DLL leads a tool to its debug file.
    project.ok("tar xf ../dist/*.debug.tar.gz -C ../sdk --strip-components=1");
    let address = project.out("x86_64-w64-mingw32-nm demo.dll | awk '$3 == \"demo\" { print $1 }'");
    project.ok(&format!("x86_64-w64-mingw32-addr2line -e ../sdk/bin/demo.dll {address}")).says(&["source.c:1"]);
}

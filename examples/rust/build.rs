use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let sdk = sdkpack::Fetch::from_index("index.json").run(&())?;

    let mut shim = cc::Build::new();
    shim.cpp(true).file("src/shim.cc").flags(sdk.compile_flags()).compile("shim");
    println!("cargo:rerun-if-changed=src/shim.cc");
    sdk.print_cargo_link_lines();
    sdk.print_cargo_rpath_lines();

    // OUT_DIR is <profile>/build/<package>/out, and the program goes into <profile>.
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    sdk.copy_libraries_to(out.ancestors().nth(3).ok_or("OUT_DIR lies in the target folder")?)?;
    Ok(())
}

use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bindings = PathBuf::from(std::env::var("OUT_DIR")?).join("bindings.rs");
    let Some(sdk) = sdkpack::Fetch::from_index("index.json").for_cargo()? else {
        // docs.rs has no network, and so no headers.
        std::fs::copy("src/bindings_for_docs.rs", bindings)?;
        return Ok(());
    };

    println!("cargo:rerun-if-changed=src");
    cc::Build::new().cpp(true).file("src/shim.cc").flags(sdk.compile_flags()).compile("shim");
    bindgen::builder()
        .header("src/shim.h")
        .clang_arg("-xc++")
        .clang_args(sdk.compile_flags())
        .allowlist_function("calc_evaluate|calc::Mode")
        .generate()?
        .write_to_file(bindings)?;
    Ok(())
}

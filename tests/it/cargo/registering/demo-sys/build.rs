//! Passes on what a test printed as the build script.

fn main() {
    println!("cargo:rerun-if-changed=printed");
    print!("{}", std::fs::read_to_string("printed").unwrap());
}

fn main() {
    std::process::exit(sys::demo_faults());
}

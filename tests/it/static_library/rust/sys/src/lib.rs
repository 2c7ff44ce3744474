unsafe extern "C" {
    pub safe fn demo_faults() -> i32;
}

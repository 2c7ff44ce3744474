unsafe extern "C" {
    pub safe fn demo() -> i32;
}

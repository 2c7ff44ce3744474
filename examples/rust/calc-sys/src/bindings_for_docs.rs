// What bindgen declares, for docs.rs, which links nothing.
unsafe extern "C" {
    pub fn calc_Mode() -> *const std::ffi::c_char;
    pub fn calc_evaluate(expression: *const std::ffi::c_char, value: *mut std::ffi::c_long) -> bool;
}

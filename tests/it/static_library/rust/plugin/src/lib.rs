#[unsafe(no_mangle)]
pub extern "C" fn plugin_faults() -> i32 {
    sys::demo_faults()
}

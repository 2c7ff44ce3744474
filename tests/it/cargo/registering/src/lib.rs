#[unsafe(no_mangle)]
extern "C" fn answer() -> i32 {
    demo_sys::demo()
}

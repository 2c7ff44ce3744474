fn main() {
    assert_eq!(demo_sys::demo(), 42);
}

//! The raw bindings to the calc SDK.

include!(concat!(env!("OUT_DIR"), "/bindings.rs"));

#[test]
fn the_shim_reaches_the_library() {
    let mut value = 0;
    // SAFETY: both pointers are valid for the call.
    assert!(unsafe { calc_evaluate(c"1 + 2".as_ptr(), &mut value) });
    assert_eq!(value, 3);
}

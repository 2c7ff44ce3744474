//! A safe wrapper of the calc SDK. It has no build script.

use std::ffi::{CStr, CString, c_long};

/// Works from left to right. Gives `None` for what is no expression.
///
/// ```
/// assert_eq!(calc::evaluate("2 + 3 * 4"), Some(20));
/// assert_eq!(calc::evaluate("2 +"), None);
/// ```
pub fn evaluate(expression: &str) -> Option<c_long> {
    let expression = CString::new(expression).ok()?;
    let mut value = 0;
    // SAFETY: both pointers are valid for the call, and the shim keeps neither.
    let is_valid = unsafe { calc_sys::calc_evaluate(expression.as_ptr(), &mut value) };
    is_valid.then_some(value)
}

/// The configuration that the library was built in.
pub fn mode() -> &'static CStr {
    // SAFETY: the library returns a string literal.
    unsafe { CStr::from_ptr(calc_sys::calc_Mode()) }
}

#[test]
fn the_library_is_optimised() {
    assert_eq!(mode(), c"opt");
}

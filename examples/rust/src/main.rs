use std::ffi::{CString, c_char, c_long};

unsafe extern "C" {
    fn calc_evaluate(expression: *const c_char, value: *mut c_long) -> bool;
}

fn evaluate(expression: &str) -> Option<c_long> {
    let (expression, mut value) = (CString::new(expression).ok()?, 0);
    // SAFETY: both pointers are valid for the call, and the shim keeps neither.
    unsafe { calc_evaluate(expression.as_ptr(), &mut value) }.then_some(value)
}

fn main() -> Result<(), &'static str> {
    let expression = std::env::args().nth(1).ok_or("pass an expression, such as \"2 + 3\"")?;
    println!("{}", evaluate(&expression).ok_or("that is no expression")?);
    Ok(())
}

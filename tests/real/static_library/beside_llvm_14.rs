//! Uses the JIT, and LLVM 14 through its own C API. That version has typed pointers, and the JIT's has none.

use std::ffi::{CStr, c_char, c_void};

unsafe extern "C" {
    safe fn jit_twice(number: i32) -> i32;
    safe fn LLVMInt8Type() -> *mut c_void;
    fn LLVMPointerType(pointee: *mut c_void, address_space: u32) -> *mut c_void;
    fn LLVMPrintTypeToString(printed: *mut c_void) -> *const c_char;
}

fn main() {
    // SAFETY: LLVM's own types are passed back to it, and it returns a C string.
    let pointer = unsafe { CStr::from_ptr(LLVMPrintTypeToString(LLVMPointerType(LLVMInt8Type(), 0))) };
    assert_eq!((pointer, jit_twice(21)), (c"i8*", 42));
}

//! Windows DLLs.

//! The API step on real libraries, with the linker as judge.

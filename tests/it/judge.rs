//! Every verdict on C++, held against the compiler, the linker and the loader.

//! libclang, loaded at run time.

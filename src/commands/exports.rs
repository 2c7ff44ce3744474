//! `exports`: the list of what a library should export, for other build systems.

//! The libraries that a process can have only one of. They are known by their names, as the loader knows them.

use super::link_name_of;

/// What each is, and its link names.
const RUNTIMES: [(&str, &[&str]); 9] = [
    ("an OpenMP runtime", &["gomp", "omp", "iomp5"]),
    ("a C++ runtime", &["stdc++", "c++", "c++abi"]),
    ("a compiler's runtime", &["gcc_s", "unwind", "atomic"]),
    ("a Fortran runtime", &["gfortran", "quadmath"]),
    ("a sanitizer's runtime", &["asan", "hwasan", "lsan", "tsan", "ubsan"]),
    ("the TBB runtime", &["tbb"]),
    ("an MPI runtime", &["mpi", "mpich"]),
    ("a part of the GPU's driver", &["cuda", "nvidia-ml", "GL", "EGL", "OpenCL", "vulkan"]),
    ("a Java virtual machine", &["jvm"]),
];

/// These too must not be loaded twice, though any release of one serves as well as another: allocators, and the
/// registries of types and of displays.
const SINGLETONS: [&str; 11] = [
    "jemalloc",
    "mimalloc",
    "tcmalloc",
    "tcmalloc_minimal",
    "tbbmalloc",
    "tbbmalloc_proxy",
    "glib-2.0",
    "gobject-2.0",
    "gio-2.0",
    "X11",
    "xcb",
];

/// What kind of runtime the library with this SONAME or file name is, if it is one.
pub(crate) fn runtime_called(name: &str) -> Option<&'static str> {
    let link_name = link_name_of(name);
    if link_name.starts_with("python3.") {
        return Some("a Python interpreter");
    }
    RUNTIMES.iter().find(|(_, names)| names.contains(&link_name)).map(|(runtime, _)| *runtime)
}

pub(super) fn must_be_loaded_once(name: &str) -> bool {
    runtime_called(name).is_some() || SINGLETONS.contains(&link_name_of(name))
}

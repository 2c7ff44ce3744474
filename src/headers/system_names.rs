//! The header names that belong to a language or a platform. Each matches some unrelated file in
//! a large tree (`time.h` and `absl/time/time.h`), so no include dir is inferred from them.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

const CPP: &str = "algorithm any array atomic barrier bit bitset cassert ccomplex cctype cerrno cfenv cfloat charconv
    chrono cinttypes ciso646 climits clocale cmath codecvt compare complex concepts condition_variable contracts
    coroutine csetjmp csignal cstdalign cstdarg cstdbool cstddef cstdint cstdio cstdlib cstring ctgmath ctime cuchar
    cwchar cwctype debugging deque exception execution expected filesystem flat_map flat_set format forward_list
    fstream functional future generator hazard_pointer hive initializer_list inplace_vector iomanip ios iosfwd iostream
    istream iterator latch limits linalg list locale map mdspan memory memory_resource meta mutex new numbers numeric
    optional ostream print queue random ranges ratio rcu regex scoped_allocator semaphore set shared_mutex simd
    source_location span spanstream sstream stack stacktrace stdexcept stdfloat stop_token streambuf string string_view
    strstream syncstream system_error text_encoding thread tuple type_traits typeindex typeinfo unordered_map
    unordered_set utility valarray variant vector version __config";

/// ISO C and POSIX, each without its `.h`.
const C: &str = "aio assert complex cpio ctype dirent dlfcn endian errno fcntl features fenv float fmtmsg fnmatch ftw
    glob grp iconv inttypes iso646 langinfo libgen libintl limits locale math monetary mqueue ndbm netdb nl_types poll
    pthread pwd regex sched search semaphore setjmp signal spawn stdalign stdarg stdatomic stdbit stdbool stdckdint
    stddef stdint stdio stdlib stdnoreturn string strings syslog tar termios tgmath threads time uchar ucontext ulimit
    unistd utime utmpx wchar wctype wordexp";

/// What C libraries have beyond the standards, each without its `.h`.
const C_LIBRARY: &str = "aliases alloca ar argp argz byteswap crypt elf envz err error execinfo fpu_control fstab fts
    getopt gshadow ieee754 ifaddrs lastlog link malloc mcheck memory mntent obstack paths printf pty re_comp resolv
    shadow stdc-predef stdio_ext syscall sysexits termio thread_db ttyent utmp values wait xlocale
    conio direct io process share";

/// What systems, compilers and GPU toolkits bring, each without its `.h`.
const PLATFORM: &str =
    "cxxabi unwind cpuid mm_malloc mm3dnow omp openacc quadmath varargs altivec msa htmxlintrin s390intrin vecintrin
    riscv_vector wasm_simd128 ptrauth hexagon_types hvx_hexagon_protos
    Availability AvailabilityMacros TargetConditionals crt_externs libproc libunwind
    windows Windows winsock winsock2 ws2tcpip winapifamily winbase windef winerror winnt sdkddkver basetsd BaseTsd
    crtdbg dbghelp psapi sal shlobj tchar objbase wincrypt bcrypt excpt eh
    cuda cuda_runtime cuda_runtime_api cuda_fp16 cuda_bf16 cuda_fp8 cuComplex math_constants vector_types
    driver_types device_launch_parameters";

const PLATFORM_FOLDERS: &str = "sys bits gnu linux asm asm-generic arpa netinet netinet6 netpacket scsi mach
    mach-o machine libkern malloc dispatch xlocale objc CoreFoundation Foundation android emscripten zircon sanitizer
    tr1 hip CL sycl";

/// These folders are the system's, but projects have folders of the same names too.
const PLATFORM_FILES: &str = "experimental/filesystem experimental/optional experimental/string_view experimental/simd
    experimental/coroutine experimental/source_location experimental/memory_resource experimental/type_traits
    ext/hash_map ext/hash_set ext/stdio_filebuf.h ext/stdio_sync_filebuf.h ext/atomicity.h ext/rope ext/algorithm
    ext/numeric ext/functional ext/type_traits.h ext/alloc_traits.h parallel/algorithm parallel/numeric debug/debug.h
    os/log.h os/lock.h os/signpost.h net/bpf.h net/ethernet.h net/if.h net/if_arp.h net/if_dl.h net/if_packet.h
    net/if_types.h net/route.h rpc/netdb.h rpc/rpc.h rpc/types.h rpc/xdr.h";

const ARM_INTRINSICS: &str =
    "arm_neon arm64_neon arm_acle arm_sve arm_sme arm_mve arm_fp16 arm_bf16 arm_neon_sve_bridge";

struct SystemNames {
    cpp: FxHashSet<&'static str>,
    c_stems: FxHashSet<&'static str>,
    c_library_stems: FxHashSet<&'static str>,
    platform_stems: FxHashSet<&'static str>,
    platform_folders: FxHashSet<&'static str>,
    platform_files: FxHashSet<&'static str>,
}

static NAMES: LazyLock<SystemNames> = LazyLock::new(|| SystemNames {
    cpp: CPP.split_whitespace().collect(),
    c_stems: C.split_whitespace().collect(),
    c_library_stems: C_LIBRARY.split_whitespace().collect(),
    platform_stems: PLATFORM.split_whitespace().chain(ARM_INTRINSICS.split_whitespace()).collect(),
    platform_folders: PLATFORM_FOLDERS.split_whitespace().collect(),
    platform_files: PLATFORM_FILES.split_whitespace().collect(),
});

/// ISO C++, ISO C and POSIX.
pub(crate) fn is_standard(spelling: &str) -> bool {
    NAMES.cpp.contains(spelling) || spelling.strip_suffix(".h").is_some_and(|stem| NAMES.c_stems.contains(stem))
}

/// A header that every consumer has with its C or C++ library, and that the SDK's own must not hide.
pub(crate) fn is_of_runtime_library(spelling: &str) -> bool {
    is_standard(spelling) || spelling.strip_suffix(".h").is_some_and(|stem| NAMES.c_library_stems.contains(stem))
}

/// A standard header, or one that a system, a compiler or a GPU toolkit brings.
pub(crate) fn is_system(spelling: &str) -> bool {
    if let Some((folder, _)) = spelling.split_once('/') {
        return NAMES.platform_folders.contains(folder) || NAMES.platform_files.contains(spelling);
    }
    let is_platform = |stem: &str| NAMES.platform_stems.contains(stem) || stem.ends_with("intrin");
    is_of_runtime_library(spelling) || spelling.strip_suffix(".h").is_some_and(is_platform)
}

/// The headers of ISO C and POSIX.
pub(crate) fn standard_c_headers() -> impl Iterator<Item = String> {
    C.split_whitespace().map(|stem| format!("{stem}.h"))
}

//! The stable code of each kind of finding.

macro_rules! codes {
    ($($name:ident = $text:literal, $allowable:literal;)*) => {
        /// Every kind of finding. docs/commands.md describes each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Code { $($name),* }

        impl Code {
            /// Each code, and whether a manifest may allow it.
            const ALL: &[(&str, bool)] = &[$(($text, $allowable)),*];

            pub(crate) fn as_str(self) -> &'static str {
                match self { $(Self::$name => $text),* }
            }
        }
    };
}

impl Code {
    pub(crate) fn exists(code: &str) -> bool {
        Self::ALL.iter().any(|(known, _)| *known == code)
    }

    /// The codes that `findings.allow` may list.
    pub(crate) fn allowable() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().filter(|(_, is_allowable)| *is_allowable).map(|(code, _)| *code)
    }
}

// A new code needs a row in docs/commands.md and a snapshot in tests/it/snapshots/findings. A test asks for both.
// `true` says that a manifest may allow it.
codes! {
    Usage = "usage", false;
    Io = "io", false;
    BadManifest = "bad-manifest", false;
    MissingTool = "missing-tool", false;
    ToolFailed = "tool-failed", false;
    InputChanged = "input-changed", false;
    Limit = "limit", false;
    LostHeader = "lost-header", true;
    BadEncoding = "bad-encoding", true;
    NoMatch = "no-match", true;
    AmbiguousInclude = "ambiguous-include", false;
    DoubtfulInclude = "doubtful-include", true;
    PathConflict = "path-conflict", false;
    CaseConflict = "case-conflict", true;
    IncludeChanged = "include-changed", true;
    ComputedInclude = "computed-include", true;
    NotInTree = "not-in-tree", true;
    NotADependency = "not-a-dependency", true;
    AbsoluteInclude = "absolute-include", true;
    VersionMismatch = "version-mismatch", true;
    UnshippedData = "unshipped-data", true;
    ShadowedLibrary = "shadowed-library", true;
    BadLibrary = "bad-library", false;
    CannotEdit = "cannot-edit", false;
    AlreadyStripped = "already-stripped", true;
    IncompleteDebugInfo = "incomplete-debug-info", true;
    WrongTarget = "wrong-target", false;
    MissingLibrary = "missing-library", true;
    UndefinedSymbol = "undefined-symbol", true;
    UnverifiedSymbol = "unverified-symbol", true;
    ForeignRunpath = "foreign-runpath", true;
    ExecutableStack = "executable-stack", true;
    TextRelocations = "text-relocations", true;
    NotPic = "not-pic", true;
    DroppedLinkopt = "dropped-linkopt", true;
    StaticTls = "static-tls", true;
    PageAlignment = "page-alignment", true;
    ExportedCopy = "exported-copy", true;
    BundledRuntime = "bundled-runtime", true;
    DuplicateState = "duplicate-state", true;
    FastMath = "fast-math", true;
    UnshippedPlugin = "unshipped-plugin", true;
    PrivateSymbol = "private-symbol", true;
    MisalignedSegment = "misaligned-segment", true;
    StaleSignature = "stale-signature", true;
    DebugRuntime = "debug-runtime", true;
    WindowsPath = "windows-path", true;
    WindowsMacro = "windows-macro", true;
    LostSignature = "lost-signature", true;
    AbiMismatch = "abi-mismatch", true;
    Requirement = "requirement", false;
    NoLicense = "no-license", true;
    CompileFailed = "compile-failed", false;
    LinkFailed = "link-failed", false;
    LoadFailed = "load-failed", false;
    RunFailed = "run-failed", false;
    HostHeader = "host-header", true;
    HostLibrary = "host-library", true;
    NotExported = "not-exported", true;
    FlagMismatch = "flag-mismatch", true;
    OverlayMismatch = "overlay-mismatch", true;
    AssertsOff = "asserts-off", true;
    MultipleDefinition = "multiple-definition", true;
    NotC = "not-c", true;
    ClangRejects = "clang-rejects", true;
    NotRun = "not-run", true;
    UncheckedArchive = "unchecked-archive", false;
    Strict = "strict", false;
    BadArchive = "bad-archive", false;
    UnsafeArchive = "unsafe-archive", false;
    WrongDigest = "wrong-digest", false;
    NewerFormat = "newer-format", false;
    BadRelease = "bad-release", false;
    NoArchive = "no-archive", false;
    HostTooOld = "host-too-old", false;
    Download = "download", false;
    NotOurs = "not-ours", false;
}

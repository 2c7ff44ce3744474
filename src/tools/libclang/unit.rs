//! One parsed source with all that it includes, and places in it.

use std::ffi::{CString, c_int, c_uint, c_ulong};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::ptr::null_mut;

use clang_sys::*;

use super::{Cursor, into_string};

/// What to parse.
pub(crate) struct ParseRequest<'a> {
    /// The name that diagnostics give it. No such file need exist.
    pub name: &'a str,
    pub text: &'a str,
    /// Files, by their paths, that are read with other contents than they have on disk.
    pub replaced: &'a [(String, Vec<u8>)],
    /// As for `clang`, without the program and the source.
    pub arguments: &'a [String],
    /// Halves the time, but a function that has a body no longer counts as defined.
    pub skip_bodies: bool,
}

/// A translation unit.
pub(crate) struct Unit {
    index: CXIndex,
    raw: CXTranslationUnit,
}

/// A file that a unit read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct File<'u> {
    raw: CXFile,
    unit: PhantomData<&'u Unit>,
}

/// A line of a file. For what a macro made, it is the line that uses the macro.
#[derive(Clone, Copy)]
pub(crate) struct Location<'u> {
    pub file: File<'u>,
    pub line: usize,
}

type Inclusion<'u> = (File<'u>, Option<Location<'u>>);

/// An error in the source or in the arguments.
pub(crate) struct Diagnostic<'u> {
    pub message: String,
    /// `None` if it is about the arguments.
    pub location: Option<Location<'u>>,
    /// Where its notes point, such as to the uses that made a template's instance.
    pub related: Vec<Location<'u>>,
}

impl Unit {
    pub(super) fn parse(source: &ParseRequest<'_>) -> Result<Self, String> {
        let c_string = |text: &str| CString::new(text).map_err(|_| format!("{text:?} holds a NUL"));
        let name = c_string(source.name)?;
        let arguments = source.arguments.iter().map(|argument| c_string(argument)).collect::<Result<Vec<_>, _>>()?;
        let argv: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        let paths = source.replaced.iter().map(|(path, _)| c_string(path)).collect::<Result<Vec<_>, _>>()?;
        let contents = source.replaced.iter().map(|(_, contents)| contents.as_slice());
        let unsaved = |(path, bytes): (&CString, &[u8])| CXUnsavedFile {
            Filename: path.as_ptr(),
            Contents: bytes.as_ptr().cast(),
            Length: bytes.len() as c_ulong,
        };
        let mut files: Vec<_> =
            paths.iter().zip(contents).chain([(&name, source.text.as_bytes())]).map(unsaved).collect();
        let bodies = if source.skip_bodies { CXTranslationUnit_SkipFunctionBodies } else { CXTranslationUnit_None };
        let options = CXTranslationUnit_KeepGoing | bodies;

        let index = unsafe { clang_createIndex(0, 0) };
        let mut raw = null_mut();
        let argc = argv.len() as c_int;
        let (files, file_count) = (files.as_mut_ptr(), files.len() as c_uint);
        let code = unsafe {
            clang_parseTranslationUnit2(index, name.as_ptr(), argv.as_ptr(), argc, files, file_count, options, &mut raw)
        };
        let unit = Self { index, raw };
        if code == CXError_Success {
            Ok(unit)
        } else if code == CXError_Crashed {
            Err("libclang crashed on the headers".to_owned())
        } else {
            Err("libclang does not take the SDK's flags or target".to_owned())
        }
    }

    /// The cursor whose children are the declarations at file scope.
    pub(crate) fn root(&self) -> Cursor<'_> {
        Cursor::of_raw(unsafe { clang_getTranslationUnitCursor(self.raw) })
    }

    pub(crate) fn errors(&self) -> Vec<Diagnostic<'_>> {
        let mut errors = Vec::new();
        for index in 0..unsafe { clang_getNumDiagnostics(self.raw) } {
            let raw = unsafe { clang_getDiagnostic(self.raw, index) };
            let severity = unsafe { clang_getDiagnosticSeverity(raw) };
            if severity >= CXDiagnostic_Error {
                errors.push(Diagnostic {
                    message: into_string(unsafe { clang_getDiagnosticSpelling(raw) }),
                    location: Location::of_raw(unsafe { clang_getDiagnosticLocation(raw) }),
                    related: related_locations(raw),
                });
            }
            unsafe { clang_disposeDiagnostic(raw) };
        }
        errors
    }

    /// The source and each file that it includes, directly or not. One without a guard may come several times.
    pub(crate) fn files(&self) -> Vec<File<'_>> {
        self.inclusions().into_iter().map(|(file, _)| file).collect()
    }

    /// [`Self::files`], each with the line that includes it.
    pub(crate) fn inclusions(&self) -> Vec<Inclusion<'_>> {
        extern "C" fn collect(raw: CXFile, stack: *mut CXSourceLocation, depth: c_uint, data: CXClientData) {
            let includer = if depth > 0 { Location::of_raw(unsafe { *stack }) } else { None };
            unsafe { &mut *data.cast::<Vec<Inclusion<'_>>>() }.push((File { raw, unit: PhantomData }, includer));
        }
        let mut inclusions: Vec<Inclusion<'_>> = Vec::new();
        unsafe { clang_getInclusions(self.raw, collect, (&raw mut inclusions).cast()) };
        inclusions
    }
}

fn related_locations<'u>(diagnostic: CXDiagnostic) -> Vec<Location<'u>> {
    let notes = unsafe { clang_getChildDiagnostics(diagnostic) };
    let mut locations = Vec::new();
    for index in 0..unsafe { clang_getNumDiagnosticsInSet(notes) } {
        let note = unsafe { clang_getDiagnosticInSet(notes, index) };
        if !into_string(unsafe { clang_getDiagnosticSpelling(note) }).starts_with("in file included from") {
            locations.extend(Location::of_raw(unsafe { clang_getDiagnosticLocation(note) }));
        }
    }
    locations
}

impl Drop for Unit {
    fn drop(&mut self) {
        // The first takes the null of a parse that failed.
        unsafe { clang_disposeTranslationUnit(self.raw) };
        unsafe { clang_disposeIndex(self.index) };
    }
}

impl File<'_> {
    /// As the include search spelled it.
    pub(crate) fn path(self) -> PathBuf {
        into_string(unsafe { clang_getFileName(self.raw) }).into()
    }
}

impl Location<'_> {
    pub(super) fn of_raw(raw: CXSourceLocation) -> Option<Self> {
        let mut file = null_mut();
        let mut line = 0;
        unsafe { clang_getExpansionLocation(raw, &mut file, &mut line, null_mut(), null_mut()) };
        (!file.is_null()).then_some(Self { file: File { raw: file, unit: PhantomData }, line: line as usize })
    }
}

//! What lets an ELF library load here, but may not at a consumer's.

use goblin::elf::header::{EM_AARCH64, EM_X86_64};
use goblin::elf::reloc::R_AARCH64_TLS_TPREL;
use goblin::elf64::dynamic::*;
use goblin::elf64::program_header::{PF_X, PT_GNU_STACK};
use goblin::elf64::reloc::r_type;

use super::file::ElfFile;
use super::startup;
use crate::base::finding::{Code, Finding};
use crate::library::Library;
use crate::library::bytes::Parsed;

pub(super) fn find(elf: &ElfFile<'_>, library: &Library) -> Parsed<Vec<Finding>> {
    let mut findings = Vec::new();
    let mut warn = |code: Code, problem: &str, fix: &str| {
        findings
            .push(Finding::warning(code, format!("{} {problem}", library.name)).about([library.subject()]).fix(fix));
    };
    if has_executable_stack(elf) {
        let problem = "asks for an executable stack, which dlopen refuses from glibc 2.41 on";
        warn(Code::ExecutableStack, problem, "link with -Wl,-z,noexecstack");
    }
    if has_flag(elf, DF_TEXTREL) || elf.tag(DT_TEXTREL).is_some() {
        let problem = "has text relocations, which SELinux and musl refuse";
        warn(Code::TextRelocations, problem, "compile all of it with -fPIC");
    }
    if has_static_tls(elf)? {
        let problem = "uses static TLS, so dlopen can fail for lack of room";
        warn(Code::StaticTls, problem, "compile without -ftls-model=initial-exec");
    }
    if elf.header.e_machine == EM_AARCH64 && elf.loads().any(|segment| segment.p_align < 16 << 10) {
        let problem = "has segments aligned under 16K, so kernels with larger pages cannot load it";
        warn(Code::PageAlignment, problem, "link with -Wl,-z,max-page-size=65536");
    }
    if has_misaligned_segment(elf) {
        let problem = "has a segment whose address and file offset are not aligned alike, which the loader refuses";
        let fix = "pack it as the linker wrote it; strip after an old patchelf is the usual cause";
        warn(Code::MisalignedSegment, problem, fix);
    }
    if startup::flushes_subnormals(elf)? {
        let problem =
            "has start-up code from -ffast-math, which flushes subnormal numbers to zero in the whole process";
        let fix =
            "link without -ffast-math, -Ofast and -funsafe-math-optimizations; they may stay among the compile flags";
        warn(Code::FastMath, problem, fix);
    }
    findings.extend(private_symbols(elf, library)?);
    Ok(findings)
}

/// glibc's parts share these among themselves, and any update may change them.
fn private_symbols(elf: &ElfFile<'_>, library: &Library) -> Parsed<Option<Finding>> {
    const VERSION: &str = "GLIBC_PRIVATE";
    if !elf.required_versions()?.iter().any(|version| version == VERSION) {
        return Ok(None);
    }
    let private = library.imports()?.into_iter().filter(|import| import.version.as_deref() == Some(VERSION));
    let mut names: Vec<String> = private.map(|import| import.name).collect();
    names.sort();
    let message = format!("{} needs {VERSION}, so it may work only with the very glibc that built it", library.name);
    let fix = "use glibc's public functions in their place, and link none of its static archives, such as libpthread.a";
    let subjects: Vec<String> = names.iter().map(|name| format!("{}: {name}", library.subject())).collect();
    Ok(Some(Finding::warning(Code::PrivateSymbol, message).about(subjects).some_notes(names).fix(fix)))
}

fn has_flag(elf: &ElfFile<'_>, flag: u64) -> bool {
    elf.tag(DT_FLAGS).unwrap_or(0) & flag != 0
}

fn has_executable_stack(elf: &ElfFile<'_>) -> bool {
    let stack = elf.segments.iter().find(|segment| segment.p_type == PT_GNU_STACK);
    stack.map_or(elf.header.e_machine == EM_X86_64, |stack| stack.p_flags & PF_X != 0)
}

fn has_static_tls(elf: &ElfFile<'_>) -> Parsed<bool> {
    let mut found = has_flag(elf, DF_STATIC_TLS);
    // GNU ld sets that flag on x86-64 only, so elsewhere the relocations must tell.
    if elf.header.e_machine == EM_AARCH64 {
        elf.each_relocation(|relocation| found |= r_type(relocation.r_info) == R_AARCH64_TLS_TPREL)?;
    }
    Ok(found)
}

/// A segment is mapped in whole pages, so it must start at the same place in a page of the file and of memory.
fn has_misaligned_segment(elf: &ElfFile<'_>) -> bool {
    const SMALLEST_PAGE: u64 = 4 << 10;
    elf.loads().any(|segment| segment.p_vaddr.abs_diff(segment.p_offset) % segment.p_align.max(SMALLEST_PAGE) != 0)
}

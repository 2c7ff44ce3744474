//! What lets an ELF library load here, but may not at a consumer's.

use goblin::elf::header::{EM_AARCH64, EM_X86_64};
use goblin::elf::reloc::R_AARCH64_TLS_TPREL;
use goblin::elf64::dynamic::*;
use goblin::elf64::program_header::{PF_X, PT_GNU_STACK};
use goblin::elf64::reloc::r_type;

use super::file::ElfFile;
use super::{startup, symbols};
use crate::base::finding::{Code, Finding};
use crate::library::bytes::Parsed;
use crate::library::{Library, SymbolSet};

struct Hazard {
    code: Code,
    is_present: fn(&ElfFile<'_>) -> Parsed<bool>,
    /// Follows the library's name.
    problem: &'static str,
    fix: &'static str,
}

const HAZARDS: &[Hazard] = &[
    Hazard {
        code: Code::ExecutableStack,
        is_present: has_executable_stack,
        problem: "asks for an executable stack, which dlopen refuses from glibc 2.41 on",
        fix: "link with -Wl,-z,noexecstack",
    },
    Hazard {
        code: Code::TextRelocations,
        is_present: has_text_relocations,
        problem: "has text relocations, which SELinux and musl refuse",
        fix: "compile all of it with -fPIC",
    },
    Hazard {
        code: Code::StaticTls,
        is_present: has_static_tls,
        problem: "uses static TLS, so dlopen can fail for lack of room",
        fix: "compile without -ftls-model=initial-exec",
    },
    Hazard {
        code: Code::PageAlignment,
        is_present: needs_small_pages,
        problem: "has segments aligned under 16K, so kernels with larger pages cannot load it",
        fix: "link with -Wl,-z,max-page-size=65536",
    },
    Hazard {
        code: Code::MisalignedSegment,
        is_present: has_misaligned_segment,
        problem: "has a segment whose address and file offset are not aligned alike, which the loader refuses",
        fix: "pack it as the linker wrote it; strip after an old patchelf is the usual cause",
    },
    Hazard {
        code: Code::FastMath,
        is_present: startup::flushes_subnormals,
        problem: "has start-up code from -ffast-math, which flushes subnormal numbers to zero in the whole process",
        fix: "link without -ffast-math, -Ofast and -funsafe-math-optimizations; they may stay among the compile flags",
    },
];

pub(super) fn find(elf: &ElfFile<'_>, library: &Library) -> Parsed<Vec<Finding>> {
    let mut findings = Vec::new();
    for Hazard { code, is_present, problem, fix } in HAZARDS {
        if is_present(elf)? {
            findings.push(
                Finding::warning(*code, format!("{} {problem}", library.name)).about([library.subject()]).fix(*fix),
            );
        }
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
    let mut names = Vec::new();
    symbols::each(elf, SymbolSet::Imports, &mut |symbol| {
        if symbol.version == Some(VERSION) {
            names.push(symbol.name.to_owned());
        }
    })?;
    names.sort();
    let message = format!("{} needs {VERSION}, so it may work only with the very glibc that built it", library.name);
    let fix = "use glibc's public functions in their place, and link none of its static archives, such as libpthread.a";
    let subjects: Vec<String> = names.iter().map(|name| format!("{}: {name}", library.subject())).collect();
    Ok(Some(Finding::warning(Code::PrivateSymbol, message).about(subjects).some_notes(names).fix(fix)))
}

fn has_flag(elf: &ElfFile<'_>, flag: u64) -> bool {
    elf.tag(DT_FLAGS).unwrap_or(0) & flag != 0
}

fn has_executable_stack(elf: &ElfFile<'_>) -> Parsed<bool> {
    Ok(match elf.segments.iter().find(|segment| segment.p_type == PT_GNU_STACK) {
        Some(stack) => stack.p_flags & PF_X != 0,
        None => elf.header.e_machine == EM_X86_64,
    })
}

fn has_text_relocations(elf: &ElfFile<'_>) -> Parsed<bool> {
    Ok(has_flag(elf, DF_TEXTREL) || elf.tag(DT_TEXTREL).is_some())
}

fn has_static_tls(elf: &ElfFile<'_>) -> Parsed<bool> {
    let mut found = has_flag(elf, DF_STATIC_TLS);
    // GNU ld sets that flag on x86-64 only, so elsewhere the relocations must tell.
    if elf.header.e_machine == EM_AARCH64 {
        elf.each_relocation(|relocation| found |= r_type(relocation.r_info) == R_AARCH64_TLS_TPREL)?;
    }
    Ok(found)
}

fn needs_small_pages(elf: &ElfFile<'_>) -> Parsed<bool> {
    Ok(elf.header.e_machine == EM_AARCH64 && elf.loads().any(|segment| segment.p_align < 16 << 10))
}

/// A segment is mapped in whole pages, so it must start at the same place in a page of the file and of memory.
fn has_misaligned_segment(elf: &ElfFile<'_>) -> Parsed<bool> {
    const SMALLEST_PAGE: u64 = 4 << 10;
    Ok(elf.loads().any(|segment| segment.p_vaddr.abs_diff(segment.p_offset) % segment.p_align.max(SMALLEST_PAGE) != 0))
}

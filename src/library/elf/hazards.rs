//! What lets an ELF library load here, but may not at a consumer's.

use goblin::elf::header::{EM_AARCH64, EM_X86_64};
use goblin::elf::reloc::R_AARCH64_TLS_TPREL;
use goblin::elf64::dynamic::*;
use goblin::elf64::program_header::{PF_X, PT_GNU_STACK};
use goblin::elf64::reloc::{Rela, SIZEOF_RELA, r_type};

use super::file::ElfFile;
use crate::base::finding::{Code, Finding};
use crate::library::Library;
use crate::library::bytes::{Parsed, each_record};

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
];

pub(super) fn find(elf: &ElfFile<'_>, library: &Library) -> Parsed<Vec<Finding>> {
    let mut findings = Vec::new();
    for Hazard { code, is_present, problem, fix } in HAZARDS {
        if is_present(elf)? {
            findings.push(Finding::warning(*code, format!("{} {problem}", library.name)).fix(*fix));
        }
    }
    Ok(findings)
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
    if elf.header.e_machine == EM_AARCH64
        && let Some(table) = elf.table(DT_RELA)?
    {
        let count = elf.tag(DT_RELASZ).unwrap_or(0) / SIZEOF_RELA as u64;
        each_record(elf.content, table, count, "relocation table", |relocation: Rela| {
            found |= r_type(relocation.r_info) == R_AARCH64_TLS_TPREL;
        })?;
    }
    Ok(found)
}

fn needs_small_pages(elf: &ElfFile<'_>) -> Parsed<bool> {
    Ok(elf.header.e_machine == EM_AARCH64 && elf.loads().any(|segment| segment.p_align < 16 << 10))
}

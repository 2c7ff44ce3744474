//! What keeps a Mach-O library from loading. Only a Mac would show it otherwise.

use goblin::mach::constants::cputype::CPU_TYPE_ARM64;

use super::file::{MachOSlice, any_slice, slices};
use super::sign;
use crate::base::finding::{Code, Finding};
use crate::library::Library;
use crate::library::bytes::{Parsed, until_nul};

pub(super) fn find(library: &Library) -> Parsed<Vec<Finding>> {
    let name = &library.name;
    let mut findings = Vec::new();
    if let Some(segment) = slices(&library.content)?.iter().find_map(misaligned_segment) {
        let message = format!("{name} has a misaligned segment, {segment}, which the loader cannot map");
        let fix = "link it without -segalign, and pack it as the linker wrote it";
        findings.push(Finding::warning(Code::MisalignedSegment, message).fix(fix));
    }
    if any_slice(&library.content, sign::is_stale)? {
        let message = format!("{name} has a signature that does not match its bytes, so macOS kills what loads it");
        findings.push(Finding::warning(Code::StaleSignature, message).fix("pack it again, which signs it anew"));
    }
    Ok(findings)
}

/// For a library that came with a stale signature. The new one would vouch for damage too.
pub(super) fn signed_anew(name: &str) -> Finding {
    let message = format!("{name} was changed after it was signed, and ships with a new ad hoc signature");
    let fix = "if the change was meant, run `codesign --force --sign -` on it afterwards; if not, build it again";
    Finding::warning(Code::StaleSignature, message).fix(fix)
}

fn misaligned_segment(slice: &MachOSlice) -> Option<String> {
    let page_size = if slice.header.cputype == CPU_TYPE_ARM64 { 16 << 10 } else { 4 << 10 };
    let headers = slice.segments.iter().map(|segment| &segment.header);
    let mut mapped = headers.filter(|header| header.vmsize > 0 && header.filesize > 0);
    let header = mapped.find(|header| header.fileoff % page_size != 0 || header.vmaddr % page_size != 0)?;
    Some(until_nul(&header.segname).into_owned())
}

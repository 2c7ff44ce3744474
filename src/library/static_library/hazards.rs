//! What a static library's objects would do to the programs and shared libraries that link them.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::each_object;
use crate::base::finding::{Code, Finding};
use crate::base::text::count;
use crate::library::bytes::Parsed;
use crate::library::objects::ObjectHazard;
use crate::library::{Library, name_key};

pub(super) fn find(library: &Library) -> Parsed<Vec<Finding>> {
    // A symbol is hidden in a link if any of its objects says so.
    let mut hidden = FxHashSet::default();
    each_object(&library.content, |_, object| {
        object.each_global(&mut |symbol, is_visible| hidden.extend((!is_visible).then(|| name_key(symbol.name))));
        Ok(())
    })?;
    let mut objects_with: BTreeMap<ObjectHazard, Vec<String>> = BTreeMap::new();
    each_object(&library.content, |name, object| {
        for hazard in object.hazards(&|symbol| hidden.contains(&name_key(symbol)))? {
            objects_with.entry(hazard).or_default().push(name.to_owned());
        }
        Ok(())
    })?;
    Ok(objects_with.into_iter().map(|(hazard, objects)| finding(library, hazard, objects)).collect())
}

fn finding(library: &Library, hazard: ObjectHazard, objects: Vec<String>) -> Finding {
    const AS_PIC: &str = "compile with -fPIC, as Bazel does with --force_pic and CMake with POSITION_INDEPENDENT_CODE";
    let (code, problem, fix) = match hazard {
        ObjectHazard::FixedAddress => {
            (Code::NotPic, "code for a fixed address, so only a program that is linked with -no-pie can use it", AS_PIC)
        }
        ObjectHazard::ProgramsOnly => {
            (Code::NotPic, "code for programs only, so no shared library, such as a NIF, can link it", AS_PIC)
        }
        ObjectHazard::ExecutableStack => (
            Code::ExecutableStack,
            "no note that forbids an executable stack, so what links it gets one",
            "assemble with -Wa,--noexecstack",
        ),
    };
    let message = format!("{} has {} with {problem}", library.name, count(objects.len(), "object"));
    Finding::warning(code, message).about([library.subject()]).some_notes(objects).fix(fix)
}

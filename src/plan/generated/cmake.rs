//! The files that `find_package` reads.

use super::backslashed;
use crate::format::{Role, standard_year};
use crate::plan::Plan;

/// One item of a list, inside a quoted argument that generator expressions are expanded in.
fn item(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$").replace(r"\$<", r"$<1:$><").replace(';', r"\;")
}

/// Such as `cxx_std_17`.
fn feature(std: &str) -> Option<String> {
    Some(format!("{}_std_{}", if std.contains("++") { "cxx" } else { "c" }, standard_year(std)?))
}

pub(super) fn config(plan: &Plan<'_>) -> String {
    let (name, flags) = (&plan.package.name, &plan.flags);
    // CMake drops or splits definitions that hold other characters, but passes options on as they are.
    let is_simple = |define: &&String| define.chars().all(|c| c.is_ascii_alphanumeric() || "_=.+-".contains(c));
    let definitions = flags.defines.iter().filter(is_simple).cloned().collect::<Vec<_>>().join(";");
    let options = flags
        .defines
        .iter()
        .filter(|define| !is_simple(define))
        .map(|define| format!("-D{define}"))
        .chain(flags.cflags.iter().cloned());
    // One SHELL: item, or CMake would drop the second of two equal flags.
    let options = options.map(|option| backslashed(&option, " \t\"'\\")).collect::<Vec<_>>().join(" ");
    let options = if options.is_empty() { options } else { item(&format!("SHELL:{options}")) };

    let needed = plan
        .bundle
        .members
        .iter()
        .filter(|member| member.role == Role::Needed)
        .map(|member| format!("${{_sdk}}/lib/{}", member.file));
    let libraries =
        needed.chain(plan.manifest.consumer.cmake.values().flatten().cloned()).collect::<Vec<_>>().join(";");
    let dependencies: String =
        plan.manifest.consumer.cmake.keys().map(|package| format!("find_dependency({package})\n")).collect();
    let (main, soname, features) =
        (&plan.bundle.members[0].file, plan.bundle.members[0].soname(), feature(&flags.std).unwrap_or_default());
    format!(
        r#"include(CMakeFindDependencyMacro)
{dependencies}
if(NOT TARGET {name}::{name})
  get_filename_component(_sdk "${{CMAKE_CURRENT_LIST_DIR}}/../../.." ABSOLUTE)
  add_library({name}::{name} SHARED IMPORTED)
  set_target_properties({name}::{name} PROPERTIES
    IMPORTED_LOCATION "${{_sdk}}/lib/{main}"
    IMPORTED_SONAME "{soname}"
    INTERFACE_INCLUDE_DIRECTORIES "${{_sdk}}/include"
    INTERFACE_COMPILE_FEATURES "{features}"
    INTERFACE_COMPILE_DEFINITIONS "{definitions}"
    INTERFACE_COMPILE_OPTIONS "{options}"
    INTERFACE_LINK_LIBRARIES "{libraries}")
  unset(_sdk)
endif()
"#
    )
}

/// CMake's `SameMajorVersion`: this version serves any that is no newer and has the same major number.
pub(super) fn version(plan: &Plan<'_>) -> String {
    let version = &plan.package.version;
    let version =
        version.strip_prefix('v').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())).unwrap_or(version);
    let major: u64 =
        version.split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse().ok()).unwrap_or(0);
    format!(
        r#"set(PACKAGE_VERSION "{version}")
set(PACKAGE_VERSION_COMPATIBLE FALSE)
if(PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)
  # Too old.
elseif(PACKAGE_FIND_VERSION_RANGE)
  if(PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION_MAX
     OR (PACKAGE_FIND_VERSION_RANGE_MAX STREQUAL "INCLUDE" AND PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION_MAX))
    set(PACKAGE_VERSION_COMPATIBLE TRUE)
  endif()
elseif(PACKAGE_FIND_VERSION_MAJOR EQUAL {major})
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
  if(PACKAGE_FIND_VERSION STREQUAL PACKAGE_VERSION)
    set(PACKAGE_VERSION_EXACT TRUE)
  endif()
endif()
"#
    )
}

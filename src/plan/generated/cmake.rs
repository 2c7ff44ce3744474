//! The files that `find_package` and `FetchContent` read.

use std::collections::{BTreeMap, BTreeSet};

use super::{ConsumerInterface, backslashed};
use crate::base::text::identifier;
use crate::format::{BinaryFormat, Flags, KEEP_LIBRARIES, Role, standard_year};
use crate::library::Bundled;

/// `dependencies` are other CMake packages, each with the targets to link. `data_files` are paths in the SDK.
pub(super) fn config(
    sdk: &ConsumerInterface<'_>,
    dependencies: &BTreeMap<String, Vec<String>>,
    data_files: &[String],
) -> String {
    let name = &sdk.package.name;
    let find_dependencies: String =
        dependencies.keys().map(|package| format!("find_dependency({package})\n")).collect();
    let other_dlls: String = other_dlls(sdk).iter().map(|dll| dll_target(sdk, dll)).collect();
    let location = location(sdk, &sdk.libraries[0]);
    let features = compile_feature(sdk.flags).unwrap_or_default();
    let definitions = compile_definitions(sdk.flags);
    let compile_options = compile_options(sdk.flags);
    let mut link_options = sdk.flags.cflags_for_linking();
    match &sdk.flags.static_link {
        Some(link) => link_options.extend(link.anchor_flag()),
        None if sdk.format() == BinaryFormat::Elf => link_options.push(KEEP_LIBRARIES.to_owned()),
        None => {}
    }
    let kind = if sdk.flags.static_link.is_some() { "STATIC" } else { "SHARED" };
    let link_options = options(&link_options);
    let install_function = install_function(sdk, data_files);
    let mut libraries = own_link_items(sdk);
    libraries.extend(dependencies.values().flatten().cloned());
    let libraries = libraries.join(";");
    let notice = notice(sdk);
    // The include dir of an imported target is a system one by default, and is then searched after every -I.
    // CMake 3.23 turns that off with IMPORTED_NO_SYSTEM, and 3.25 with SYSTEM.
    format!(
        r#"include(CMakeFindDependencyMacro)
{find_dependencies}
if(NOT TARGET {name}::{name})
  get_filename_component(_sdk "${{CMAKE_CURRENT_LIST_DIR}}/../../.." ABSOLUTE)
{other_dlls}  add_library({name}::{name} {kind} IMPORTED)
  set_target_properties({name}::{name} PROPERTIES
    {location}
    INTERFACE_INCLUDE_DIRECTORIES "${{_sdk}}/include"
    INTERFACE_COMPILE_FEATURES "{features}"
    INTERFACE_COMPILE_DEFINITIONS "{definitions}"
    INTERFACE_COMPILE_OPTIONS "{compile_options}"
    INTERFACE_LINK_OPTIONS "{link_options}"
    INTERFACE_LINK_LIBRARIES "{libraries}")
  # Search these headers in the order that the consumer gave, and not after all others.
  if(CMAKE_VERSION VERSION_LESS 3.25)
    set_target_properties({name}::{name} PROPERTIES IMPORTED_NO_SYSTEM ON)
  else()
    set_target_properties({name}::{name} PROPERTIES SYSTEM OFF)
  endif()
  unset(_sdk)
{notice}endif()

{install_function}"#
    )
}

/// The top folder's `CMakeLists.txt`, which makes the SDK a subproject.
pub(super) fn subproject(name: &str) -> String {
    let install = install_function_name(name);
    format!(
        r#"# For FetchContent and add_subdirectory. It gives the target {name}::{name}, and installs what programs need of the SDK.
cmake_minimum_required(VERSION 3.21)
include("${{CMAKE_CURRENT_LIST_DIR}}/lib/cmake/{name}/{name}Config.cmake")

# An imported target is otherwise known only in this folder.
get_directory_property(_targets IMPORTED_TARGETS)
foreach(_target IN LISTS _targets)
  set_target_properties(${{_target}} PROPERTIES IMPORTED_GLOBAL TRUE)
endforeach()

{install}()
"#
    )
}

fn install_function_name(package: &str) -> String {
    format!("{}_install_runtime", identifier(package))
}

/// A function that installs the libraries, and the data and licences where they lie as seen from the libraries.
fn install_function(sdk: &ConsumerInterface<'_>, data_files: &[String]) -> String {
    let function = install_function_name(&sdk.package.name);
    let folder = sdk.format().library_folder();
    let variable = format!("CMAKE_INSTALL_{}DIR", folder.to_uppercase());
    let mut beside: BTreeSet<(&str, &str)> = BTreeSet::from([("DIRECTORY", "share")]);
    beside.extend(data_files.iter().map(|path| match path.split_once('/') {
        Some((top, _)) => ("DIRECTORY", top),
        None => ("FILES", path.as_str()),
    }));
    beside.remove(&("DIRECTORY", folder));
    let install = |(kind, path): &(&str, &str)| {
        let options = if *kind == "FILES" { "" } else { " ${options}" };
        format!("  install({kind} \"${{sdk}}/{}\" DESTINATION \"${{prefix}}\"{options})\n", list_item(path))
    };
    let beside: String = beside.iter().map(install).collect();
    let archive = sdk.flags.static_link.as_ref().map(|_| format!(r#" PATTERN "{}" EXCLUDE"#, sdk.flags.archive_file()));
    let archive = archive.unwrap_or_default();
    format!(
        r#"# Installs the SDK's libraries into DESTINATION, with its data and licences. It needs CMake 3.17.
function({function})
  cmake_parse_arguments(PARSE_ARGV 0 arg "" DESTINATION "")
  if(NOT arg_DESTINATION AND {variable})
    set(arg_DESTINATION "${{{variable}}}")
  elseif(NOT arg_DESTINATION)
    set(arg_DESTINATION {folder})
  endif()
  get_filename_component(sdk "${{CMAKE_CURRENT_FUNCTION_LIST_DIR}}/../../.." ABSOLUTE)
  get_filename_component(prefix "${{arg_DESTINATION}}" DIRECTORY)
  if(NOT prefix)
    set(prefix .)
  endif()
  set(options OPTIONAL USE_SOURCE_PERMISSIONS REGEX "/(lib/cmake|lib/pkgconfig|share/check|share/sbom[.]cdx[.]json)$" EXCLUDE{archive})
  install(DIRECTORY "${{sdk}}/{folder}/" DESTINATION "${{arg_DESTINATION}}" ${{options}})
{beside}endfunction()
"#
    )
}

/// The properties that say where a library is.
fn location(sdk: &ConsumerInterface<'_>, library: &Bundled) -> String {
    let file = format!("IMPORTED_LOCATION \"${{_sdk}}/{}/{}\"", sdk.format().library_folder(), library.file);
    match sdk.format() {
        _ if sdk.flags.static_link.is_some() => file,
        BinaryFormat::Elf | BinaryFormat::MachO => format!("{file}\n    IMPORTED_SONAME \"{}\"", library.soname()),
        BinaryFormat::Pe => {
            // CMake demands an import library of every DLL. One that is only loaded borrows the main library's.
            let import_library = sdk.import_library(library).or(sdk.import_library(&sdk.libraries[0]));
            format!("{file}\n    IMPORTED_IMPLIB \"${{_sdk}}/lib/{}\"", import_library.unwrap_or_default())
        }
    }
}

/// Each DLL is a target of its own, so that `$<TARGET_RUNTIME_DLLS>` lists all that a program needs beside it.
fn other_dlls<'a>(sdk: &'a ConsumerInterface<'a>) -> &'a [Bundled] {
    if sdk.format() == BinaryFormat::Pe { &sdk.libraries[1..] } else { &[] }
}

fn dll_target_name(sdk: &ConsumerInterface<'_>, dll: &Bundled) -> String {
    format!("{}::{}", sdk.package.name, dll.file)
}

fn dll_target(sdk: &ConsumerInterface<'_>, dll: &Bundled) -> String {
    let target = dll_target_name(sdk, dll);
    let location = location(sdk, dll);
    format!("  add_library({target} SHARED IMPORTED)\n  set_target_properties({target} PROPERTIES\n    {location})\n")
}

/// What a consumer links after the main library.
fn own_link_items(sdk: &ConsumerInterface<'_>) -> Vec<String> {
    if let Some(link) = &sdk.flags.static_link {
        return link.options.iter().map(|option| list_item(option)).collect();
    }
    let path = |library: &Bundled| format!("${{_sdk}}/lib/{}", library.file);
    let needed: Vec<String> = sdk.libraries.iter().filter(|library| library.role == Role::Needed).map(path).collect();
    match sdk.format() {
        // CMake puts these after all of the consumer's own items, of which one may be --as-needed.
        BinaryFormat::Elf if !needed.is_empty() => [vec![KEEP_LIBRARIES.to_owned()], needed].concat(),
        BinaryFormat::Elf | BinaryFormat::MachO => needed,
        BinaryFormat::Pe => {
            let anchor = sdk.dll_anchor.map(|file| format!("${{_sdk}}/lib/{file}"));
            anchor.into_iter().chain(other_dlls(sdk).iter().map(|dll| dll_target_name(sdk, dll))).collect()
        }
    }
}

/// Such as `cxx_std_17`. CMake takes it as a minimum, so a consumer's newer standard stays.
fn compile_feature(flags: &Flags) -> Option<String> {
    let language = if flags.is_c() { "c" } else { "cxx" };
    Some(format!("{language}_std_{}", standard_year(&flags.std)?))
}

/// CMake drops or splits a definition that holds other characters, but passes options on as they are.
fn is_simple(define: &str) -> bool {
    define.chars().all(|c| c.is_ascii_alphanumeric() || "_=.+-".contains(c))
}

fn compile_definitions(flags: &Flags) -> String {
    let simple: Vec<&str> = flags.defines.iter().map(String::as_str).filter(|define| is_simple(define)).collect();
    simple.join(";")
}

fn compile_options(flags: &Flags) -> String {
    let awkward_defines = flags.defines.iter().filter(|define| !is_simple(define));
    let mut arguments: Vec<String> = awkward_defines.map(|define| format!("-D{define}")).collect();
    arguments.extend(flags.cflags.iter().cloned());
    options(&arguments)
}

/// The arguments as one `SHELL:` item, or CMake would drop the second of two equal ones.
fn options(arguments: &[String]) -> String {
    if arguments.is_empty() {
        return String::new();
    }
    let words: Vec<String> = arguments.iter().map(|argument| backslashed(argument, " \t\"'\\")).collect();
    list_item(&format!("SHELL:{}", words.join(" ")))
}

/// One item of a list, inside a quoted argument that generator expressions are expanded in.
fn list_item(text: &str) -> String {
    // No backslash can hide the start of a generator expression, but another expression can give the dollar sign.
    backslashed(text, "\\\"$;").replace(r"\$<", "$<1:$><")
}

fn notice(sdk: &ConsumerInterface<'_>) -> String {
    let Some(notice) = sdk.notice() else { return String::new() };
    format!("  if(NOT {}_FIND_QUIETLY)\n    message(STATUS \"{notice}\")\n  endif()\n", sdk.package.name)
}

/// CMake's `SameMajorVersion`: this version serves any that is no newer and has the same major number.
pub(super) fn version(version: &str) -> String {
    let version = match version.strip_prefix('v') {
        Some(number) if number.starts_with(|c: char| c.is_ascii_digit()) => number,
        _ => version,
    };
    let leading_digits: String = version.chars().take_while(char::is_ascii_digit).collect();
    let major: u64 = leading_digits.parse().unwrap_or(0);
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

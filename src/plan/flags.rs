//! Decides which flags the SDK delivers to its consumers.

use crate::format::{Flags, StringAbi};
use crate::input::bazel::TargetInfo;
use crate::input::manifest::Manifest;
use crate::library::Bundle;

/// Bazel's answer, with the manifest's word over it.
pub(super) fn declared(manifest: &Manifest, bazel: Option<&TargetInfo>) -> Flags {
    let consumer = &manifest.consumer;
    let name = |define: &str| define.split('=').next().unwrap_or_default().to_owned();
    let mut defines: Vec<String> = Vec::new();
    for define in bazel.iter().flat_map(|bazel| &bazel.defines).chain(&consumer.defines) {
        defines.retain(|earlier| name(earlier) != name(define));
        defines.push(define.clone());
    }
    let std = consumer.std.clone().or_else(|| bazel?.std.clone()).unwrap_or_else(|| "c++17".to_owned());
    Flags { std, defines, cflags: consumer.flags.clone(), ..Flags::default() }
}

/// The declared flags, with those that follow from the libraries.
pub(super) fn delivered(declared: Flags, bundle: &Bundle, string_abi: Option<StringAbi>) -> Flags {
    let mut defines = declared.defines;
    let names_string_abi = defines.iter().any(|define| define.starts_with("_GLIBCXX_USE_CXX11_ABI"));
    if string_abi == Some(StringAbi::Old) && !names_string_abi {
        defines.push("_GLIBCXX_USE_CXX11_ABI=0".to_owned());
    }
    Flags { defines, link_name: bundle.link_name.clone(), link_also: bundle.link_also.clone(), ..declared }
}

//! Keeps a header with a name such as `string.h` or `error.h` from hiding the system's own.
//!
//! At the top of include/ it would do so for every consumer. How it stays away from there depends on who asks for it.

use crate::base::logical;
use crate::headers::graph::{Graph, NodeId, Request};
use crate::headers::system_names::{is_of_runtime_library, is_standard};

#[derive(PartialEq, Eq)]
pub(super) enum Detour {
    /// A header quotes the name, so the file can stand beside that header.
    Beside,
    /// A header has it in angle brackets, and its directive is rewritten.
    Redirect,
    /// The name must work from the top. So a file there includes the system's header, and then the SDK's.
    Both,
}

pub(super) fn detour(request: &Request) -> Option<Detour> {
    let name = logical::normalize(&request.spelling).filter(|name| is_of_runtime_library(name))?;
    if request.next || request.embed {
        return None;
    }
    Some(match request.includer() {
        Some(_) if request.quoted => Detour::Beside,
        // `<time.h>` may well have meant the system's, in a build that searched this folder for quoted names only.
        Some(_) if !is_standard(&name) => Detour::Redirect,
        _ => Detour::Both,
    })
}

/// The headers that leave the top to a file that includes both. One that goes on to the system's by itself may stay.
pub(super) fn giving_way(graph: &Graph) -> impl Iterator<Item = NodeId> {
    graph.requests.iter().filter(|request| detour(request) == Some(Detour::Both)).filter_map(|request| {
        let goes_on = |own: &Request| own.next && own.spelling == request.spelling;
        request.target().filter(|node| !graph.requests_of(*node).any(goes_on))
    })
}

/// The start of a forwarding header at `path`, if the system has a header of that name.
pub(super) fn include_of_systems_own(path: &str) -> Option<String> {
    // The pragma keeps -Wpedantic from objecting to the extension.
    is_of_runtime_library(path).then(|| {
        format!(
            "#ifdef __has_include_next\n#pragma GCC system_header\n\
             #if __has_include_next(<{path}>)\n#include_next <{path}>\n#endif\n#endif\n"
        )
    })
}

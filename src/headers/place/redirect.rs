//! Keeps the order of an `#include_next` that goes on to another header of the tree.
//!
//! The SDK has one include dir, so there is no next one. The later header ships below `_tree/`, and the directive
//! is rewritten to name it. So is an `<error.h>` that means the tree's, to leave that name to the system.
//! An `#embed <x>` gets quotes, since consumers pass no `--embed-dir`. sdkpack makes no other change to a header's text.
//!
//! ```text
//! #include_next <x.h>    becomes    #include <_tree/two/x.h>
//! ```
//!
//! The angle brackets matter. The later header is then found through the include dir, and its own `#include_next`
//! can go on to the system's.

use regex::{NoExpand, Regex};

use super::system::{Detour, detour};
use super::{Placer, Problem};
use crate::content::read_unchanged;
use crate::headers::graph::{Node, NodeId, Request, RequestId};

/// Whether a request does not look at the top of include/. If it found no header of the tree, it goes to the system.
pub(super) fn is_redirected(request: &Request) -> bool {
    let leaves_name_to_system = request.target().is_some() && detour(request) == Some(Detour::Redirect);
    request.includer().is_some() && (request.next || leaves_name_to_system)
}

/// The header of the tree that a shipped header's directive is rewritten to name.
pub(super) fn redirect_target(request: &Request) -> Option<NodeId> {
    request.target().filter(|_| is_redirected(request))
}

/// Whether an `#embed <x>` is rewritten to find its file beside the includer.
pub(super) fn gets_quotes(request: &Request) -> bool {
    request.embed && !request.quoted && request.target().is_some()
}

impl Placer<'_> {
    pub(super) fn redirect(&mut self) {
        for (includer, node) in self.graph.nodes.iter().enumerate() {
            let is_rewritten = |request: &Request| redirect_target(request).is_some() || gets_quotes(request);
            let requests =
                Vec::from_iter(node.requests.iter().copied().filter(|id| is_rewritten(&self.graph.requests[*id])));
            if !requests.is_empty() {
                match self.rewritten(node, &requests) {
                    Ok(text) => drop(self.placement.redirected.insert(includer, text)),
                    Err(request) => self.placement.problems.push((request, Problem::CannotRedirect)),
                }
            }
        }
    }

    /// The header's new text, or else the first request that cannot be rewritten.
    fn rewritten(&self, includer: &Node, requests: &[RequestId]) -> Result<String, RequestId> {
        let bytes = read_unchanged(&self.tree.files()[includer.file].real, &includer.digest).ok();
        let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or(requests[0])?;
        let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
        for &id in requests {
            let request = &self.graph.requests[id];
            let line = lines.get_mut(request.line - 1).ok_or(id)?;
            *line = redirected_line(line, request, &self.aside_path(request.target().ok_or(id)?)).ok_or(id)?;
        }
        Ok(lines.concat())
    }
}

/// `None` if the line does not spell the name out, as when a macro computes it.
fn redirected_line(line: &str, request: &Request, path: &str) -> Option<String> {
    let name = regex::escape(&request.spelling);
    let name = if request.quoted { format!("\"{name}\"") } else { format!("<{name}>") };
    let (keyword, new_name, closer) = match request.embed {
        true => ("embed", format!("\"{}\"", request.spelling), '"'),
        false => ("include", format!("<{path}>"), '>'),
    };
    let (old, new) = match request.probe {
        true => (format!(r"__has_{}\s*\(\s*{name}", request.keyword()), format!("__has_{keyword}({new_name}")),
        false => (format!(r"{}\s*{name}", request.keyword()), format!("{keyword} {new_name}")),
    };
    let old = Regex::new(&old).ok()?;
    (old.is_match(line) && !path.contains(closer)).then(|| old.replace(line, NoExpand(&new)).into_owned())
}

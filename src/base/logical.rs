//! Logical paths: relative, with `/` between the parts, and `""` for the top.

/// Removes `.`, `..` and doubled slashes. `None` if the path is absolute or climbs above the top.
pub(crate) fn normalize(path: &str) -> Option<String> {
    join("", path)
}

/// `relative` as seen from the normal path `folder`, normalized.
pub(crate) fn join(folder: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let mut path = String::with_capacity(folder.len() + relative.len() + 1);
    path.push_str(folder);
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." if path.is_empty() => return None,
            ".." => path.truncate(parent(&path).len()),
            _ if path.is_empty() => path.push_str(part),
            _ => path.extend(["/", part]),
        }
    }
    Some(path)
}

/// Joins two paths that are normal already.
pub(crate) fn concat(folder: &str, rest: &str) -> String {
    if folder.is_empty() || rest.is_empty() { [folder, rest].concat() } else { [folder, "/", rest].concat() }
}

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The rest of `path`, if it is `folder` or lies in it.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The folder from which `suffix` names `path`.
pub(crate) fn above<'a>(path: &'a str, suffix: &str) -> Option<&'a str> {
    let rest = path.strip_suffix(suffix)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_suffix('/') }
}

/// The folders that hold `path`, innermost first, without the top.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end])
}

/// Every way to split `path` into a folder and the rest, outermost folder first.
pub(crate) fn splits(path: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::once(("", path)).chain(path.match_indices('/').map(|(at, _)| (&path[..at], &path[at + 1..])))
}

/// How a file in `folder` names `path`.
pub(crate) fn relative(folder: &str, path: &str) -> String {
    match below(path, folder) {
        Some(rest) => rest.to_owned(),
        None => format!("../{}", relative(parent(folder), path)),
    }
}

pub(crate) fn is_hidden(path: &str) -> bool {
    path.starts_with('.') || path.contains("/.")
}

/// A folder for people to read.
pub(crate) fn shown(folder: &str) -> &str {
    if folder.is_empty() { "." } else { folder }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_compared_by_whole_parts() {
        assert_eq!(join("a/b", "../c/./d//e.h").as_deref(), Some("a/c/d/e.h"));
        assert_eq!(join("a", "../../e.h"), None);
        assert_eq!(below("ab/c", "a"), None);
        assert_eq!(above("absl/time/mytime.h", "time.h"), None);
        assert_eq!(above("absl/time/time.h", "time/time.h"), Some("absl"));
        assert_eq!(relative("a/b", "a/bc/d.h"), "../bc/d.h");
    }
}

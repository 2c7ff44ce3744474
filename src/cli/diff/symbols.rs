//! Makes C++ symbols readable. A large library exports far more instances of templates than functions that people wrote.

/// Sorts names so that those which a person would look for come first.
pub(in crate::cli) fn readable_first(names: &[String]) -> Vec<String> {
    let mut sorted: Vec<&String> = names.iter().collect();
    sorted.sort_by_cached_key(|name| Obscurity::of(name));
    sorted.into_iter().cloned().collect()
}

/// Each field outweighs those after it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Obscurity {
    is_mangled: bool,
    is_from_template: bool,
    /// Such as a vtable or a guard variable.
    is_generated: bool,
    length: usize,
}

impl Obscurity {
    fn of(name: &str) -> Self {
        let before_parameters = name.split('(').next().unwrap_or_default();
        let is_generated = name.contains(" for ") || name.contains("thunk");
        Self {
            is_mangled: crate::library::mangling::is_cxx(name),
            is_from_template: before_parameters.contains('<'),
            is_generated,
            length: name.len(),
        }
    }
}

/// A demangled name without its parameters and template arguments: `std::vector<…>::push_back`.
pub(in crate::cli) fn brief(name: &str) -> String {
    let mut brief = String::new();
    let mut depth = 0;
    for character in name.chars() {
        let is_operator = brief.trim_end_matches(['<', '>', '-', '=']).ends_with("operator");
        match character {
            '<' | '>' if depth == 0 && is_operator => brief.push(character),
            '<' => depth += 1,
            '>' if depth == 1 => {
                depth = 0;
                brief.push_str("<…>");
            }
            '>' if depth > 1 => depth -= 1,
            _ if depth > 0 => {}
            '(' => break,
            _ => brief.push(character),
        }
    }
    brief.trim_end().to_owned()
}

/// The outermost namespace of a demangled name: `n` for `int n::Box<int>::get()`.
pub(super) fn namespace(name: &str) -> &str {
    let before_arguments = name.split(['(', '<']).next().unwrap_or_default();
    let (before_scope, _) = before_arguments.split_once("::").unwrap_or_default();
    // A return type may come first, or words such as `typeinfo for`.
    match before_scope.rsplit([' ', '{']).next() {
        None | Some("") => "(global)",
        Some(scope) => scope,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn template_arguments_and_parameters_are_left_out() {
        assert_eq!(brief("std::vector<int, std::allocator<int> >::at(unsigned long)"), "std::vector<…>::at");
        assert_eq!(brief("std::ostream::operator<<(int)"), "std::ostream::operator<<");
        assert_eq!(brief("vtable for std::basic_ios<char>"), "vtable for std::basic_ios<…>");
    }
}

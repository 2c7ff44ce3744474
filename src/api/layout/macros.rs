//! The macros that the headers leave defined, and their values.
//!
//! The names come from the headers' text. The rest is asked of the compiler, by source that follows the includes:
//!
//! ```text
//! #ifdef READ
//! int sdkpack_defined_0; const auto sdkpack_value_0 = (READ); const long long sdkpack_bits_0 = (long long)(READ);
//! #endif
//! ```

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use super::{Api, Arity, Constant, ConstantKind, Declared};
use crate::api::parse::SyntaxTree;
use crate::base::finding::Place;
use crate::headers::scan::scan;
use crate::tokens::Tokens;
use crate::tools::libclang::{Access, Kind};

/// Every macro that some header defines, but for include guards.
pub(crate) struct MacroProbe {
    macros: Vec<(String, ProbedMacro)>,
}

struct ProbedMacro {
    place: Place,
    /// Whether each definition may be an expression. A brace would lead the parser astray for all that follows.
    may_be_value: bool,
    /// Of each definition that takes arguments.
    arities: Vec<Arity>,
    /// Its last definition that is an initializer in braces. The compiler gives no value for one, so the text stands for it.
    initializer: Option<String>,
}

impl MacroProbe {
    pub(crate) fn of<'h>(include: &Path, headers: impl Iterator<Item = &'h String>) -> Self {
        let mut macros: BTreeMap<String, ProbedMacro> = BTreeMap::new();
        for header in headers {
            let found = scan(&std::fs::read(include.join(header)).unwrap_or_default());
            for define in &found.defines {
                let mut tokens = Tokens::of(&define.text).peekable();
                let Some(name) = tokens.next().filter(|name| Some(name.text) != found.guard.as_deref()) else {
                    continue;
                };
                let takes_arguments = tokens.peek().is_some_and(|next| next.text == "(" && !next.follows_blank);
                let body: Vec<&str> = tokens.map(|token| token.text).collect();
                let count = |mark: &str| body.iter().filter(|text| **text == mark).count();
                let is_balanced = count("(") == count(")") && count("[") == count("]");
                let place = Place { file: header.clone(), line: define.line, text: None };
                let first = ProbedMacro { place, may_be_value: true, arities: Vec::new(), initializer: None };
                let probed = macros.entry(name.text.to_owned()).or_insert(first);
                if takes_arguments {
                    probed.arities.push(arity(&body));
                } else if count("{") > 0 && count("{") == count("}") && count(";") == 0 {
                    probed.initializer = Some(body.join(" "));
                }
                probed.may_be_value &= !takes_arguments && is_balanced && count("{") + count("}") + count(";") == 0;
            }
        }
        Self { macros: Vec::from_iter(macros) }
    }

    pub(crate) fn text(&self, is_c: bool) -> String {
        let any_type = if is_c { "__auto_type" } else { "auto" };
        let mut defined = String::new();
        let mut values = String::new();
        for (index, (name, probed)) in self.macros.iter().enumerate() {
            let _ = writeln!(defined, "#ifdef {name}\nint sdkpack_defined_{index};\n#endif");
            if probed.may_be_value {
                let value = format!("const {any_type} sdkpack_value_{index} = {name};");
                // A pointer such as `(void *)-1` has a value only as a number.
                let bits = format!("const long long sdkpack_bits_{index} = (long long)({name});");
                let _ = writeln!(values, "#ifdef {name}\n{value}\n{bits}\n#endif");
            }
        }
        defined + &values
    }

    /// `tree` is that of the headers, followed by [`Self::text`].
    pub(crate) fn add_to(&self, api: &mut Api, tree: &SyntaxTree) {
        let mut values: BTreeMap<usize, Option<String>> = BTreeMap::new();
        for variable in tree.unit.root().children().into_iter().filter(|child| child.kind() == Kind::Variable) {
            let name = variable.name();
            let index = name.strip_prefix("sdkpack_").and_then(|rest| rest.split_once('_')?.1.parse().ok());
            if let Some(value) = index.map(|index| values.entry(index).or_default()) {
                *value = value.take().or_else(|| variable.constant_value());
            }
        }
        for (index, value) in values {
            let Some((name, probed)) = self.macros.get(index) else { continue };
            if !probed.arities.is_empty() {
                let arities =
                    Declared { what: probed.arities.clone(), place: probed.place.clone(), access: Access::Public };
                api.arities.insert(name.clone(), arities);
            }
            let value = value.or_else(|| probed.initializer.clone());
            let what = Constant { full_name: name.clone(), kind: ConstantKind::Macro, value };
            let declared = Declared { what, place: probed.place.clone(), access: Access::Public };
            // `#define RED RED` only lets `#ifdef` see an enumerator.
            api.constants.entry(name.clone()).or_insert(declared);
        }
    }
}

/// `definition` starts with a macro's parameters.
fn arity(definition: &[&str]) -> Arity {
    let parameters = definition[1..].iter().take_while(|text| **text != ")").copied().collect::<String>();
    let required = parameters.split(',').filter(|name| !name.is_empty() && !name.ends_with("...")).count();
    Arity { required, most: (!parameters.ends_with("...")).then_some(required) }
}

//! The fallback for an include with too many alternatives to follow: every header name that its macros spell out.
//!
//! Boost.Preprocessor defines most macros once for each compiler, and nests them dozens deep. The name itself still
//! stands in plain text, as in `#define BOOST_PP_ITERATION_PARAMS_1 (3, (0, 9, <boost/x.hpp>))`.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::list::{is_word, tokenize};
use super::{Expansion, Macros};
use crate::headers::scan::Operand;

static HEADER_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"<[\w+./-]+\.\w+>|"[\w+./-]+\.\w+""#).expect("a valid pattern"));

impl Macros {
    /// The names in `text`, in the definitions of its words, in those of their words, and so on.
    pub(in crate::headers) fn mentioned_by(&self, text: &str) -> Expansion {
        let mut operands = Vec::new();
        let mut consulted = FxHashSet::default();
        let mut texts = vec![text];
        while let Some(text) = texts.pop() {
            operands.extend(HEADER_NAME.find_iter(text).filter_map(|name| Operand::parse(name.as_str())));
            for word in tokenize(text).into_iter().filter(|token| is_word(token)) {
                let definitions = self.definitions(&word);
                if consulted.insert(word) {
                    texts.extend(definitions.iter().map(|definition| definition.define.text.as_str()));
                }
            }
        }
        Expansion { operands, consulted, is_certain: false, has_unreadable: false, is_cut_short: true }
    }
}

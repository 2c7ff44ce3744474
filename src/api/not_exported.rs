//! The finding `not-exported`: a screenful for the terminal, and the whole list for the report.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::near_miss::Mismatch;
use super::needs::Need;
use super::reading::ParsedApi;
use super::supply::{Cause, Supply};
use crate::base::finding::{Code, EditAction, Finding};
use crate::base::text::{count, toml_string};
use crate::library::mangling::demangle;

const HEADERS_SHOWN: usize = 6;
const SYMBOLS_SHOWN: usize = 12;
const NAME_WIDTH: usize = 100;

/// What is missing, header by header, with the worst first.
pub(crate) struct Shortfall<'a> {
    headers: Vec<HeaderShortfall<'a>>,
    needed: usize,
    /// By the SDK's own libraries. The system or the loading program supplies the rest of what is not missing.
    exported: usize,
    /// After an error libclang takes an unknown type for `int`, so a symbol with other types may be its own mistake.
    is_uncertain: bool,
}

/// The needs that are declared in one header.
#[derive(Default)]
struct HeaderShortfall<'a> {
    name: &'a str,
    supplied: usize,
    missing: Vec<Missing<'a>>,
}

struct Missing<'a> {
    symbol: &'a str,
    need: &'a Need,
    cause: &'a Cause,
}

impl<'a> Shortfall<'a> {
    pub(crate) fn new(reading: &'a ParsedApi, supply: &'a Supply) -> Self {
        let mut by_name: BTreeMap<&str, HeaderShortfall<'_>> = BTreeMap::new();
        for (symbol, need) in &reading.needs.all {
            let name = need.place.file.as_str();
            let header = by_name.entry(name).or_insert_with(|| HeaderShortfall { name, ..HeaderShortfall::default() });
            match supply.missing.get(symbol) {
                Some(cause) => header.missing.push(Missing { symbol, need, cause }),
                None => header.supplied += 1,
            }
        }
        let mut headers: Vec<HeaderShortfall<'_>> =
            by_name.into_values().filter(|header| !header.missing.is_empty()).collect();
        for header in &mut headers {
            header.missing.sort_by_key(|missing| missing.need.place.line);
        }
        headers.sort_by(|a, b| b.badness().total_cmp(&a.badness()));
        let has_near_miss = supply.missing.values().any(|cause| matches!(cause, Cause::OtherName(_)));
        Self {
            headers,
            needed: reading.needs.all.len(),
            exported: supply.exported,
            is_uncertain: reading.has_errors && has_near_miss,
        }
    }

    fn missing(&self) -> impl Iterator<Item = &Missing<'a>> {
        self.headers.iter().flat_map(|header| &header.missing)
    }

    /// `unseen` are system libraries that this host lacks.
    pub(crate) fn finding(&self, unseen: &[String]) -> Option<Finding> {
        let missing = self.missing().count();
        if missing == 0 {
            return None;
        }
        let needed = count(self.needed, "symbol");
        let left_out: Vec<&str> = self.with_cause(&Cause::LeftOutByFitting).map(|missing| missing.symbol).collect();
        // Inline wrappers around a system library are an API that works, even with a stray declaration among them.
        let is_empty = self.exported == 0 && 2 * missing >= self.needed && !self.is_uncertain;
        let message = format!("no library supplies {missing} of the {needed} that the public headers need");
        let mut finding = match (left_out.is_empty(), is_empty) {
            (false, _) => Finding::error(Code::NotExported, message),
            (_, true) => Finding::error(
                Code::NotExported,
                format!("the library supplies none of its public API, which needs {needed}"),
            ),
            _ => Finding::warning(Code::NotExported, message),
        };
        finding.notes = self.screenful();
        if !unseen.is_empty() {
            finding.notes.push(format!("this host lacks {}, which may supply some", unseen.join(", ")));
        }
        if self.is_uncertain {
            finding.notes.push("libclang met errors in the headers, so it may have misread some".to_owned());
        }
        let mut fixes = self.fixes();
        if !left_out.is_empty() {
            let symbols = Vec::from_iter(left_out.iter().map(|symbol| toml_string(symbol))).join(", ");
            fixes.insert(0, format!("add under [library]: keep-exports = [{symbols}]"));
        } else if is_empty && self.with_cause(&Cause::Absent).count() == missing {
            fixes.push("list what the consumer is to define in `library.host-symbols`".to_owned());
        }
        let subject = |it: &Missing<'_>| {
            (
                it.symbol.to_owned(),
                it.need.name.clone(),
                format!("{}:{}", it.need.place.file, it.line(usize::MAX).trim_start_matches("  line ")),
            )
        };
        let finding =
            finding.about_symbols(self.missing().map(subject)).edit(EditAction::Add, "library.keep-exports", left_out);
        Some(finding.all_notes(self.all_lines()).fix(fixes.join("; ")))
    }

    fn with_cause(&self, cause: &Cause) -> impl Iterator<Item = &Missing<'a>> {
        self.missing().filter(move |missing| missing.cause == cause)
    }

    fn screenful(&self) -> Vec<String> {
        let shown = &self.headers[..self.headers.len().min(HEADERS_SHOWN)];
        let per_header = SYMBOLS_SHOWN / shown.len();
        let mut lines = Vec::new();
        let mut left_out = self.missing().count();
        for header in shown {
            lines.push(header.title());
            for missing in header.missing.iter().take(per_header) {
                lines.push(missing.line(NAME_WIDTH));
                left_out -= 1;
            }
        }
        if left_out > 0 {
            let headers = count(self.headers.len(), "header");
            lines.push(format!("and {left_out} more; the report and --json list all, from {headers}"));
        }
        lines
    }

    fn all_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for header in &self.headers {
            lines.push(header.title());
            lines.extend(header.missing.iter().map(|missing| missing.line(usize::MAX)));
        }
        lines
    }

    /// The fix for each cause that occurs.
    fn fixes(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        self.missing()
            .filter_map(|missing| missing.cause.fix())
            .filter(|fix| seen.insert(*fix))
            .map(str::to_owned)
            .collect()
    }

    /// For programs that read the report.
    pub(crate) fn details(&self) -> Value {
        json!({ "needed": self.needed, "missing": self.missing().map(Missing::details).collect::<Vec<_>>() })
    }
}

impl HeaderShortfall<'_> {
    /// A public header with nothing exported is news, and one stray declaration among many is not.
    fn badness(&self) -> f64 {
        let is_public = self.missing.iter().any(|missing| missing.need.used_by.is_none());
        let share = self.missing.len() as f64 / (self.missing.len() + self.supplied + 1) as f64;
        if is_public && self.supplied == 0 { share + 1.0 } else { share }
    }

    fn title(&self) -> String {
        format!("{}: {} of {} missing", self.name, self.missing.len(), self.missing.len() + self.supplied)
    }
}

impl Missing<'_> {
    fn line(&self, name_width: usize) -> String {
        let shown = |name: &str| match name.char_indices().nth(name_width) {
            Some((end, _)) => format!("{}...", &name[..end]),
            None => name.to_owned(),
        };
        let mut line =
            format!("  line {}: {} is {}", self.need.place.line, shown(&self.need.name), self.cause.description());
        match self.cause {
            Cause::OtherName(near_miss) => line += &format!(", as {}", shown(&demangle(&near_miss.export))),
            Cause::InPlugin(plugin) => line += &format!(" {plugin}"),
            _ => {}
        }
        if let Some(user) = &self.need.used_by {
            line += &format!("; {} uses it", shown(user));
        }
        line
    }

    fn details(&self) -> Value {
        let (cause, exported_as) = match self.cause {
            Cause::Hidden => (json!("hidden"), None),
            Cause::Absent => (json!("absent"), None),
            Cause::InPlugin(_) => (json!("in-plugin"), None),
            Cause::NoRtti => (json!("no-rtti"), None),
            Cause::LeftOutByFitting => (json!("left-out-by-fitting"), None),
            Cause::HiddenOrAbsent | Cause::DroppedOrAbsent => (json!("hidden-or-absent"), None),
            Cause::OtherName(near_miss) => (json!(near_miss.mismatch), Some(&near_miss.export)),
        };
        json!({
            "symbol": self.symbol,
            "name": self.need.name,
            "header": self.need.place.file,
            "line": self.need.place.line,
            "cause": cause,
            "exported_as": exported_as,
            "used_by": self.need.used_by,
        })
    }
}

impl Cause {
    /// Follows "is".
    fn description(&self) -> &'static str {
        match self {
            Self::Hidden => "hidden",
            Self::Absent => "absent",
            Self::NoRtti => "not compiled, as with -fno-rtti",
            Self::LeftOutByFitting => "in the build, but fitting left it out",
            Self::DroppedOrAbsent => "hidden or absent (fitting drops what it hides)",
            Self::InPlugin(_) => "only in the plug-in",
            Self::HiddenOrAbsent => "hidden or absent (the library has no symbol table)",
            Self::OtherName(near_miss) => match near_miss.mismatch {
                Mismatch::HeaderLacksExternC => "exported with C linkage",
                Mismatch::LibraryLacksExternC => "exported with C++ mangling",
                Mismatch::CxxLibrary => "mangled for another C++ library",
                Mismatch::Standard => "mangled for another standard",
                Mismatch::StringAbi => "mangled for the other string ABI",
                Mismatch::InlineNamespace => "mangled in another inline namespace",
                Mismatch::Signature => "mangled with other types",
            },
        }
    }

    fn fix(&self) -> Option<&'static str> {
        Some(match self {
            Self::LeftOutByFitting => return None,
            Self::NoRtti => "build with RTTI, or add under [consumer]: flags = [\"-fno-rtti\"]",
            Self::Hidden => "export what is hidden, in the version script or with default visibility",
            Self::Absent => {
                "link in the code that is absent (in Bazel, as a dep with `alwayslink = True`), or drop its declarations"
            }
            Self::InPlugin(_) => {
                "move a plug-in that consumers call directly from `library.also` to `library.link-also`; if they use dlsym, run `sdkpack accept`"
            }
            Self::HiddenOrAbsent | Self::DroppedOrAbsent => {
                "link in the code (in Bazel, as a dep with `alwayslink = True`), and export it"
            }
            Self::OtherName(near_miss) => match near_miss.mismatch {
                Mismatch::HeaderLacksExternC => {
                    "wrap the declarations in extern \"C\"; if the SDK is for C alone, add under [consumer]: std = \"c11\""
                }
                Mismatch::LibraryLacksExternC => {
                    "define the functions as extern \"C\", by including the header in their source"
                }
                Mismatch::CxxLibrary => {
                    "build the library and its consumers with the same -stdlib, libc++ or libstdc++, as `consumer.flags` can say"
                }
                Mismatch::Standard => "set `consumer.std` to the standard that the library was built with",
                Mismatch::StringAbi => "give _GLIBCXX_USE_CXX11_ABI the library's value in `consumer.defines`",
                Mismatch::InlineNamespace => "ship the version of the headers that the library was built from",
                Mismatch::Signature => {
                    "ship the headers that the library was built from, with its `consumer.std` and `consumer.defines`"
                }
            },
        })
    }
}

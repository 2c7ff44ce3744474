//! One pass over a library's symbols.

use std::collections::BTreeMap;

use crate::base::error::Result;
use crate::format::{Floor, FloorKind, StringAbi};
use crate::library::{Library, StringAbiEvidence, Symbol, outermost};

/// Libraries that consumers often have their own copy of, with how their mangled namespaces start.
const OFTEN_SHARED: [(&str, &[&str]); 4] = [
    ("Abseil", &["4absl"]),
    ("protobuf", &["6google8protobuf"]),
    ("LLVM", &["4llvm"]),
    ("gRPC", &["4grpc", "9grpc_core"]),
];

pub(super) struct Undefined {
    pub name: String,
    pub weak: bool,
    pub from: Option<String>,
    pub version: Option<String>,
}

/// The exports of one often shared library.
#[derive(Default)]
pub(super) struct Copy {
    pub symbols: usize,
    /// Inline functions and templates alone are no copy.
    pub has_strong: bool,
    pub inline_namespace: Option<String>,
}

#[derive(Default)]
pub(super) struct Survey {
    pub exports: u64,
    pub floors: Vec<(FloorKind, Floor)>,
    pub undefined: Vec<Undefined>,
    pub string_abi: Option<StringAbi>,
    pub uses_libcxx: bool,
    pub copies: BTreeMap<&'static str, Copy>,
}

impl Survey {
    pub(super) fn of(library: &Library) -> Result<Self> {
        let (mut survey, mut abi) = (Self::default(), StringAbiEvidence::new());
        library.each_symbol(|symbol| {
            abi.see(&symbol);
            survey.see(&symbol);
        })?;
        Ok(Self { string_abi: abi.verdict(), floors: library.floors()?, ..survey })
    }

    fn see(&mut self, symbol: &Symbol<'_>) {
        let scope = outermost(symbol.name).unwrap_or_default();
        self.uses_libcxx |= scope.starts_with("St3__1");
        if !symbol.defined {
            let (from, version) = (symbol.from.map(str::to_owned), symbol.version.map(str::to_owned));
            return self.undefined.push(Undefined { name: symbol.name.to_owned(), weak: symbol.weak, from, version });
        }
        self.exports += 1;
        let by_namespace =
            OFTEN_SHARED.iter().find(|(_, namespaces)| namespaces.iter().any(|namespace| scope.starts_with(namespace)));
        if let Some(name) = by_namespace.map(|(name, _)| *name).or(symbol.name.starts_with("grpc_").then_some("gRPC")) {
            let copy = self.copies.entry(name).or_default();
            copy.symbols += 1;
            copy.has_strong |= !symbol.weak;
            if copy.inline_namespace.is_none() {
                copy.inline_namespace = scope.strip_prefix("4absl").and_then(release_namespace);
            }
        }
    }
}

/// `lts_20240116` from `12lts_20240116…`, and Debian's own name for it.
fn release_namespace(mangled: &str) -> Option<String> {
    let (digits, rest) = mangled.split_at(mangled.find(|c: char| !c.is_ascii_digit())?);
    let name = rest.get(..digits.parse().ok()?)?;
    (name.starts_with("lts_") || name.starts_with("debian")).then(|| name.to_owned())
}

//! Takes headers out of a list until the rest compile together.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::bench::{Bench, Blame, Depth, USUAL_CPP};
use super::draft::LeftOut;
use crate::base::error::Result;
use crate::headers::NodeId;

/// What became of the candidates.
#[derive(Default)]
pub(super) struct Sorting {
    pub public: Vec<String>,
    /// Those that compile, but not together with the others or not in the SDK's language.
    pub kept: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// The headers that the public ones bring in.
    pub reached: FxHashSet<NodeId>,
}

impl Sorting {
    pub(super) fn leave_out(&mut self, header: &str, reason: String) {
        self.left_out.push(LeftOut { header: header.to_owned(), reason });
    }

    /// Takes headers out of `public` until the rest compile together.
    pub(super) fn sift(&mut self, bench: &Bench) -> Result<()> {
        let mut alone: BTreeMap<String, bool> = BTreeMap::new();
        let mut postponed: BTreeMap<String, String> = BTreeMap::new();
        for depth in [Depth::Preprocess, Depth::Parse] {
            loop {
                let mut blame = self.blame(self.public.len(), bench, depth, &mut alone)?;
                // A header that leaves a brace open has its error in the next one.
                if let Some((&first, error)) = blame.first_key_value()
                    && (alone[&self.public[first]] || postponed.get(&self.public[first]).is_some_and(|it| it != error))
                    && let earlier = self.blame(first, bench, depth, &mut alone)?
                    && !earlier.is_empty()
                {
                    blame = earlier;
                }
                let Some(&first) = blame.keys().next() else { break };

                let mut last = Vec::new();
                for (index, name) in std::mem::take(&mut self.public).into_iter().enumerate() {
                    match blame.get(&index) {
                        None => self.public.push(name),
                        Some(_) if alone[&name] && index != first => self.public.push(name),
                        Some(_) if alone[&name] => self.kept.push(name),
                        // It may only need another header before it.
                        Some(error) if !postponed.contains_key(&name) => {
                            postponed.insert(name.clone(), error.clone());
                            last.push(name);
                        }
                        Some(error) if index != first && postponed[&name] != *error => self.public.push(name),
                        Some(_) if bench.is_c() && bench.with(USUAL_CPP).passes_alone(&name)? => self.kept.push(name),
                        Some(error) => self.leave_out(&name, format!("does not compile: {error}")),
                    }
                }
                self.public.extend(last);
            }
        }
        Ok(())
    }

    /// Of the first `length` public headers. After one error the next ones may be its echoes, so `alone` learns for each
    /// blamed header whether it compiles by itself.
    fn blame(&self, length: usize, bench: &Bench, depth: Depth, alone: &mut BTreeMap<String, bool>) -> Result<Blame> {
        let blame = bench.blame(&self.public[..length], depth)?;
        let unknown: Vec<&String> =
            blame.keys().map(|index| &self.public[*index]).filter(|it| !alone.contains_key(*it)).collect();
        let verdicts = unknown.into_par_iter().map(|name| Ok((name.clone(), bench.passes_alone(name)?)));
        alone.extend(verdicts.collect::<Result<Vec<_>>>()?);
        Ok(blame)
    }

    /// Makes public those of the headers that the public ones include which can be included again.
    pub(super) fn add_included(&mut self, mut inner: Vec<String>, bench: &Bench) -> Result<()> {
        for depth in [Depth::Preprocess, Depth::Parse] {
            while !inner.is_empty() {
                let blame = bench.blame(&[&self.public[..], &inner].concat(), depth)?;
                let blamed = Vec::from_iter(blame.keys().filter_map(|index| index.checked_sub(self.public.len())));
                match (blame.is_empty(), blamed.is_empty()) {
                    (true, _) => break,
                    (false, true) => inner.clear(),
                    (false, false) => blamed.into_iter().rev().for_each(|index| drop(inner.remove(index))),
                }
            }
        }
        self.public.extend(inner);
        Ok(())
    }
}

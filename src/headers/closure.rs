//! Follows includes from the public headers until nothing more can be found.
//!
//! Each step runs only when those before it have nothing left to do, since the later ones rest on guesses:
//!
//! 1. Look up each new request, and read each new header, which makes more requests.
//! 2. Expand the computed includes with the macros that are known so far.
//! 3. Infer another include dir, and try the waiting requests again.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::computed::ComputedIncludes;
use super::globs::RootGlob;
use super::graph::{Answer, Asker, Graph, Node, NodeId, Request, RequestId};
use super::infer::{self, Candidates, Chooser, DirChoice, Offers};
use super::lookup::{Found, LookupOutcome};
use super::scan::{self, Scan};
use super::search::{DirKind, SearchDir, SearchPath};
use super::system_names::is_system;
use super::{Query, consumer};
use crate::base::error::Result;
use crate::base::logical;
use crate::input::glob::{Pattern, is_glob};
use crate::input::tree::{FileId, Tree};

pub(super) struct Closure<'a> {
    pub tree: &'a Tree,
    pub query: &'a Query<'a>,
    /// The dirs that were given, and those that have been inferred so far.
    pub search: SearchPath,
    pub graph: Graph,
    pub globs: Vec<RootGlob>,
    pub computed: ComputedIncludes,
    /// The names on which inference got stuck.
    ties: Offers,
    /// The embedded names that several files answer.
    embed_ties: Offers,
    chooser: Chooser<'a>,
    /// By the file, and whether it is embedded. An index is a node, and those that the graph lacks are not yet read.
    found: IndexMap<(FileId, bool), Found, FxBuildHasher>,
    first_untried: RequestId,
    /// The requests that a new dir might answer, by spelling.
    waiting: BTreeMap<String, Vec<RequestId>>,
}

impl<'a> Closure<'a> {
    /// It starts from the manifest's names and globs, and from what a consumer's sources include.
    pub(super) fn new(tree: &'a Tree, query: &'a Query<'a>) -> Result<Self> {
        let public = query.manifest.headers.public.iter().map(|entry| (entry, Asker::Public(entry.clone())));
        let kept = query.manifest.headers.keep.iter().map(|entry| (entry, Asker::Keep(entry.clone())));
        let (mut requests, mut globs) = (Vec::new(), Vec::new());
        for (entry, asker) in public.chain(kept) {
            let name = logical::normalize(entry).unwrap_or_default();
            // A file may really be called `vector[3].h`.
            if is_glob(&name) && tree.ending_with(&name).is_empty() {
                globs.push(RootGlob::new(asker, Pattern::new(&name)));
            } else {
                requests.push(Request::new(asker, &name));
            }
        }
        requests.extend(consumer::requests(tree, query)?);
        Ok(Self {
            tree,
            query,
            search: query.search.clone(),
            graph: Graph { nodes: Vec::new(), requests },
            globs,
            computed: ComputedIncludes::new(&query.compile_flags),
            ties: Offers::new(),
            embed_ties: Offers::new(),
            chooser: Chooser::new(tree),
            found: IndexMap::default(),
            first_untried: 0,
            waiting: BTreeMap::new(),
        })
    }

    pub(super) fn path_of(&self, node: NodeId) -> &'a str {
        self.tree.path(self.graph.nodes[node].file)
    }

    pub(super) fn ties(&self) -> impl Iterator<Item = (&String, &Candidates)> {
        self.ties.iter().chain(&self.embed_ties)
    }

    /// Grows the graph until no step can add to it.
    pub(super) fn settle(&mut self) -> Result<()> {
        loop {
            self.match_globs();
            self.follow_includes()?;
            if !self.query.infer {
                return Ok(());
            }
            let offers = self.offers();
            match self.chooser.choose(&offers) {
                DirChoice::Dirs(folders) => self.add_inferred_dirs(folders),
                DirChoice::Stuck(ties) => {
                    self.ties = ties;
                    return Ok(());
                }
            }
        }
    }

    /// Requests what the manifest's globs match in the dirs that they have not seen yet.
    fn match_globs(&mut self) {
        for glob in &mut self.globs {
            for name in glob.new_matches(self.tree, self.search.dirs()) {
                self.graph.add(Request::new(glob.asker.clone(), &name));
            }
        }
    }

    /// Finds all that the known dirs allow.
    fn follow_includes(&mut self) -> Result<()> {
        while self.has_untried_requests() || self.graph.nodes.len() < self.found.len() {
            for id in self.first_untried..self.graph.requests.len() {
                self.resolve(id);
            }
            self.first_untried = self.graph.requests.len();
            self.read_new_headers()?;
            if !self.has_untried_requests() {
                self.computed.request_new_alternatives(&mut self.graph);
            }
        }
        Ok(())
    }

    fn has_untried_requests(&self) -> bool {
        self.first_untried < self.graph.requests.len()
    }

    fn resolve(&mut self, id: RequestId) {
        let request = &self.graph.requests[id];
        if request.answer != Answer::Unresolved {
            return;
        }
        self.graph.requests[id].answer = match self.look_up(request) {
            LookupOutcome::Declared => Answer::Declared,
            LookupOutcome::ConsumersOwn => Answer::Withdrawn,
            LookupOutcome::Found(found) => {
                let entry = self.found.entry((found.file, request.embed));
                let node = entry.index();
                entry.or_insert(found);
                Answer::Found { node, beside: found.beside }
            }
            LookupOutcome::Ambiguous(candidates) => {
                self.embed_ties.insert(request.spelling.clone(), candidates);
                Answer::Unresolved
            }
            LookupOutcome::NotFound => {
                if !request.embed && infer::could_ever_find(self.tree, &request.spelling) {
                    self.waiting.entry(request.spelling.clone()).or_default().push(id);
                }
                Answer::Unresolved
            }
        };
    }

    fn read_new_headers(&mut self) -> Result<()> {
        let tree = self.tree;
        let unread = Vec::from_iter(&self.found[self.graph.nodes.len()..]);
        // Sizes differ a thousandfold, so each header is a job of its own.
        let headers = unread.into_par_iter().with_max_len(1).map(|((_, embed), found)| read(tree, *found, *embed));
        for (node, scan) in headers.collect::<Result<Vec<_>>>()? {
            self.add_header(node, scan);
        }
        Ok(())
    }

    fn add_header(&mut self, node: Node, scan: Scan) {
        let id = self.graph.nodes.len();
        self.graph.nodes.push(node);
        for define in scan.defines {
            self.computed.define(id, define);
        }
        for include in scan.includes.into_iter().chain(scan.embeds) {
            if let Some(request) = Request::of(Asker::Header(id), &include) {
                self.graph.add(request);
            } else {
                self.computed.add(id, include);
            }
        }
    }

    /// The dirs that could be inferred next, for each name or glob that still lacks one.
    fn offers(&self) -> Offers {
        let mut offers = Offers::new();
        for (spelling, waiting) in &self.waiting {
            if self.may_infer_from(spelling, waiting) {
                offers.insert(spelling.clone(), infer::dirs_for_name(self.tree, spelling));
            }
        }
        for glob in &self.globs {
            glob.add_offers(self.tree, &mut offers);
        }
        for candidates in offers.values_mut() {
            candidates.retain(|folder, _| !self.search.has(folder));
        }
        offers
    }

    /// A system name such as `time.h` infers no dir, unless the manifest itself asks for it.
    fn may_infer_from(&self, spelling: &str, waiting: &[RequestId]) -> bool {
        let mut requests = waiting.iter().map(|id| &self.graph.requests[*id]);
        // The manifest's requests are the first to wait.
        let first = requests.find(|request| request.answer == Answer::Unresolved);
        first.is_some_and(|first| first.is_from_manifest() || !is_system(spelling))
    }

    fn add_inferred_dirs(&mut self, folders: Vec<String>) {
        for folder in folders {
            log::debug!("inferred the include dir {folder}");
            self.search.push(SearchDir::new(folder, DirKind::Inferred));
        }
        for (spelling, requests) in std::mem::take(&mut self.waiting) {
            if self.search.find(self.tree, &spelling).next().is_none() {
                self.waiting.insert(spelling, requests);
                continue;
            }
            for id in requests {
                self.resolve(id);
            }
        }
    }
}

fn read(tree: &Tree, found: Found, is_embedded: bool) -> Result<(Node, Scan)> {
    let bytes = scan::read_header(&tree.files()[found.file].real)?;
    let scan = if is_embedded { Scan::default() } else { scan::scan(&bytes) };
    let node = Node {
        file: found.file,
        size: bytes.len() as u64,
        digest: blake3::hash(&bytes),
        pragma_once: scan.pragma_once,
        is_embedded,
        is_utf16: !is_embedded && matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]),
        rank: found.rank,
        requests: Vec::new(),
    };
    Ok((node, scan))
}

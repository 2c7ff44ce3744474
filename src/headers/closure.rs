//! Follows includes from the public headers until nothing more can be found.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Answer, Asker, Graph, Node, NodeId, Request, RequestId};
use super::infer::{self, Choice, Offers, Tie};
use super::macros::Macros;
use super::scan::{self, Include, Operand, Scan};
use super::search::{DirKind, SearchDir, SearchPath};
use super::system_names::{is_standard, is_system};
use super::{Query, RootGlob};
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical;
use crate::input::glob::any_matches;
use crate::input::tree::{FileId, Tree};

const MAX_HEADER_SIZE: u64 = 256 << 20;

pub(super) fn read_header(path: &Path) -> Result<Vec<u8>> {
    let file = std::fs::File::open(path).context("read", path)?;
    let size = file.metadata().context("read", path)?.len();
    if size > MAX_HEADER_SIZE {
        let message = format!("{} is over 256 MiB, which is too large for a header", path.display());
        return Err(Finding::error(Code::Limit, message).fix("leave it out with `input.exclude`").invalid());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(MAX_HEADER_SIZE).read_to_end(&mut bytes).context("read", path)?;
    Ok(bytes)
}

pub(super) struct Closure<'a> {
    pub tree: &'a Tree,
    query: &'a Query<'a>,
    pub search: SearchPath,
    pub graph: Graph,
    pub globs: Vec<RootGlob>,
    pub ties: Vec<Tie>,
    node_of: FxHashMap<FileId, NodeId>,
    /// Requests before this one have been tried, and nodes before that one have been read.
    tried: RequestId,
    read: NodeId,
    /// The requests that a new dir might answer, by spelling.
    waiting: BTreeMap<String, Vec<RequestId>>,
    macros: Macros,
    with_computed: Vec<NodeId>,
    consumer_sources: FxHashSet<PathBuf>,
}

impl<'a> Closure<'a> {
    pub(super) fn new(tree: &'a Tree, query: &'a Query<'a>, roots: Vec<Request>, globs: Vec<RootGlob>) -> Self {
        Self {
            tree,
            query,
            search: query.search.clone(),
            graph: Graph { nodes: Vec::new(), requests: roots },
            globs,
            ties: Vec::new(),
            node_of: FxHashMap::default(),
            tried: 0,
            read: 0,
            waiting: BTreeMap::new(),
            macros: Macros::of_flags(&query.compile_flags),
            with_computed: Vec::new(),
            consumer_sources: query.used_by.iter().filter_map(|(_, real)| real.canonicalize().ok()).collect(),
        }
    }

    /// Works in rounds: resolves all that the known dirs allow, then infers one more dir.
    pub(super) fn settle(&mut self) -> Result<()> {
        loop {
            self.match_globs();
            while self.tried < self.graph.requests.len() || self.read < self.graph.nodes.len() {
                let fresh = std::mem::replace(&mut self.tried, self.graph.requests.len())..self.tried;
                fresh.for_each(|id| self.resolve(id));
                self.read_new_nodes()?;
                if self.tried == self.graph.requests.len() {
                    self.expand_computed();
                }
            }
            if !self.query.infer {
                return Ok(());
            }
            let offers = self.offers();
            match infer::choose(self.tree, &offers) {
                Choice::Dirs(folders) => {
                    folders.into_iter().for_each(|folder| self.search.push(SearchDir::new(folder, DirKind::Inferred)));
                    self.resolve_waiting();
                }
                Choice::Stuck(ties) => {
                    self.ties = ties;
                    return Ok(());
                }
            }
        }
    }

    fn match_globs(&mut self) {
        for glob in &mut self.globs {
            let names = glob.new_matches(self.tree, self.search.dirs());
            self.graph.requests.extend(names.iter().map(|name| Request::new(glob.asker.clone(), name)));
        }
    }

    /// Tries again the names that some dir now has.
    fn resolve_waiting(&mut self) {
        let is_there = |spelling: &String| self.search.find(self.tree, spelling).next().is_some();
        let found: Vec<String> = self.waiting.keys().filter(|spelling| is_there(spelling)).cloned().collect();
        for spelling in found {
            self.waiting.remove(&spelling).into_iter().flatten().for_each(|id| self.resolve(id));
        }
    }

    fn offers(&mut self) -> Offers {
        let mut offers = Offers::new();
        for (spelling, waiting) in &self.waiting {
            // The manifest's requests come first.
            let first = waiting.iter().map(|id| &self.graph.requests[*id]).find(|r| r.answer == Answer::Unresolved);
            if first
                .is_some_and(|first| matches!(first.asker, Asker::Public(_) | Asker::Keep(_)) || !is_system(spelling))
            {
                offers.insert(spelling.clone(), infer::dirs_for_name(self.tree, spelling));
            }
        }
        self.globs.iter_mut().for_each(|glob| glob.add_offers(self.tree, &mut offers));
        offers.values_mut().for_each(|dirs| dirs.retain(|folder, _| !self.search.has(folder)));
        offers
    }

    fn resolve(&mut self, id: RequestId) {
        let request = &self.graph.requests[id];
        if request.answer != Answer::Unresolved {
            return;
        }
        let beside = request
            .includer()
            .filter(|_| request.quoted && !request.next)
            .and_then(|node| self.beside(node, &request.spelling));
        let answer = if any_matches(&self.query.system, &request.spelling) {
            Answer::Declared
        } else if let Some(file) = beside {
            let rank = request.includer().and_then(|node| self.graph.nodes[node].rank);
            Answer::Found { node: self.node_for(file, rank), beside: true }
        } else if let Some((rank, file)) = self.look_up(request) {
            let is_consumers = |real: PathBuf| self.consumer_sources.contains(&real);
            if matches!(request.asker, Asker::UsedBy(_))
                && self.tree.files()[file].real.canonicalize().is_ok_and(is_consumers)
            {
                Answer::Withdrawn
            } else {
                Answer::Found { node: self.node_for(file, Some(rank)), beside: false }
            }
        } else {
            if !self.tree.named(logical::file_name(&request.spelling)).is_empty() {
                self.waiting.entry(request.spelling.clone()).or_default().push(id);
            }
            Answer::Unresolved
        };
        self.graph.requests[id].answer = answer;
    }

    /// The file beside the includer, or the overlay's header that takes its place.
    fn beside(&self, includer: NodeId, spelling: &str) -> Option<FileId> {
        let includer = self.graph.nodes[includer].file;
        let found = self.tree.find_beside(includer, spelling);
        if self.tree.overlays.is_empty() {
            return found;
        }
        // An overlay and the tree are one folder in the SDK, so each has the other's files beside it.
        let path = logical::join(logical::parent(&self.tree.files()[includer].path), spelling)?;
        let spellings = self.search.holding(&path).filter_map(|rank| self.search.dirs()[rank].spelling_of(&path));
        let mut merged =
            spellings.filter_map(|spelling| self.search.find(self.tree, &spelling).next()).map(|(_, file)| file);
        if self.tree.is_overlay(includer) {
            found.or_else(|| merged.next())
        } else {
            merged.find(|file| self.tree.is_overlay(*file)).or(found)
        }
    }

    fn look_up(&self, request: &Request) -> Option<(usize, FileId)> {
        let includer = request.includer().map(|node| &self.graph.nodes[node]).filter(|_| request.next);
        self.search.find(self.tree, &request.spelling).find(|(rank, file)| {
            let skipped = includer.is_some_and(|node| node.file == *file || node.rank.is_some_and(|own| *rank <= own));
            !skipped
                && match self.search.dirs()[*rank].kind {
                    DirKind::QuoteOnly => request.quoted,
                    // An inferred dir may have been `-iquote`. Only a wrapper is meant to stand in for a standard header.
                    DirKind::Inferred if !request.quoted && is_standard(&request.spelling) => self.wraps(*file),
                    _ => true,
                }
        })
    }

    fn wraps(&self, file: FileId) -> bool {
        read_header(&self.tree.files()[file].real)
            .is_ok_and(|bytes| scan::scan(&bytes).includes.iter().any(|include| include.next))
    }

    fn node_for(&mut self, file: FileId, rank: Option<usize>) -> NodeId {
        *self.node_of.entry(file).or_insert_with(|| {
            let digest = blake3::Hash::from_bytes([0; 32]);
            self.graph.nodes.push(Node {
                file,
                size: 0,
                digest,
                pragma_once: false,
                is_utf16: false,
                rank,
                requests: Vec::new(),
                computed: Vec::new(),
            });
            self.graph.nodes.len() - 1
        })
    }

    fn read_new_nodes(&mut self) -> Result<()> {
        let first = std::mem::replace(&mut self.read, self.graph.nodes.len());
        let tree = self.tree;
        let read = |node: &mut Node| -> Result<Scan> {
            let bytes = read_header(&tree.files()[node.file].real)?;
            (node.size, node.digest) = (bytes.len() as u64, blake3::hash(&bytes));
            node.is_utf16 = matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
            Ok(scan::scan(&bytes))
        };
        let scans: Vec<Scan> =
            self.graph.nodes[first..].par_iter_mut().with_max_len(1).map(read).collect::<Result<_>>()?;
        for (node, scan) in (first..).zip(scans) {
            self.graph.nodes[node].pragma_once = scan.pragma_once;
            scan.defines.into_iter().for_each(|define| self.macros.add(define));
            for include in scan.includes {
                match Request::of(Asker::Header(node), &include) {
                    Some(request) => self.add(node, request),
                    None => self.graph.nodes[node].computed.push(include),
                }
            }
            if !self.graph.nodes[node].computed.is_empty() {
                self.with_computed.push(node);
            }
        }
        Ok(())
    }

    fn add(&mut self, node: NodeId, request: Request) {
        self.graph.nodes[node].requests.push(self.graph.requests.len());
        self.graph.requests.push(request);
    }

    fn requests_of(&self, node: NodeId) -> impl Iterator<Item = &Request> {
        self.graph.nodes[node].requests.iter().map(|id| &self.graph.requests[*id])
    }

    /// Adds a reading of a computed include, unless the header asks for that name already.
    fn add_reading(&mut self, node: NodeId, include: &Include) -> bool {
        let request = Request::of(Asker::Header(node), include);
        let is_new = |new: &Request| {
            !self
                .requests_of(node)
                .any(|old| old.spelling == new.spelling && (old.line == new.line || !old.conditional))
        };
        request.filter(is_new).map(|request| self.add(node, Request { computed: true, ..request })).is_some()
    }

    fn expand_computed(&mut self) {
        for node in self.with_computed.clone() {
            for include in self.graph.nodes[node].computed.clone() {
                let Operand::Computed(text) = &include.operand else { continue };
                let expansion = self.macros.expand(text);
                let conditional = include.conditional || !expansion.certain;
                for operand in expansion.operands {
                    self.add_reading(node, &Include { operand, conditional, ..include.clone() });
                }
            }
        }
    }

    /// The computed includes that must name a header, and for which the text names none that exists.
    pub(super) fn open_computed(&self) -> Vec<(NodeId, &Include)> {
        let is_open = |node: NodeId, include: &Include| {
            let Operand::Computed(text) = &include.operand else { return false };
            let exists = |request: &Request| {
                !matches!(request.answer, Answer::Unresolved | Answer::Withdrawn) || is_system(&request.spelling)
            };
            let answered = self
                .requests_of(node)
                .any(|request| request.computed && request.line == include.line && exists(request));
            !answered
                && !include.probe
                && text != "__FILE__"
                && (!include.conditional || self.macros.expand(text).defined)
        };
        let all = self
            .with_computed
            .iter()
            .flat_map(|node| self.graph.nodes[*node].computed.iter().map(|include| (*node, include)));
        all.filter(|(node, include)| is_open(*node, include)).collect()
    }

    /// Takes the compiler's word that `node` includes `operand` at or after `line`. Says whether that is news.
    pub(super) fn learn(&mut self, node: NodeId, line: usize, operand: Operand) -> bool {
        let (Operand::Quoted(spelling) | Operand::Angled(spelling) | Operand::Computed(spelling)) = &operand;
        if self.requests_of(node).any(|request| request.spelling == *spelling && !request.probe) {
            return false;
        }
        let computed = self.graph.nodes[node].computed.iter().filter(|include| !include.probe);
        let Some(include) = computed.min_by_key(|include| include.line.abs_diff(line)).cloned() else { return false };
        for id in self.graph.nodes[node].requests.clone() {
            let guess = &mut self.graph.requests[id];
            if guess.computed && guess.line == include.line && guess.answer == Answer::Unresolved {
                guess.answer = Answer::Withdrawn;
            }
        }
        self.add_reading(node, &Include { operand, ..include })
    }
}

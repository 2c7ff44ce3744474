//! Finds the symbols that a consumer of the public headers may need a library to supply.
//!
//! `surface` lists what the public headers offer. Whatever of that has no definition needs a symbol. Whatever has one is
//! compiled by the consumer, so `code` and `implicit` say what it uses in turn, and [`NeedSearch`] follows that to its end.

mod code;
mod implicit;
mod probe;
mod surface;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::iter::successors;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use self::probe::Probe;
use self::surface::Surface;
use super::class::{Class, is_empty_class};
use super::parse::{Bodies, ParseOptions, PublicHeaders, ShippedHeaders, SyntaxTree};
use super::scope::Offered;
use crate::base::finding::Place;
use crate::format::Os;
use crate::library::mangling;
use crate::tools::libclang::{Cursor, Kind, Type, TypeKind};

#[derive(Serialize, Deserialize)]
pub(crate) struct Needs {
    /// By symbol.
    pub all: BTreeMap<String, Need>,
    /// The symbols of all that shipped headers declare, needed or not. None is a misspelling of another.
    pub declared: BTreeSet<String>,
    pub inline_namespaces: BTreeSet<String>,
    /// Where the headers define functions and variables that may not be inline, by symbol.
    pub definitions: BTreeMap<String, Place>,
    /// What must exist once although consumers compile it too: the statics of inline code, and type info. By symbol.
    pub shared: BTreeMap<String, Need>,
    /// What [`Self::add_extern_templates`] has yet to look into.
    #[serde(skip)]
    probe: Probe,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Need {
    /// As C++ writes it.
    pub name: String,
    pub place: Place,
    /// The public inline function or template that leads to it, unless it is public itself.
    pub used_by: Option<String>,
}

/// Something that compiled code does, which may take a symbol.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use<'u> {
    /// Of a function, a variable or a template.
    Entity(Cursor<'u>),
    /// The rest are of a class.
    DefaultConstructor(Cursor<'u>),
    Destructor(Cursor<'u>),
    VirtualTable(Cursor<'u>),
    TypeInfo(Cursor<'u>),
    /// The functions of this name that are no members, and take the class first.
    FreeFunction(&'static str, Cursor<'u>),
    /// A static variable of an inline function.
    LocalStatic(Cursor<'u>),
}

/// A use, and the public declaration that it comes from.
#[derive(Clone, Copy)]
struct TracedUse<'u> {
    used: Use<'u>,
    origin: Cursor<'u>,
}

struct NeedSearch<'a, 'u> {
    headers: &'a PublicHeaders<'a>,
    shipped: &'a ShippedHeaders<'u>,
    surface: &'a Surface<'u>,
    /// First in, first out, so that a public declaration is seen before any inline code that calls it.
    queue: VecDeque<TracedUse<'u>>,
    seen: FxHashSet<Use<'u>>,
    needs: BTreeMap<String, Need>,
    shared: BTreeMap<String, Need>,
}

impl Needs {
    pub(super) fn of<'u>(
        headers: &PublicHeaders<'_>,
        offered: &Offered<'_>,
        parsed: &'u SyntaxTree,
        shipped: &ShippedHeaders<'u>,
    ) -> Self {
        let surface = Surface::of(offered, parsed, shipped);
        let mut search = NeedSearch {
            headers,
            shipped,
            surface: &surface,
            queue: VecDeque::new(),
            seen: FxHashSet::default(),
            needs: BTreeMap::new(),
            shared: BTreeMap::new(),
        };
        for step in &surface.offered {
            search.add([step.used], step.origin);
        }
        while let Some(step) = search.queue.pop_front() {
            search.follow(step);
        }

        let NeedSearch { needs: all, shared, .. } = search;
        let undefined = surface.written.iter().filter(|entity| entity.definition().is_none());
        Self {
            all,
            shared,
            declared: undefined.flat_map(|entity| symbols(headers, *entity)).collect(),
            definitions: definitions(headers, shipped, &surface),
            inline_namespaces: surface.inline_namespaces,
            probe: surface.probe,
        }
    }

    /// This may parse again, so free the first parse before.
    pub(super) fn add_extern_templates(&mut self, headers: &PublicHeaders<'_>) {
        let probe = std::mem::take(&mut self.probe);
        if probe.headers.is_empty() {
            return;
        }
        let headers = PublicHeaders { public: &probe.headers, ..*headers };
        let bodies = if probe.needs_bodies { Bodies::Parse } else { Bodies::Skip };
        let Ok(parsed) = headers.parse(&ParseOptions { bodies, after: &probe.text, ..Default::default() }) else {
            return;
        };
        let shipped = parsed.shipped();
        // A header that cannot stand alone may be misread.
        if parsed.unit.errors().iter().any(|error| error.location.is_some_and(|at| shipped.place(at).is_some())) {
            return;
        }
        for (symbol, need) in Self::of(&headers, &Offered::NOTHING, &parsed, &shipped).all {
            // Without bodies, all that a member leads to seems to lack a definition.
            if probe.needs_bodies || need.used_by.is_none() {
                self.all.entry(symbol).or_insert(need);
            }
        }
    }
}

fn definitions<'u>(
    headers: &PublicHeaders<'_>,
    shipped: &ShippedHeaders<'u>,
    surface: &Surface<'u>,
) -> BTreeMap<String, Place> {
    let mut places = BTreeMap::new();
    for definition in surface.written.iter().filter_map(|entity| entity.definition()) {
        if definition.is_inline() || !definition.has_external_linkage() {
            continue;
        }
        let Some(place) = shipped.place_of(definition) else { continue };
        places.extend(symbols(headers, definition).into_iter().map(|symbol| (symbol, place.clone())));
    }
    places
}

/// An entity's names as a [`crate::library::Library`] gives them.
fn symbols(headers: &PublicHeaders<'_>, entity: Cursor<'_>) -> Vec<String> {
    let names = entity.manglings();
    match headers.target.os {
        Os::Macos => names.iter().map(|name| name.strip_prefix('_').unwrap_or(name).to_owned()).collect(),
        Os::Linux(_) | Os::Windows(_) => names,
    }
}

impl<'u> NeedSearch<'_, 'u> {
    fn add(&mut self, uses: impl IntoIterator<Item = Use<'u>>, origin: Cursor<'u>) {
        for used in uses {
            let identity = match used {
                Use::Entity(entity) => Use::Entity(entity.canonical()),
                of_class => of_class,
            };
            if self.seen.insert(identity) {
                self.queue.push_back(TracedUse { used, origin });
            }
        }
    }

    fn follow(&mut self, TracedUse { used, origin }: TracedUse<'u>) {
        match used {
            Use::Entity(entity) => self.follow_entity(entity, origin),
            Use::DefaultConstructor(class) => self.add(Class::of(class).default_construction(), origin),
            Use::Destructor(class) => self.add(Class::of(class).destruction(), origin),
            Use::VirtualTable(class) => {
                let class = Class::of(class);
                match class.key_function() {
                    Some(key) => self.need_beside(key, mangling::VIRTUAL_TABLE, "vtable", origin),
                    None => self.add(class.virtual_table_entries(), origin),
                }
            }
            Use::TypeInfo(class) if self.imports_type_info() => {
                let class = Class::of(class);
                match class.key_function() {
                    Some(key) => self.need_beside(key, mangling::TYPE_INFO, "typeinfo", origin),
                    None => {
                        self.share_type_info(&class, origin);
                        self.add(class.bases().map(Use::TypeInfo), origin);
                    }
                }
            }
            Use::TypeInfo(_) => {}
            Use::FreeFunction(name, class) => {
                let found = self.surface.free_functions.get(&(name.to_owned(), class.canonical()));
                self.add(found.into_iter().flatten().copied().map(Use::Entity), origin);
            }
            Use::LocalStatic(variable) => self.share_variable(variable, origin),
        }
    }

    fn follow_entity(&mut self, entity: Cursor<'u>, origin: Cursor<'u>) {
        if entity.is_deleted() {
            return;
        }
        if let Some(definition) = entity.definition() {
            self.add(code::uses_of(definition), origin);
            if self.is_c_inline(definition) {
                self.need(entity, origin);
            } else if definition.kind() == Kind::Variable && definition.has_external_linkage() {
                self.share_variable(definition, origin);
            }
        } else if let Some(pattern) = self.pattern_to_instantiate(entity) {
            self.add([Use::Entity(pattern)], origin);
        } else if self.lacks_definition(entity) {
            self.need(entity, origin);
        }
    }

    /// The template that the consumer's compiler will make `entity` from, where this parse had no cause to.
    fn pattern_to_instantiate(&self, entity: Cursor<'u>) -> Option<Cursor<'u>> {
        let is_specialization = self.surface.written.contains(&entity.canonical());
        let is_extern_template =
            entity.parent().is_some_and(|class| self.surface.instances.contains(&class.canonical()));
        if is_specialization || (is_extern_template && !entity.is_inline() && !is_member_template(entity)) {
            return None;
        }
        let mut patterns = successors(entity.template(), |pattern| pattern.template());
        patterns.find(|pattern| pattern.definition().is_some() || pattern.initializer().is_some())
    }

    /// Whether something without a visible definition has to have one elsewhere.
    fn lacks_definition(&self, entity: Cursor<'u>) -> bool {
        if entity.kind() == Kind::Variable {
            // `static const int limit = 5;` in a class is a constant, and C's `int count;` is a definition.
            return entity.initializer().is_none() && (entity.is_extern() || !self.headers.flags.is_c());
        }
        let is_builtin = !self.surface.written.contains(&entity.canonical()) && entity.name().starts_with("__");
        let is_pure = entity.is_pure_virtual() && entity.kind() != Kind::Destructor;
        !(is_builtin || is_pure || entity.is_inline() || entity.is_defaulted())
    }

    /// C's plain `inline` makes no symbol, and a compiler that does not inline the call asks the library for one.
    fn is_c_inline(&self, function: Cursor<'u>) -> bool {
        self.headers.flags.is_c()
            && function.is_inline()
            && !function.is_extern()
            && !function.has_attribute("always_inline")
    }

    fn imports_type_info(&self) -> bool {
        let has_rtti = !self.headers.flags.cflags.iter().any(|flag| flag == "-fno-rtti");
        match self.headers.target.os {
            Os::Linux(_) | Os::Macos => has_rtti,
            // Each module makes its own.
            Os::Windows(_) => false,
        }
    }

    fn need(&mut self, entity: Cursor<'u>, origin: Cursor<'u>) {
        let is_ours = self.shipped.header_of(entity.canonical()).is_some();
        if !is_ours || !entity.has_external_linkage() || entity.has_attribute("weak") {
            return;
        }
        // A constructor or a destructor has a name for base classes, and then one for whole objects.
        let symbols = symbols(self.headers, entity);
        let is_msvc = self.headers.target.os.mangles_as_msvc();
        let usual = if is_msvc { symbols.first() } else { symbols.get(1).or(symbols.first()) };
        let Some(mut symbol) = usual.cloned() else { return };
        // There the variable itself is always local.
        if self.headers.target.os == Os::Macos && entity.has_thread_wrapper() && !self.headers.flags.is_c() {
            symbol = mangling::thread_wrapper(&symbol);
        }
        if let Some(need) = self.described(entity.qualified_name(), entity, origin) {
            self.needs.entry(symbol).or_insert(need);
        }
    }

    /// A class's tables are compiled along with its key function.
    fn need_beside(&mut self, key: Cursor<'u>, prefix: &str, table: &str, origin: Cursor<'u>) {
        if let Some((symbol, need)) = self.table_beside(key, prefix, table, origin) {
            self.needs.entry(symbol).or_insert(need);
        }
    }

    fn table_beside(
        &self,
        method: Cursor<'u>,
        prefix: &str,
        table: &str,
        origin: Cursor<'u>,
    ) -> Option<(String, Need)> {
        let class = method.parent().filter(|class| class.has_external_linkage())?;
        let mangled_class = mangling::class_of(symbols(self.headers, method).first()?)?;
        let need = self.described(format!("{table} for {}", class.qualified_name()), class, origin)?;
        Some((format!("{prefix}{mangled_class}"), need))
    }

    fn share_type_info(&mut self, class: &Class<'u>, origin: Cursor<'u>) {
        let method = class.members.iter().find(|member| member.kind().is_function() && !member.has_hidden_visibility());
        self.shared
            .extend(method.and_then(|method| self.table_beside(*method, mangling::TYPE_INFO, "typeinfo", origin)));
    }

    /// A second copy of a constant does no harm, and a header that hides a variable means each library to have its own.
    fn share_variable(&mut self, variable: Cursor<'u>, origin: Cursor<'u>) {
        let is_constant = |ty: Type<'_>| {
            (ty.is_const() || ty.kind() == TypeKind::Reference) && ty.pointee().is_none_or(Type::is_const)
        };
        let has_state = variable.ty().is_some_and(|ty| !is_constant(ty) && !is_empty_class(ty));
        if has_state && !variable.has_hidden_visibility() {
            let symbol = symbols(self.headers, variable).pop();
            let name = match variable.parent().filter(|scope| scope.kind().is_function()) {
                Some(function) => format!("{}::{}", function.qualified_name(), variable.name()),
                None => variable.qualified_name(),
            };
            self.shared.extend(symbol.zip(self.described(name, variable, origin)));
        }
    }

    /// `None` for what a header of the system declares.
    fn described(&self, name: String, declaration: Cursor<'u>, origin: Cursor<'u>) -> Option<Need> {
        let used_by = (origin != declaration).then(|| origin.qualified_name());
        Some(Need { name, place: self.shipped.place_of(declaration)?, used_by })
    }
}

/// `extern template` on a class does not cover these.
fn is_member_template(member: Cursor<'_>) -> bool {
    member.template().is_some_and(|template| template.kind() == Kind::FunctionTemplate)
}

//! What the shipped headers declare, and which part of it is offered to consumers.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::probe::{self, Probe};
use super::{TracedUse, Use, code};
use crate::api::class::{Class, class_of};
use crate::api::parse::{ShippedHeaders, SyntaxTree};
use crate::api::scope::Offered;
use crate::tools::libclang::{Access, Cursor, Kind, Next};

#[derive(Default)]
pub(super) struct Surface<'u> {
    /// What a consumer can do with the public headers.
    pub offered: Vec<TracedUse<'u>>,
    /// The functions and variables that any shipped header spells out, each by its first declaration.
    pub written: FxHashSet<Cursor<'u>>,
    /// The instances of class templates that a header names, as `extern template` does.
    pub instances: FxHashSet<Cursor<'u>>,
    /// The functions that are no members, by their name and the class that they take first.
    pub free_functions: FxHashMap<(String, Cursor<'u>), Vec<Cursor<'u>>>,
    pub inline_namespaces: BTreeSet<String>,
    pub probe: Probe,
    offered_classes: FxHashSet<Cursor<'u>>,
}

/// A declaration at namespace scope.
struct Outermost<'a, 'u> {
    cursor: Cursor<'u>,
    header: &'a str,
}

impl<'u> Surface<'u> {
    pub(super) fn of(offered: &Offered<'_>, parsed: &'u SyntaxTree, shipped: &ShippedHeaders<'u>) -> Self {
        let mut surface = Self::default();
        let mut declarations = Vec::new();
        let mut probed = Vec::new();
        parsed.unit.root().walk(|cursor| match (cursor.kind(), shipped.header_of(cursor)) {
            (Kind::LinkageBlock, _) => Next::Children,
            (Kind::Class, None) => {
                probed.extend(probe::members_named_by(cursor));
                Next::Sibling
            }
            (_, None) => Next::Sibling,
            (Kind::Namespace, Some(_)) => {
                if cursor.is_inline_namespace() {
                    surface.inline_namespaces.insert(cursor.name());
                }
                Next::Children
            }
            (_, Some(header)) => {
                declarations.push(Outermost { cursor, header });
                Next::Sibling
            }
        });
        for Outermost { cursor, header } in declarations {
            surface.note(cursor);
            // A member that is defined after its class was judged with the class.
            let is_member = cursor.parent().is_some_and(|scope| is_class(scope.kind()));
            let is_nested_class = is_class(cursor.kind()) && cursor.access() != Access::Private;
            if offered.has_declaration(cursor, header) && (!is_member || is_nested_class || is_specialization(cursor)) {
                surface.offer(cursor);
                surface.probe.add(cursor, header);
                if matches!(cursor.kind(), Kind::Typedef | Kind::Alias) {
                    surface.offer_named_by(cursor, shipped);
                }
            }
        }
        for member in probed {
            surface.offer(member);
        }
        surface
    }

    /// Adds a declaration and its members to `written` and `instances`.
    fn note(&mut self, declaration: Cursor<'u>) {
        let kind = declaration.kind();
        if kind.is_function() || kind == Kind::Variable {
            self.written.insert(declaration.canonical());
            let first =
                declaration.ty().filter(|_| kind == Kind::Function).and_then(|ty| ty.parameters().into_iter().next());
            if let Some(class) = first.and_then(|ty| class_of(ty.pointee().unwrap_or(ty))) {
                self.free_functions.entry((declaration.name(), class.canonical())).or_default().push(declaration);
            }
        } else if kind.is_record() || kind == Kind::Friend {
            if declaration.template().is_some() {
                self.instances.insert(declaration.canonical());
            }
            for member in declaration.children() {
                self.note(member);
            }
        }
    }

    fn offer(&mut self, declaration: Cursor<'u>) {
        let kind = declaration.kind();
        if kind.is_function() || matches!(kind, Kind::Variable | Kind::FunctionTemplate) {
            self.offer_uses([Use::Entity(declaration)], declaration);
            self.offer_uses(code::uses_of_default_arguments(declaration), declaration);
        } else if is_class(kind) && declaration.is_definition() && self.offered_classes.insert(declaration) {
            self.offer_class(&Class::as_written(declaration));
        }
    }

    /// An alias or a using-declaration gives consumers what it names, even from an internal namespace.
    fn offer_named_by(&mut self, alias: Cursor<'u>, shipped: &ShippedHeaders<'u>) {
        let named = match alias.kind() {
            Kind::Typedef => Vec::from_iter(alias.ty().and_then(class_of).filter(|class| class.template().is_none())),
            _ => alias.referenced().map(Cursor::overloads).unwrap_or_default(),
        };
        for declaration in named.into_iter().filter(|named| shipped.header_of(*named).is_some()) {
            self.offer(declaration.definition().unwrap_or(declaration));
        }
    }

    fn offer_class(&mut self, class: &Class<'u>) {
        let is_derivable = class.is_derivable();
        let is_final = class.is_final();
        for &member in &class.members {
            let is_usable = match member.access() {
                // The virtual table of a consumer's own subclass names even a private one.
                _ if member.is_virtual() && is_derivable => true,
                // Otherwise it is called through the library's table, unless the compiler knows the object's type.
                Access::Public if member.is_virtual() => is_final,
                Access::Public => true,
                Access::Protected => is_derivable,
                Access::Private => false,
            };
            if member.kind() == Kind::Friend {
                for function in member.children().into_iter().filter(|friend| is_found_by_argument(*friend, class)) {
                    self.offer(function);
                }
            } else if is_usable {
                self.offer(member);
            }
        }
        self.offer_inherited(class, class.cursor);
        self.offer_uses(class.implicit_members(), class.cursor);
        if is_derivable && class.members.iter().any(|member| member.is_virtual()) {
            self.offer_uses([Use::TypeInfo(class.cursor)], class.cursor);
        }
    }

    /// The public methods of its public bases, which consumers call on it wherever those are declared.
    fn offer_inherited(&mut self, class: &Class<'u>, origin: Cursor<'u>) {
        let public_bases = class.members_of_kind(Kind::Base).filter(|base| base.access() == Access::Public);
        for base in public_bases.filter_map(|base| class_of(base.ty()?)).map(Class::of) {
            let methods =
                base.members_of_kind(Kind::Method).filter(|it| it.access() == Access::Public && !it.is_virtual());
            self.offer_uses(methods.map(Use::Entity), origin);
            self.offer_inherited(&base, origin);
        }
    }

    fn offer_uses(&mut self, uses: impl IntoIterator<Item = Use<'u>>, origin: Cursor<'u>) {
        self.offered.extend(uses.into_iter().map(|used| TracedUse { used, origin }));
    }
}

fn is_class(kind: Kind) -> bool {
    kind.is_record() || kind == Kind::ClassTemplate
}

/// Such as `template <> void Box<int>::print();`.
fn is_specialization(member: Cursor<'_>) -> bool {
    member.template().is_some() && member.access() == Access::Public
}

/// A function that is declared only as a friend can be called only if it takes the class.
fn is_found_by_argument<'u>(friend: Cursor<'u>, class: &Class<'u>) -> bool {
    let is_free_function = matches!(friend.kind(), Kind::Function | Kind::FunctionTemplate);
    let takes_class = |parameter: Cursor<'u>| {
        let taken = parameter.ty().map(|ty| ty.pointee().unwrap_or(ty));
        taken.and_then(|ty| ty.declaration()).is_some_and(|declaration| declaration.name() == class.cursor.name())
    };
    is_free_function && friend.children().into_iter().filter(|child| child.kind() == Kind::Parameter).any(takes_class)
}

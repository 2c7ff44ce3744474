//! A class's members, and what the rules of the language make of them.

use crate::tools::libclang::{Access, Cursor, Kind, Type, TypeKind};

pub(super) struct Class<'u> {
    /// Its definition.
    pub cursor: Cursor<'u>,
    /// With its bases.
    pub members: Vec<Cursor<'u>>,
}

/// The definition of the class that an object of this type is, or is an array of.
pub(super) fn class_of(ty: Type<'_>) -> Option<Cursor<'_>> {
    match ty.kind() {
        TypeKind::Array => class_of(ty.element()?),
        TypeKind::Record => ty.declaration()?.definition(),
        _ => None,
    }
}

pub(super) fn is_empty_class(ty: Type<'_>) -> bool {
    ty.kind() == TypeKind::Record && ty.size() == Some(1) && ty.fields().is_empty()
}

/// With constructor templates.
pub(super) fn is_constructor(member: Cursor<'_>) -> bool {
    match member.kind() {
        Kind::Constructor => true,
        Kind::FunctionTemplate => {
            member.parent().is_some_and(|class| member.name().split('<').next() == Some(class.name().as_str()))
        }
        _ => false,
    }
}

impl<'u> Class<'u> {
    pub(super) fn as_written(cursor: Cursor<'u>) -> Self {
        Self { cursor, members: cursor.children() }
    }

    /// libclang does not list the members of a template's instance, so the template's own stand in for them.
    pub(super) fn of(cursor: Cursor<'u>) -> Self {
        let template = cursor.template().and_then(Cursor::definition);
        // A specialization is written in another place, and has members of its own.
        let pattern = template.filter(|template| template.is_written_where(cursor) || is_explicit_instance(cursor));
        Self { cursor, members: pattern.unwrap_or(cursor).children() }
    }

    pub(super) fn members_of_kind(&self, kind: Kind) -> impl Iterator<Item = Cursor<'u>> {
        self.members.iter().copied().filter(move |member| member.kind() == kind)
    }

    pub(super) fn constructors(&self) -> impl Iterator<Item = Cursor<'u>> {
        self.members.iter().copied().filter(|member| is_constructor(*member))
    }

    pub(super) fn destructor(&self) -> Option<Cursor<'u>> {
        self.members_of_kind(Kind::Destructor).next()
    }

    pub(super) fn bases(&self) -> impl Iterator<Item = Cursor<'u>> {
        self.members_of_kind(Kind::Base).filter_map(|base| class_of(base.ty()?))
    }

    /// Those that the class constructs and destroys, which a union does not.
    pub(super) fn fields(&self) -> Vec<Cursor<'u>> {
        match (self.cursor.kind(), self.cursor.ty()) {
            (Kind::Class, Some(ty)) => ty.fields(),
            (Kind::ClassTemplate, _) => self.members_of_kind(Kind::Field).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn is_final(&self) -> bool {
        self.members_of_kind(Kind::Final).next().is_some()
    }

    pub(super) fn is_aggregate(&self) -> bool {
        self.members.iter().all(|member| match member.kind() {
            Kind::Field | Kind::Base => member.access() == Access::Public && !member.is_virtual_base(),
            _ if is_constructor(*member) => member.is_defaulted() || member.is_deleted(),
            _ => !member.is_virtual(),
        })
    }

    pub(super) fn is_derivable(&self) -> bool {
        !self.is_final() && self.is_constructible()
    }

    /// Whether a consumer, or a consumer's subclass, can call some constructor.
    pub(super) fn is_constructible(&self) -> bool {
        if self.constructors().next().is_none() {
            return self.has_default_constructor(Access::Protected);
        }
        self.constructors().any(|constructor| is_callable(constructor, Access::Protected))
    }

    /// Whether code with this `access` can make one without arguments. The compiler writes no such constructor where
    /// it could not call that of a base or a field.
    pub(super) fn has_default_constructor(&self, access: Access) -> bool {
        let Some(_) = self.constructors().next() else {
            let uninitialized = self.fields().into_iter().filter(|field| field_initializer(*field).is_none());
            return self.all_parts(uninitialized, Self::has_default_constructor);
        };
        self.constructors().any(|constructor| constructor.is_default_constructor() && is_callable(constructor, access))
    }

    pub(super) fn has_destructor(&self, access: Access) -> bool {
        match self.destructor() {
            Some(destructor) => is_callable(destructor, access),
            None => self.all_parts(self.fields().into_iter(), Self::has_destructor),
        }
    }

    pub(super) fn is_copyable(&self, access: Access) -> bool {
        let mut declared = self.members.iter().filter(|member| member.is_copy_or_move_constructor()).peekable();
        match declared.peek() {
            Some(_) => declared.any(|member| member.is_copy_constructor() && is_callable(*member, access)),
            None => self.all_parts(self.fields().into_iter(), Self::is_copyable),
        }
    }

    /// Whether `holds` for each base and for the class of each of `fields`, with the access that this class has to them.
    fn all_parts(&self, fields: impl Iterator<Item = Cursor<'u>>, holds: fn(&Self, Access) -> bool) -> bool {
        let bases = self.bases().map(|base| (base, Access::Protected));
        let fields = fields.filter_map(|field| class_of(field.ty()?)).map(|class| (class, Access::Public));
        bases.chain(fields).all(|(part, access)| {
            let part = Self::of(part);
            holds(&part, if part.befriends(self.cursor) { Access::Private } else { access })
        })
    }

    fn befriends(&self, other: Cursor<'u>) -> bool {
        let friends = self.members_of_kind(Kind::Friend).flat_map(Cursor::children);
        friends.filter_map(Cursor::referenced).any(|friend| friend.canonical() == other.canonical())
    }

    /// Its members of this name, or else those of the first base that has any.
    pub(super) fn look_up(&self, name: &str) -> Vec<Cursor<'u>> {
        let own: Vec<Cursor<'u>> = self.members.iter().copied().filter(|member| member.name() == name).collect();
        let inherited = || self.bases().map(|base| Self::of(base).look_up(name)).find(|found| !found.is_empty());
        if own.is_empty() { inherited().unwrap_or_default() } else { own }
    }

    pub(super) fn has_virtual_destructor(&self) -> bool {
        match self.destructor() {
            Some(destructor) => destructor.is_virtual(),
            None => self.bases().any(|base| Self::of(base).has_virtual_destructor()),
        }
    }

    /// The method whose source file also holds the class's tables. Without one, each consumer compiles its own.
    pub(super) fn key_function(&self) -> Option<Cursor<'u>> {
        let is_out_of_line =
            |method: &Cursor<'_>| method.is_virtual() && !method.is_pure_virtual() && !method.is_inline();
        let first = self.members.iter().copied().find(is_out_of_line)?;
        let is_of_template = first.is_in_template() || first.template().is_some();
        (first.definition().is_none() && !is_of_template).then_some(first)
    }
}

/// As after `extern template`, it takes room although nothing that takes room is written in it.
fn is_explicit_instance(class: Cursor<'_>) -> bool {
    let is_part = |child: &Cursor<'_>| matches!(child.kind(), Kind::Field | Kind::Base) || child.kind().is_function();
    let takes_room = |ty: Type<'_>| ty.size().is_some_and(|size| size > 1) || !ty.fields().is_empty();
    !class.children().iter().any(is_part) && class.ty().is_some_and(takes_room)
}

fn is_callable(member: Cursor<'_>, access: Access) -> bool {
    member.access() <= access && !member.is_deleted()
}

pub(super) fn field_initializer(field: Cursor<'_>) -> Option<Cursor<'_>> {
    field.children().pop().filter(|last| last.is_expression())
}

//! What the compiler writes for a class. libclang shows none of it, so this follows the rules of the language.

use rustc_hash::FxHashSet;

use super::{Use, code};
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
        let pattern = template.filter(|template| template.is_written_where(cursor));
        Self { cursor, members: pattern.unwrap_or(cursor).children() }
    }

    fn members_of_kind(&self, kind: Kind) -> impl Iterator<Item = Cursor<'u>> {
        self.members.iter().copied().filter(move |member| member.kind() == kind)
    }

    pub(super) fn constructors(&self) -> impl Iterator<Item = Cursor<'u>> {
        self.members.iter().copied().filter(|member| is_constructor(*member))
    }

    fn destructor(&self) -> Option<Cursor<'u>> {
        self.members_of_kind(Kind::Destructor).next()
    }

    pub(super) fn bases(&self) -> impl Iterator<Item = Cursor<'u>> {
        self.members_of_kind(Kind::Base).filter_map(|base| class_of(base.ty()?))
    }

    /// Those that the class constructs and destroys, which a union does not.
    fn fields(&self) -> Vec<Cursor<'u>> {
        match (self.cursor.kind(), self.cursor.ty()) {
            (Kind::Class, Some(ty)) => ty.fields(),
            (Kind::ClassTemplate, _) => self.members_of_kind(Kind::Field).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn is_final(&self) -> bool {
        self.members_of_kind(Kind::Final).next().is_some()
    }

    pub(super) fn is_derivable(&self) -> bool {
        let is_callable =
            |constructor: Cursor<'_>| constructor.access() != Access::Private && !constructor.is_deleted();
        !self.is_final() && (self.constructors().next().is_none() || self.constructors().any(is_callable))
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

    /// The members that consumers can call although the header does not declare them.
    pub(super) fn implicit_members(&self) -> Vec<Use<'u>> {
        let mut uses = Vec::new();
        if self.constructors().next().is_none() {
            uses.push(Use::DefaultConstructor(self.cursor));
        }
        if self.destructor().is_none() {
            uses.push(Use::Destructor(self.cursor));
        }
        uses
    }

    pub(super) fn default_construction(&self) -> Vec<Use<'u>> {
        if self.constructors().next().is_none() {
            return self.unwritten_construction(&[]);
        }
        self.constructors().filter(|constructor| constructor.is_default_constructor()).map(Use::Entity).collect()
    }

    /// What a constructor does besides `written`, which are its cursor's children.
    pub(super) fn unwritten_construction(&self, written: &[Cursor<'u>]) -> Vec<Use<'u>> {
        let initializers = written.iter().filter(|child| child.is_expression());
        let built: Vec<Cursor<'u>> = initializers.filter_map(|initializer| class_of(initializer.ty()?)).collect();
        let delegates = built.contains(&self.cursor);
        if delegates {
            return Vec::new();
        }
        let mut uses = vec![Use::VirtualTable(self.cursor)];
        uses.extend(self.bases().filter(|base| !built.contains(base)).map(Use::DefaultConstructor));

        let named = written.iter().filter(|child| child.kind() == Kind::InitializedField);
        let initialized: Vec<String> = named.map(|field| field.name()).collect();
        for field in self.fields().into_iter().filter(|field| !initialized.contains(&field.name())) {
            match field.children().pop().filter(|last| last.is_expression()) {
                Some(initializer) => uses.extend(code::uses_in(initializer)),
                None => uses.extend(field.ty().and_then(class_of).map(Use::DefaultConstructor)),
            }
        }
        uses
    }

    pub(super) fn destruction(&self) -> Vec<Use<'u>> {
        match self.destructor() {
            Some(destructor) => vec![Use::Entity(destructor)],
            None => self.destruction_of_parts(),
        }
    }

    /// What follows a destructor's body.
    pub(super) fn destruction_of_parts(&self) -> Vec<Use<'u>> {
        let fields = self.fields().into_iter().filter_map(|field| class_of(field.ty()?));
        fields.chain(self.bases()).map(Use::Destructor).collect()
    }

    /// What the virtual table names, if the consumer compiles it.
    pub(super) fn virtual_table_entries(&self) -> Vec<Use<'u>> {
        let mut methods = Vec::new();
        self.collect_virtual_methods(&mut methods);
        if methods.is_empty() {
            return Vec::new();
        }
        let overridden: FxHashSet<Cursor<'u>> = methods.iter().flat_map(|method| method.overridden()).collect();
        let entries = methods.into_iter().filter(|method| !overridden.contains(method)).map(Use::Entity);
        entries.chain([Use::Destructor(self.cursor), Use::TypeInfo(self.cursor)]).collect()
    }

    fn collect_virtual_methods(&self, methods: &mut Vec<Cursor<'u>>) {
        methods.extend(self.members.iter().filter(|member| member.is_virtual()));
        for base in self.bases() {
            Self::of(base).collect_virtual_methods(methods);
        }
    }
}

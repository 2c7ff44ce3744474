//! What the compiler writes for a class. libclang shows none of it, so this follows the rules of the language.

use rustc_hash::FxHashSet;

use super::{Use, code};
use crate::api::class::{Class, class_of, field_initializer};
use crate::tools::libclang::{Access, Cursor, Kind};

impl<'u> Class<'u> {
    /// The members that consumers can call although the header does not declare them.
    pub(super) fn implicit_members(&self) -> Vec<Use<'u>> {
        let mut uses = Vec::new();
        if self.constructors().next().is_none() && self.has_default_constructor(Access::Protected) {
            uses.push(Use::DefaultConstructor(self.cursor));
        }
        if self.destructor().is_none() && self.has_destructor(Access::Protected) {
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
            match field_initializer(field) {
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

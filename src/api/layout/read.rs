//! Reads an [`Api`] from a syntax tree: first what the shipped headers offer, then the types that those lead to.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Api, Arity, BaseClass, ClassLayout, Constant, ConstantKind, Declared, DeclaredVariable, Field, Function, Storage,
    classes, names, offsets,
};
use crate::api::class::{Class, is_empty_class};
use crate::api::parse::{ShippedHeaders, SyntaxTree};
use crate::api::scope::Offered;
use crate::tools::libclang::{Access, Cursor, Kind, Next, Type, TypeKind};

struct ApiReader<'a, 'u> {
    shipped: &'a ShippedHeaders<'u>,
    offered: &'a Offered<'a>,
    api: Api,
    /// The definitions of the classes and enums that consumers may name.
    access_to_types: FxHashMap<Cursor<'u>, Access>,
    /// The definitions of each class template, with its partial specializations.
    templates: FxHashMap<String, Vec<Cursor<'u>>>,
    /// The classes, enums and templates that were reached, and those of them that are still to be read.
    reached: FxHashSet<Cursor<'u>>,
    waiting: Vec<Waiting<'u>>,
}

struct Waiting<'u> {
    declaration: Cursor<'u>,
    /// The field, typedef or function that led to it. An unnamed type goes by this name.
    user: String,
}

impl Api {
    pub(crate) fn read<'u>(parsed: &'u SyntaxTree, shipped: &ShippedHeaders<'u>, offered: &Offered<'_>) -> Self {
        let mut reader = ApiReader {
            shipped,
            offered,
            api: Self::default(),
            access_to_types: FxHashMap::default(),
            templates: FxHashMap::default(),
            reached: FxHashSet::default(),
            waiting: Vec::new(),
        };
        reader.read_scope(parsed.unit.root(), Access::Public);
        while let Some(Waiting { declaration, user }) = reader.waiting.pop() {
            match declaration.kind() {
                Kind::Enum => reader.read_enum(declaration),
                Kind::ClassTemplate => reader.read_template(declaration),
                _ => reader.read_record(declaration, user),
            }
        }
        reader.api
    }
}

/// What the headers declare.
impl<'u> ApiReader<'_, 'u> {
    fn read_scope(&mut self, scope: Cursor<'u>, access_to_scope: Access) {
        for cursor in scope.children() {
            let Some(header) = self.shipped.header_of(cursor) else { continue };
            let kind = cursor.kind();
            let unless = |is_withheld: bool, access: Access| if is_withheld { Access::Private } else { access };
            // A namespace or an `extern "C"` block may hold includes of other headers.
            if matches!(kind, Kind::Namespace | Kind::LinkageBlock | Kind::Friend) {
                let is_withheld = kind == Kind::Namespace && !self.offered.has_namespace(&cursor.name());
                self.read_scope(cursor, unless(is_withheld, access_to_scope));
            } else if !cursor.is_invalid() {
                let access = access_to_scope.max(cursor.access());
                self.read_declaration(cursor, unless(!self.offered.has_header(header), access));
            }
        }
    }

    fn read_declaration(&mut self, cursor: Cursor<'u>, access: Access) {
        let is_offered = access != Access::Private;
        match cursor.kind() {
            Kind::Class | Kind::Union | Kind::Enum if cursor.is_definition() && !cursor.is_in_template() => {
                // An unnamed class is reached through the field or the variable that has it.
                if is_offered && (cursor.kind() == Kind::Enum || !cursor.is_unnamed()) {
                    self.access_to_types.insert(cursor, access);
                    self.reach_declaration(cursor, "");
                }
                self.read_scope(cursor, access);
            }
            Kind::ClassTemplate if cursor.is_definition() => {
                self.templates.entry(names::of_declaration(cursor)).or_default().push(cursor);
                self.read_name(cursor, access);
                self.read_scope(cursor, access);
            }
            Kind::Alias | Kind::FunctionTemplate => self.read_name(cursor, access),
            Kind::Method | Kind::Typedef | Kind::Variable | Kind::Field if cursor.is_in_template() => {
                self.read_name(cursor, access);
            }
            Kind::Variable => self.read_variable(cursor, access),
            Kind::Typedef if is_offered => self.read_typedef(cursor, access),
            kind if kind.is_function() && !cursor.is_deleted() && !cursor.is_in_template() => {
                // Inline code may call what the library defines, even where consumers may not.
                let crosses_to_library = cursor.is_virtual() || !is_inline(cursor);
                if is_offered || crosses_to_library {
                    self.read_function(cursor, access);
                }
            }
            _ => {}
        }
    }

    fn declared<T>(&self, cursor: Cursor<'u>, what: T, access: Access) -> Option<Declared<T>> {
        Some(Declared { what, place: self.shipped.place_of(cursor)?, access })
    }

    fn read_name(&mut self, cursor: Cursor<'u>, access: Access) {
        // Only `using namespace` has no name.
        let name = Some(cursor.name()).filter(|name| !name.is_empty()).unwrap_or_else(|| cursor.printed());
        let Some(declared) = self.declared(cursor, (), access).filter(|_| !cursor.is_deleted()) else { return };
        let name = names::in_scope_of(cursor, name);
        if access != Access::Private {
            if let Some(arity) = Arity::of(cursor) {
                let first = Declared { what: Vec::new(), place: declared.place.clone(), access };
                self.api.arities.entry(name.clone()).or_insert(first).what.push(arity);
            }
            let is_typedef = |child: &Cursor<'_>| cursor.kind() == Kind::Alias && child.kind() == Kind::Typedef;
            if let Some(target) = cursor.children().into_iter().find(is_typedef).and_then(Cursor::ty) {
                let what = names::of_type(target).replace("type-parameter-0-", "T");
                self.api.typedefs.insert(name, Declared { what, place: declared.place, access });
                return;
            }
        }
        let known = self.api.other_names.entry(name).or_insert(declared);
        known.access = known.access.min(access);
    }

    fn read_typedef(&mut self, cursor: Cursor<'u>, access: Access) {
        let Some(ty) = cursor.ty() else { return };
        let name = names::of_declaration(cursor);
        self.reach(ty, &name);
        let own_alignment = ty.alignment().filter(|bytes| Some(*bytes) != ty.canonical().alignment());
        let aligned = own_alignment.map(|bytes| format!(", aligned to {bytes} bytes")).unwrap_or_default();
        if let Some(declared) = self.declared(cursor, names::of_type(ty) + &aligned, access) {
            self.api.typedefs.insert(name, declared);
        }
    }

    fn read_variable(&mut self, cursor: Cursor<'u>, access: Access) {
        let Some(ty) = cursor.ty() else { return };
        let name = names::of_declaration(cursor);
        if cursor.initializer().is_none() || !ty.is_const() {
            self.reach(ty, &name);
            let symbol = cursor.manglings().pop().filter(|_| cursor.has_external_linkage());
            let variable =
                DeclaredVariable { ty: names::of_type(ty), symbol, is_thread_local: cursor.is_thread_local() };
            self.api.variables.extend(self.declared(cursor, variable, access).map(|declared| (name, declared)));
        } else if access != Access::Private {
            // The compiler gives no value for an array or a class, so its initializer stands for one.
            let as_written =
                || Some(cursor.printed().split_once(&cursor.name())?.1.trim_start_matches([' ', '=']).to_owned());
            let value = cursor.constant_value().or_else(as_written);
            let constant = Constant { full_name: name.clone(), kind: ConstantKind::Variable, value };
            self.api.constants.extend(self.declared(cursor, constant, access).map(|declared| (name, declared)));
        }
    }

    fn read_function(&mut self, cursor: Cursor<'u>, access: Access) {
        // A function that is declared again is read only the first time.
        let is_first = cursor.canonical() == cursor || self.shipped.header_of(cursor.canonical()).is_none();
        let Some(ty) = cursor.ty().map(Type::canonical).filter(|_| is_first) else { return };
        let name = names::of_declaration(cursor);
        self.reach(ty, &name);
        let mut parameters: Vec<String> = ty.parameters().into_iter().map(names::of_type).collect();
        if ty.is_variadic() {
            parameters.push("...".to_owned());
        }
        let children = cursor.children();
        let with_default =
            children.iter().filter(|child| child.kind() == Kind::Parameter).filter_map(|child| child.initializer());
        let is_overridable = cursor.is_virtual() && !children.iter().any(|child| child.kind() == Kind::Final);
        let may_throw = || cursor.kind() != Kind::Destructor && !ty.spelling().ends_with(" noexcept");
        let may_be_explicit = cursor.kind() == Kind::Constructor || name.contains("operator ");
        let is_called_in_library = cursor.is_virtual() || !is_inline(cursor);
        let function = Function {
            result: ty.result().map(names::of_type).unwrap_or_default(),
            required: parameters.len().saturating_sub(with_default.count()),
            parameters,
            qualifiers: cursor.method_qualifiers(),
            is_static: cursor.is_static_method(),
            is_explicit: may_be_explicit && cursor.printed().contains("explicit "),
            is_constexpr: cursor.is_inline() && access != Access::Private && cursor.printed().contains("constexpr "),
            override_may_throw: is_overridable.then(may_throw),
            calling_convention: ty.calling_convention(),
            symbol: is_called_in_library.then(|| cursor.manglings().into_iter().next()).flatten(),
        };
        if let Some(declared) = self.declared(cursor, function, access) {
            self.api.functions.entry(name).or_default().push(declared);
        }
    }
}

/// The types that those lead to.
impl<'u> ApiReader<'_, 'u> {
    fn reach(&mut self, ty: Type<'u>, user: &str) {
        let ty = ty.canonical();
        match ty.kind() {
            TypeKind::Pointer | TypeKind::Reference | TypeKind::Array => {
                if let Some(inner) = ty.pointee().or(ty.element()) {
                    self.reach(inner, user);
                }
            }
            TypeKind::Function => {
                for passed in ty.result().into_iter().chain(ty.parameters()) {
                    self.note_passing(passed);
                    self.reach(passed, user);
                }
            }
            TypeKind::Record | TypeKind::Enum => {
                if let Some(declaration) = ty.declaration() {
                    self.reach_declaration(declaration, user);
                }
            }
            TypeKind::Builtin | TypeKind::Other => {}
        }
    }

    fn reach_declaration(&mut self, declaration: Cursor<'u>, user: &str) {
        let declaration = declaration.definition().unwrap_or(declaration);
        if self.reached.insert(declaration) {
            self.waiting.push(Waiting { declaration, user: user.to_owned() });
        }
    }

    fn note_passing(&mut self, ty: Type<'u>) {
        let Some(class) = ty.declaration().filter(|_| ty.kind() == TypeKind::Record) else { return };
        if self.shipped.header_of(class).is_some()
            && let Some(name) = class.ty().map(names::of_type)
            && !self.api.passing.contains_key(&name)
        {
            self.api.passing.extend(classes::passing(ty).map(|passing| (name, passing)));
        }
    }

    fn read_record(&mut self, class: Cursor<'u>, user: String) {
        let Some(ty) = class.ty() else { return };
        // Also for the system's templates: `std::vector<Row>` leads to `Row`.
        for argument in ty.template_arguments() {
            self.reach(argument, &user);
        }
        if self.shipped.header_of(class).is_none() || class.is_invalid() {
            return;
        }
        let storage = storage(ty);
        if let Some(template) = class.template().filter(|template| template.kind() == Kind::ClassTemplate) {
            self.reach_declaration(template, "");
            // An instance that only declarations name is never laid out, so any specialization may be the one.
            if storage.is_none() {
                self.reach_specializations(template);
            }
        }
        if storage.is_some() {
            let name = if class.is_unnamed() { user } else { names::of_type(ty) };
            let fields = self.fields(ty, &name, 0);
            self.add_record(class, name, storage, fields);
        }
    }

    fn reach_specializations(&mut self, template: Cursor<'u>) {
        for definition in self.templates.get(&names::of_declaration(template)).cloned().unwrap_or_default() {
            self.reach_declaration(definition, "");
        }
    }

    /// The members of an anonymous struct or union count as those of the class around it.
    fn fields(&mut self, record: Type<'u>, name: &str, start: u64) -> Vec<Field> {
        let is_in_union = record.declaration().is_some_and(|declaration| declaration.kind() == Kind::Union);
        let mut fields = Vec::new();
        for (cursor, offset) in offsets::of_fields(record) {
            let Some(ty) = cursor.ty() else { continue };
            let field = field(cursor, ty, is_in_union);
            if field.name.is_empty() {
                for inner in self.fields(ty, name, start + offset) {
                    let access = inner.access.max(field.access);
                    fields.push(Field { access, is_in_union: inner.is_in_union || is_in_union, ..inner });
                }
                continue;
            }
            self.reach(ty, &format!("{name}::{}", field.name));
            let width = width_of(cursor).unwrap_or_default();
            // Nothing is ever read from a field that takes no room, so its place does not matter.
            let takes_room = !(is_empty_class(ty) && cursor.has_attribute("no_unique_address"));
            let bit_offset = takes_room.then_some(start + offset);
            fields.push(Field { ty: format!("{}{width}", field.ty), bit_offset, ..field });
        }
        fields
    }

    /// A template has no sizes or offsets, but a change of its fields changes those of every instance.
    fn read_template(&mut self, template: Cursor<'u>) {
        let is_partial = template.template().is_some();
        let name = match template.ty() {
            Some(ty) if is_partial => names::of_type(ty),
            _ => format!("{}<>", names::of_declaration(template)),
        };
        let mut fields = Vec::new();
        for member in template.children() {
            let Some(ty) = member.ty().filter(|_| matches!(member.kind(), Kind::Field | Kind::Base)) else { continue };
            self.reach(ty, &format!("{name}::{}", member.name()));
            for named in templates_named_in(member) {
                self.reach_declaration(named, "");
            }
            if member.kind() == Kind::Field {
                fields.push(field(member, ty, false));
            }
        }
        self.add_record(template, name, None, fields);
    }

    fn add_record(&mut self, cursor: Cursor<'u>, name: String, storage: Option<Storage>, fields: Vec<Field>) {
        let class = Class::of(cursor);
        let mut bases = Vec::new();
        for base in class.members_of_kind(Kind::Base) {
            // libclang shows only the template's base for an instance, and the template is compared too.
            let Some(ty) = base.ty().filter(|ty| storage.is_none() || ty.size().is_some()) else { continue };
            self.reach(ty, &name);
            let prefix = if base.is_virtual_base() { "virtual " } else { "" };
            bases.push(BaseClass { name: format!("{prefix}{}", names::of_type(ty)), access: base.access() });
        }
        let access = self.access_to(cursor);
        let layout = ClassLayout {
            storage,
            bases,
            fields,
            virtuals: classes::vtable(&class),
            is_extensible: class.is_derivable() || (class.is_constructible() && class.key_function().is_none()),
            abilities: if access == Access::Private { Vec::new() } else { abilities(&class) },
        };
        self.api.classes.extend(self.declared(cursor, layout, access).map(|declared| (name, declared)));
    }

    fn read_enum(&mut self, cursor: Cursor<'u>) {
        let access = self.access_to(cursor);
        if !cursor.is_unnamed()
            && let Some(ty) = cursor.ty()
            && let Some(declared) = storage(ty).and_then(|storage| self.declared(cursor, storage, access))
        {
            self.api.enums.insert(names::of_type(ty), declared);
        }
        for enumerator in cursor.children().into_iter().filter(|child| child.kind() == Kind::EnumConstant) {
            let full_name = names::of_declaration(enumerator);
            let name =
                if cursor.is_scoped_enum() { full_name.clone() } else { names::in_scope_of(cursor, enumerator.name()) };
            let value = Some(enumerator.enum_value().to_string());
            let constant = Constant { full_name, kind: ConstantKind::Enumerator, value };
            self.api.constants.extend(self.declared(enumerator, constant, access).map(|declared| (name, declared)));
        }
    }

    fn access_to(&self, definition: Cursor<'u>) -> Access {
        self.access_to_types.get(&definition).copied().unwrap_or(Access::Private)
    }
}

fn abilities(class: &Class<'_>) -> Vec<&'static str> {
    let all = [
        ("derived from", class.is_derivable()),
        ("made without arguments", class.has_default_constructor(Access::Public)),
        ("initialized field by field", class.is_aggregate() && !class.fields().is_empty()),
        ("copied", class.is_copyable(Access::Public)),
        ("destroyed", class.has_destructor(Access::Public)),
    ];
    all.into_iter().filter(|(_, holds)| *holds).map(|(ability, _)| ability).collect()
}

fn storage(ty: Type<'_>) -> Option<Storage> {
    Some(Storage { size: ty.size()?, alignment: ty.alignment()? })
}

fn field(cursor: Cursor<'_>, ty: Type<'_>, is_in_union: bool) -> Field {
    // Later versions of libclang describe a member that has no name.
    let name = Some(cursor.name()).filter(|name| !name.contains('(')).unwrap_or_default();
    let is_dependent = ty.size().is_none();
    Field { name, ty: names::of_type(ty), bit_offset: None, access: cursor.access(), is_in_union, is_dependent }
}

/// What follows the type of a bit-field.
fn width_of(field: Cursor<'_>) -> Option<String> {
    let bits = field.bit_width()?;
    // Under `#pragma pack`, GCC moves a bit-field that asks for an alignment, and Clang's offsets may not show it.
    let may_be_packed = field.parent().is_some_and(Cursor::has_attributes);
    Some(match field.printed_from_attribute("aligned").filter(|_| may_be_packed) {
        Some(attribute) => format!(" : {bits} {attribute}"),
        None => format!(" : {bits}"),
    })
}

fn is_inline(function: Cursor<'_>) -> bool {
    function.is_inline() || function.is_defaulted() || !function.has_external_linkage()
}

fn templates_named_in(member: Cursor<'_>) -> Vec<Cursor<'_>> {
    let mut templates = Vec::new();
    member.walk(|child| {
        templates.extend(child.referenced().filter(|named| named.kind() == Kind::ClassTemplate));
        Next::Children
    });
    templates
}

//! Reads an [`Api`] from a syntax tree: first what the shipped headers offer, then the types that those lead to.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Api, ClassLayout, Declared, Enumerator, Field, Function, Receiver, Storage, classes, names};
use crate::api::parse::{ShippedHeaders, SyntaxTree};
use crate::tools::libclang::{Access, Cursor, Kind, Next, Type, TypeKind};

struct Reader<'a, 'u> {
    shipped: &'a ShippedHeaders<'u>,
    public: &'a [String],
    api: Api,
    /// The definitions of the classes and enums that consumers may name.
    offered: FxHashSet<Cursor<'u>>,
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
    pub(crate) fn read<'u>(parsed: &'u SyntaxTree, shipped: &ShippedHeaders<'u>, public: &[String]) -> Self {
        let mut reader = Reader {
            shipped,
            public,
            api: Self::default(),
            offered: FxHashSet::default(),
            templates: FxHashMap::default(),
            reached: FxHashSet::default(),
            waiting: Vec::new(),
        };
        reader.read_scope(parsed.unit.root(), true);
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
impl<'u> Reader<'_, 'u> {
    fn read_scope(&mut self, scope: Cursor<'u>, is_scope_offered: bool) {
        for cursor in scope.children() {
            let Some(header) = self.shipped.header_of(cursor) else { continue };
            let kind = cursor.kind();
            // A namespace or an `extern "C"` block may hold includes of other headers.
            if matches!(kind, Kind::Namespace | Kind::LinkageBlock | Kind::Friend) {
                let is_internal = kind == Kind::Namespace && names::is_internal(&cursor.name());
                self.read_scope(cursor, is_scope_offered && !is_internal);
            } else if !cursor.is_invalid() {
                let is_header_offered = !names::is_internal(header) || self.public.iter().any(|name| name == header);
                self.read_declaration(
                    cursor,
                    is_scope_offered && is_header_offered && cursor.access() != Access::Private,
                );
            }
        }
    }

    fn read_declaration(&mut self, cursor: Cursor<'u>, is_offered: bool) {
        match cursor.kind() {
            Kind::Class | Kind::Union | Kind::Enum if cursor.is_definition() => {
                // An unnamed class is reached through the field or the variable that has it.
                if is_offered && (cursor.kind() == Kind::Enum || !cursor.is_unnamed()) {
                    self.offered.insert(cursor);
                    self.reach_declaration(cursor, "");
                }
                self.read_scope(cursor, is_offered);
            }
            Kind::ClassTemplate if cursor.is_definition() => {
                self.templates.entry(names::of_declaration(cursor)).or_default().push(cursor);
                self.read_name(cursor, is_offered);
            }
            Kind::FunctionTemplate => self.read_name(cursor, is_offered),
            Kind::Variable if cursor.is_definition() || cursor.children().iter().any(is_initializer(cursor)) => {
                self.read_name(cursor, is_offered);
            }
            Kind::Variable => self.read_typed_name(cursor, is_offered),
            Kind::Typedef if is_offered => self.read_typed_name(cursor, is_offered),
            kind if kind.is_function() && !cursor.is_deleted() && !cursor.is_in_template() => {
                // Inline code may call what the library defines, even where consumers may not.
                let crosses_to_library = cursor.is_virtual() || !is_inline(cursor);
                if is_offered || crosses_to_library {
                    self.read_function(cursor, is_offered);
                }
            }
            _ => {}
        }
    }

    fn declared<T>(&self, cursor: Cursor<'u>, what: T, is_offered: bool) -> Option<Declared<T>> {
        Some(Declared { what, place: self.shipped.place_of(cursor)?, is_offered })
    }

    fn read_name(&mut self, cursor: Cursor<'u>, is_offered: bool) {
        if is_offered && let Some(declared) = self.declared(cursor, (), true) {
            self.api.other_names.insert(names::of_declaration(cursor), declared);
        }
    }

    fn read_typed_name(&mut self, cursor: Cursor<'u>, is_offered: bool) {
        let Some(ty) = cursor.ty() else { return };
        let name = names::of_declaration(cursor);
        self.reach(ty, &name);
        if let Some(declared) = self.declared(cursor, names::of_type(ty), is_offered) {
            self.api.typed_names.insert(name, declared);
        }
    }

    fn read_function(&mut self, cursor: Cursor<'u>, is_offered: bool) {
        // A function that is declared again is read only the first time.
        let is_first = cursor.canonical() == cursor || self.shipped.header_of(cursor.canonical()).is_none();
        let Some(ty) = cursor.ty().map(Type::canonical).filter(|_| is_first) else { return };
        let name = names::of_declaration(cursor);
        self.reach(ty, &name);
        let mut parameters: Vec<String> = ty.parameters().into_iter().map(names::of_type).collect();
        if ty.is_variadic() {
            parameters.push("...".to_owned());
        }
        let written = cursor.children().into_iter().filter(|child| child.kind() == Kind::Parameter);
        let with_default = written.filter(|parameter| parameter.children().iter().any(is_initializer(*parameter)));
        let function = Function {
            result: ty.result().map(names::of_type).unwrap_or_default(),
            required: parameters.len().saturating_sub(with_default.count()),
            parameters,
            receiver: receiver(cursor),
            is_inline: is_inline(cursor),
        };
        if let Some(declared) = self.declared(cursor, function, is_offered) {
            self.api.functions.entry(name).or_default().push(declared);
        }
    }
}

/// The types that those lead to.
impl<'u> Reader<'_, 'u> {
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
        {
            self.api.passed_trivially.entry(name).or_insert_with(|| classes::is_passed_trivially(ty));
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
        for cursor in record.fields() {
            let (Some(ty), Some(offset)) = (cursor.ty(), cursor.bit_offset()) else { continue };
            let field = field(cursor, ty, is_in_union);
            if is_anonymous(&field.name) {
                for inner in self.fields(ty, name, start + offset) {
                    let is_private = inner.is_private || field.is_private;
                    fields.push(Field { is_private, is_in_union: inner.is_in_union || is_in_union, ..inner });
                }
                continue;
            }
            self.reach(ty, &format!("{name}::{}", field.name));
            let width = cursor.bit_width().map(|bits| format!(" : {bits}")).unwrap_or_default();
            fields.push(Field { ty: format!("{}{width}", field.ty), bit_offset: Some(start + offset), ..field });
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
        for member in classes::members(template) {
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

    fn add_record(&mut self, class: Cursor<'u>, name: String, storage: Option<Storage>, fields: Vec<Field>) {
        let mut bases = Vec::new();
        for base in classes::bases(class) {
            let Some(ty) = base.ty() else { continue };
            self.reach(ty, &name);
            let prefix = if base.is_virtual_base() { "virtual " } else { "" };
            bases.push(format!("{prefix}{}", names::of_type(ty)));
        }
        let record = ClassLayout { storage, bases, fields, virtuals: classes::vtable(class) };
        if let Some(declared) = self.declared(class, record, self.offered.contains(&class)) {
            self.api.records.insert(name, declared);
        }
    }

    fn read_enum(&mut self, cursor: Cursor<'u>) {
        let is_offered = self.offered.contains(&cursor);
        if !cursor.is_unnamed()
            && let Some(ty) = cursor.ty()
            && let Some(declared) = storage(ty).and_then(|storage| self.declared(cursor, storage, is_offered))
        {
            self.api.enums.insert(names::of_type(ty), declared);
        }
        let mut constants = cursor.children();
        constants.retain(|child| child.kind() == Kind::EnumConstant);
        for constant in &constants {
            let enumerator = Enumerator { value: constant.enum_value(), is_last: Some(constant) == constants.last() };
            if let Some(declared) = self.declared(*constant, enumerator, is_offered) {
                self.api.enumerators.insert(names::of_declaration(*constant), declared);
            }
        }
    }
}

fn storage(ty: Type<'_>) -> Option<Storage> {
    Some(Storage { size: ty.size()?, alignment: ty.alignment()? })
}

fn field(cursor: Cursor<'_>, ty: Type<'_>, is_in_union: bool) -> Field {
    let name = Some(cursor.name()).filter(|name| !is_anonymous(name)).unwrap_or_default();
    Field {
        name,
        ty: names::of_type(ty),
        bit_offset: None,
        is_private: cursor.access() == Access::Private,
        is_in_union,
    }
}

/// Later versions of libclang describe a member that has no name.
fn is_anonymous(name: &str) -> bool {
    name.is_empty() || name.contains('(')
}

/// Tells the child that gives a variable or a parameter its value. An array's length is an expression too.
fn is_initializer<'u>(declaration: Cursor<'u>) -> impl Fn(&Cursor<'u>) -> bool {
    let is_array = declaration.ty().is_some_and(|ty| ty.kind() == TypeKind::Array);
    move |child| child.is_expression() && !is_array
}

fn is_inline(function: Cursor<'_>) -> bool {
    function.is_inline() || function.is_defaulted() || !function.has_external_linkage()
}

fn receiver(function: Cursor<'_>) -> Receiver {
    match function.kind() {
        Kind::Function => Receiver::Nothing,
        _ if function.is_static_method() => Receiver::Nothing,
        _ if function.is_const_method() => Receiver::Const,
        _ => Receiver::Mutable,
    }
}

fn templates_named_in(member: Cursor<'_>) -> Vec<Cursor<'_>> {
    let mut templates = Vec::new();
    member.walk(|child| {
        templates.extend(child.referenced().filter(|named| named.kind() == Kind::ClassTemplate));
        Next::Children
    });
    templates
}

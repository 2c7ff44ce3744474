//! What a piece of inline code uses when it runs. What no compiler would emit is left out.

use super::Use;
use crate::api::class::{Class, class_of, is_constructor};
use crate::tools::libclang::{Access, Cursor, Kind, Type, TypeKind};

/// What the definition of a function or a variable uses.
pub(super) fn uses_of(definition: Cursor<'_>) -> Vec<Use<'_>> {
    if definition.kind() == Kind::Variable {
        return uses_in(definition);
    }
    let parts = definition.children();
    let is_constructor = is_constructor(definition);
    // Outside a constructor, an expression beside the body is the operand of a `decltype`.
    let runs = |part: &&Cursor<'_>| part.kind() == Kind::Block || (is_constructor && part.is_expression());
    let mut uses: Vec<Use<'_>> = parts.iter().filter(runs).flat_map(|part| uses_in(*part)).collect();

    let Some(class) = definition.parent() else { return uses };
    if definition.is_defaulted() && definition.is_copy_or_move_constructor() {
        uses.push(Use::VirtualTable(class));
    } else if is_constructor {
        uses.extend(Class::of(class).unwritten_construction(&parts));
    } else if definition.kind() == Kind::Destructor {
        uses.push(Use::VirtualTable(class));
        uses.extend(Class::of(class).destruction_of_parts());
    }
    uses
}

/// The caller evaluates these, even where the function is in a library.
pub(super) fn uses_of_default_arguments(function: Cursor<'_>) -> Vec<Use<'_>> {
    let parameters = function.children().into_iter().filter(|child| child.kind() == Kind::Parameter);
    parameters.filter_map(Cursor::initializer).flat_map(uses_in).collect()
}

/// What a statement or an expression uses.
pub(super) fn uses_in(code: Cursor<'_>) -> Vec<Use<'_>> {
    let mut uses = Vec::new();
    let mut pending = vec![code];
    while let Some(node) = pending.pop() {
        uses.extend(used_directly(node));
        pending.extend(parts_that_run(node));
    }
    uses
}

fn used_directly(node: Cursor<'_>) -> Vec<Use<'_>> {
    match node.kind() {
        Kind::Name => named_by(node).into_iter().filter(|entity| !entity.is_virtual()).map(Use::Entity).collect(),
        Kind::Member if !node.is_dynamic_call() => named_by(node).into_iter().map(Use::Entity).collect(),
        // The function of a call is among its children, but a constructor is not.
        Kind::Call => {
            let constructor = node.referenced().filter(|callee| callee.kind() == Kind::Constructor);
            constructor.map(Use::Entity).into_iter().chain(destruction(temporary_of(node))).collect()
        }
        Kind::Variable => {
            let is_static = node.is_static()
                && node.parent().is_some_and(|scope| scope.kind().is_function() && scope.has_external_linkage());
            let uses = constructors_for_dependent_arguments(node).into_iter().chain(destruction(node.ty()));
            uses.chain(is_static.then_some(Use::LocalStatic(node))).collect()
        }
        Kind::New => {
            let constructor = constructor_call(node).and_then(Cursor::referenced).map(Use::Entity);
            let made = node.ty().and_then(Type::pointee).and_then(class_of);
            made.into_iter().flat_map(|class| own_allocator(class, "operator new")).chain(constructor).collect()
        }
        Kind::Delete => {
            let class = node.children().pop().and_then(|pointer| class_of(pointer.ty()?.pointee()?));
            let Some(class) = class.filter(|class| !Class::of(*class).has_virtual_destructor()) else {
                return Vec::new();
            };
            own_allocator(class, "operator delete").into_iter().chain([Use::Destructor(class)]).collect()
        }
        Kind::Throw => {
            let thrown = node.children().pop().and_then(Cursor::ty);
            type_info(thrown).into_iter().chain(destruction(thrown)).collect()
        }
        Kind::Catch => {
            let caught = node.children().into_iter().find(|child| child.kind() == Kind::Variable);
            Vec::from_iter(type_info(caught.and_then(Cursor::ty)))
        }
        // A cast to a base needs none, and is rare.
        Kind::DynamicCast => {
            [Some(node), node.children().pop()].into_iter().filter_map(|side| type_info(side?.ty())).collect()
        }
        // The type info of an expression is found through its vtable.
        Kind::TypeId => {
            Vec::from_iter(type_info(node.children().pop().filter(|it| !it.is_expression()).and_then(Cursor::ty)))
        }
        Kind::RangeFor => iteration(node).unwrap_or_default(),
        _ => Vec::new(),
    }
}

/// That of a class, or of the class that a pointer or a reference leads to.
fn type_info(ty: Option<Type<'_>>) -> Option<Use<'_>> {
    class_of(ty?.pointee().or(ty)?).map(Use::TypeInfo)
}

/// The class's own `operator new` or `operator delete`, in the form that takes nothing more.
fn own_allocator<'u>(class: Cursor<'u>, name: &str) -> Vec<Use<'u>> {
    let overloads = Class::of(class).look_up(name).into_iter();
    let plainest = overloads.min_by_key(|overload| overload.ty().map(|ty| ty.parameters().len()));
    Vec::from_iter(plainest.map(Use::Entity))
}

/// What a range-for calls besides `*`. libclang shows only its variable, whose initializer leads to the call of `begin`.
fn iteration(statement: Cursor<'_>) -> Option<Vec<Use<'_>>> {
    let item =
        statement.children().into_iter().find(|part| matches!(part.kind(), Kind::Variable | Kind::LinkageBlock))?;
    let iterator = first_below(item, |named| named.kind() == Kind::Variable)?;
    let begin = first_below(iterator, |named| named.kind().is_function())?;
    let range = first_below(iterator, |named| named.kind() == Kind::Variable)?.ty()?;
    let range = class_of(range.pointee().unwrap_or(range))?;

    let mut uses = vec![Use::Entity(begin), Use::FreeFunction("end", range)];
    let mut ends = Class::of(range).look_up("end");
    ends.sort_by_key(|end| end.is_const_method() != begin.is_const_method());
    uses.extend(ends.first().copied().map(Use::Entity));
    if let Some(iterator) = iterator.ty().and_then(class_of) {
        let takes = |method: &Cursor<'_>, count: usize| method.ty().is_some_and(|ty| ty.parameters().len() == count);
        for (operator, count) in [("operator++", 0), ("operator!=", 1)] {
            uses.extend(Class::of(iterator).look_up(operator).into_iter().find(|it| takes(it, count)).map(Use::Entity));
        }
        uses.extend([Use::FreeFunction("operator!=", iterator), Use::Destructor(iterator)]);
    }
    // A virtual one is called through the table.
    uses.retain(|used| !matches!(used, Use::Entity(method) if method.is_virtual()));
    Some(uses)
}

/// The first thing that the initializer of `variable` names, and that is `wanted`.
fn first_below<'u>(variable: Cursor<'u>, wanted: impl Fn(Cursor<'u>) -> bool) -> Option<Cursor<'u>> {
    let mut pending = vec![variable.initializer()?];
    while let Some(node) = pending.pop() {
        let named = node.referenced().filter(|_| matches!(node.kind(), Kind::Name | Kind::Member));
        if let Some(found) = named.filter(|named| wanted(*named)) {
            return Some(found);
        }
        pending.extend(node.children().into_iter().rev());
    }
    None
}

fn destruction(object: Option<Type<'_>>) -> Option<Use<'_>> {
    object.and_then(class_of).map(Use::Destructor)
}

/// The type of the object that a call makes. A reference that it returns is no such object.
fn temporary_of(call: Cursor<'_>) -> Option<Type<'_>> {
    let callee = call.referenced()?;
    if callee.kind() == Kind::Constructor { call.ty() } else { callee.ty()?.result() }
}

/// The functions or the variable that an expression may mean.
fn named_by(expression: Cursor<'_>) -> Vec<Cursor<'_>> {
    let Some(named) = expression.referenced() else { return Vec::new() };
    match named.kind() {
        // Every operator in sight is a candidate, so the list says nothing.
        Kind::Overloads if named.name().starts_with("operator") => Vec::new(),
        Kind::Overloads => {
            let mut candidates = named.overloads();
            // A private overload with no body is the old way to delete one.
            if candidates.len() > 1 {
                candidates
                    .retain(|candidate| candidate.access() != Access::Private || candidate.definition().is_some());
            }
            candidates.retain(|candidate| candidate.kind().is_function() || candidate.kind() == Kind::FunctionTemplate);
            candidates
        }
        // A local variable's initializer is seen where it is declared.
        Kind::Variable if named.is_definition() && !named.has_external_linkage() && is_local(named) => Vec::new(),
        kind if kind.is_function() || kind == Kind::Variable => vec![named],
        _ => Vec::new(),
    }
}

fn is_local(variable: Cursor<'_>) -> bool {
    variable.parent().is_some_and(|scope| scope.kind().is_function() || scope.kind() == Kind::FunctionTemplate)
}

/// In a template, `Writer writer(value);` has no constructor yet. Any of the public ones may be chosen.
fn constructors_for_dependent_arguments(variable: Cursor<'_>) -> Vec<Use<'_>> {
    let is_unresolved = variable.initializer().is_some_and(|arguments| arguments.ty().is_none());
    let Some(class) = variable.ty().and_then(class_of).filter(|_| is_unresolved) else { return Vec::new() };
    let class = Class::of(class);
    let public = class.constructors().filter(|constructor| constructor.access() == Access::Public);
    public.filter(|constructor| !constructor.is_default_constructor()).map(Use::Entity).collect()
}

/// The call in `new Thing(...)`. Unlike any other, it leaves no temporary to destroy.
fn constructor_call(new: Cursor<'_>) -> Option<Cursor<'_>> {
    let constructs = |call: &Cursor<'_>| call.referenced().is_some_and(|callee| callee.kind() == Kind::Constructor);
    new.children().pop().filter(|last| last.kind() == Kind::Call).filter(constructs)
}

fn parts_that_run(node: Cursor<'_>) -> Vec<Cursor<'_>> {
    match node.kind() {
        Kind::Variable => node.initializer().into_iter().collect(),
        Kind::If | Kind::Conditional | Kind::While => live_branches(node),
        Kind::New => {
            let mut parts = node.children();
            if let Some(call) = constructor_call(node) {
                parts.pop();
                parts.extend(call.children());
            }
            parts
        }
        Kind::Call
        | Kind::Member
        | Kind::Delete
        | Kind::Throw
        | Kind::DynamicCast
        | Kind::RangeFor
        | Kind::Catch
        | Kind::OtherExpression
        | Kind::Block
        | Kind::OtherStatement
        // libclang has no name for a structured binding either.
        | Kind::LinkageBlock => node.children(),
        _ => Vec::new(),
    }
}

/// Even without optimization, a compiler drops the branch that a constant rules out. Disabled assertions rely on that.
fn live_branches(node: Cursor<'_>) -> Vec<Cursor<'_>> {
    let parts = node.children();
    let Some(condition) = parts.first().filter(|first| first.is_expression()) else { return parts };
    let is_number = condition.ty().is_some_and(|ty| ty.kind() == TypeKind::Builtin);
    let value = if is_number { condition.constant_value() } else { None };
    let taken = match value.as_deref() {
        None => return parts,
        Some("0") => parts.get(2),
        Some(_) => parts.get(1),
    };
    taken.copied().into_iter().collect()
}

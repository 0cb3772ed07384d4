//! The parts of Substrait's expressions and relations, whatever their kind.

use substrait::proto::expression::field_reference::{ReferenceType, RootReference, RootType};
use substrait::proto::expression::nested::NestedType;
use substrait::proto::expression::{FieldReference, ReferenceSegment, RexType, reference_segment};
use substrait::proto::function_argument::ArgType;
use substrait::proto::rel::RelType;
use substrait::proto::{Expression, FunctionArgument, Rel, RelCommon};

pub(crate) fn expression(kind: RexType) -> Expression {
    Expression { rex_type: Some(kind) }
}

pub(crate) fn rel(kind: RelType) -> Rel {
    Rel { rel_type: Some(kind) }
}

/// A field of the input, or of an outer row.
pub(crate) fn field(position: usize, outer: Option<RootType>) -> Expression {
    let field = reference_segment::StructField { field: position as i32, child: None };
    let reference_type = Some(reference_segment::ReferenceType::StructField(field.into()));
    expression(RexType::Selection(Box::new(FieldReference {
        reference_type: Some(ReferenceType::DirectReference(ReferenceSegment { reference_type })),
        root_type: outer.or(Some(RootType::RootReference(RootReference {}))),
    })))
}

/// The arguments that are values, and not enums or types.
pub(crate) fn values(arguments: &mut [FunctionArgument]) -> impl Iterator<Item = &mut Expression> {
    arguments.iter_mut().filter_map(|argument| match &mut argument.arg_type {
        Some(ArgType::Value(value)) => Some(value),
        _ => None,
    })
}

/// The expressions right below one that is not a subquery or a window function, in order.
pub(crate) fn operands(kind: &mut RexType) -> Vec<&mut Expression> {
    let mut all = Vec::new();
    match kind {
        RexType::ScalarFunction(call) => all.extend(values(&mut call.arguments)),
        RexType::Cast(cast) => all.extend(cast.input.as_deref_mut()),
        RexType::IfThen(choice) => {
            all.extend(choice.ifs.iter_mut().flat_map(|it| it.r#if.iter_mut().chain(&mut it.then)));
            all.extend(choice.r#else.as_deref_mut());
        }
        RexType::SwitchExpression(choice) => {
            all.extend(choice.r#match.as_deref_mut());
            all.extend(choice.ifs.iter_mut().flat_map(|it| &mut it.then));
            all.extend(choice.r#else.as_deref_mut());
        }
        RexType::SingularOrList(list) => {
            all.extend(list.value.as_deref_mut().into_iter().chain(&mut list.options));
        }
        RexType::MultiOrList(list) => {
            all.extend(&mut list.value);
            all.extend(list.options.iter_mut().flat_map(|row| &mut row.fields));
        }
        RexType::Nested(nested) => match &mut nested.nested_type {
            Some(NestedType::Struct(row)) => all.extend(&mut row.fields),
            Some(NestedType::List(list)) => all.extend(&mut list.values),
            Some(NestedType::Map(map)) => {
                let pairs = map.key_values.iter_mut();
                all.extend(pairs.flat_map(|pair| pair.key.iter_mut().chain(&mut pair.value)));
            }
            None => {}
        },
        RexType::Selection(reference) => {
            if let Some(RootType::Expression(whole)) = &mut reference.root_type {
                all.push(&mut **whole);
            }
        }
        _ => {}
    }
    all
}

/// What every relation has.
pub(crate) struct Parts<'a> {
    /// The name of its field in `Rel`.
    pub(crate) name: &'static str,
    pub(crate) common: Option<&'a mut RelCommon>,
    pub(crate) inputs: Vec<&'a mut Rel>,
}

pub(crate) fn parts(kind: &mut RelType) -> Parts<'_> {
    macro_rules! parts {
        ($name:literal, $rel:ident $(, $input:ident)*) => {{
            let inputs: Vec<Option<&mut Rel>> = vec![$($rel.$input.as_deref_mut()),*];
            ($name, $rel.common.as_mut(), inputs.into_iter().flatten().collect())
        }};
    }
    let (name, common, inputs) = match kind {
        RelType::Read(it) => parts!("read", it),
        RelType::Filter(it) => parts!("filter", it, input),
        RelType::Fetch(it) => parts!("fetch", it, input),
        RelType::Aggregate(it) => parts!("aggregate", it, input),
        RelType::Sort(it) => parts!("sort", it, input),
        RelType::TopN(it) => parts!("top_n", it, input),
        RelType::Project(it) => parts!("project", it, input),
        RelType::Window(it) => parts!("window", it, input),
        RelType::Exchange(it) => parts!("exchange", it, input),
        RelType::Expand(it) => parts!("expand", it, input),
        RelType::Join(it) => parts!("join", it, left, right),
        RelType::LateralJoin(it) => parts!("lateral_join", it, left, right),
        RelType::Cross(it) => parts!("cross", it, left, right),
        RelType::HashJoin(it) => parts!("hash_join", it, left, right),
        RelType::MergeJoin(it) => parts!("merge_join", it, left, right),
        RelType::NestedLoopJoin(it) => parts!("nested_loop_join", it, left, right),
        RelType::ExtensionLeaf(it) => parts!("extension_leaf", it),
        RelType::ExtensionSingle(it) => parts!("extension_single", it, input),
        RelType::ExtensionMulti(it) => {
            ("extension_multi", it.common.as_mut(), it.inputs.iter_mut().collect())
        }
        RelType::Set(it) => ("set", it.common.as_mut(), it.inputs.iter_mut().collect()),
        RelType::Reference(_) => ("reference", None, Vec::new()),
        RelType::Write(_) => ("write", None, Vec::new()),
        RelType::Update(_) => ("update", None, Vec::new()),
        RelType::Ddl(_) => ("ddl", None, Vec::new()),
    };
    Parts { name, common, inputs }
}

//! The parts of serde's support that cannot be derived.

mod functions;
pub(crate) mod operator;
mod registry;
pub(crate) mod table_function;
mod version_1;

use std::borrow::Cow;

pub use registry::Registry;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{
    ColumnId, ColumnSet, Columns, DataType, Expr, ExprKind, Op, Output, Parameter, PhysicalPlan,
    PlanNode, Query, Rel, SortKey,
};

/// The version of the format in which queries and plans are written.
const VERSION: u32 = 2;

/// A set takes a bit for each id that it spans, so a few bytes must not name any id at all.
const MAX_COLUMN_ID: usize = 1 << 24;

/// Implements both traits for a type by way of the form in which it is stored.
macro_rules! stored_as {
    ($type:ty, $stored:ty, $store:expr, $restore:expr) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let store: for<'a> fn(&'a $type) -> $stored = $store;
                $crate::serialize::deep::serialize(&store(self), serializer)
            }
        }

        impl<'a> Deserialize<'a> for $type {
            fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
                let restore: fn($stored) -> Result<$type, String> = $restore;
                restore($crate::serialize::deep::deserialize(deserializer)?)
                    .map_err(D::Error::custom)
            }
        }
    };
}
use stored_as;

#[derive(Serialize, Deserialize)]
struct StoredExpr<'a> {
    kind: Cow<'a, ExprKind>,
    data_type: Cow<'a, DataType>,
}

stored_as!(
    Expr,
    StoredExpr<'a>,
    |expr| StoredExpr {
        kind: Cow::Borrowed(expr.kind()),
        data_type: Cow::Borrowed(expr.data_type())
    },
    |stored| functions::with_code(Expr::new(
        stored.kind.into_owned(),
        stored.data_type.into_owned()
    ))
);

#[derive(Serialize, Deserialize)]
struct StoredRel<'a> {
    op: Cow<'a, Op>,
    inputs: Cow<'a, [Rel]>,
}

stored_as!(
    Rel,
    StoredRel<'a>,
    |rel| StoredRel { op: Cow::Borrowed(rel.op()), inputs: Cow::Borrowed(rel.inputs()) },
    |stored| Ok(Rel::new(stored.op.into_owned(), stored.inputs.into_owned()))
);

stored_as!(ColumnSet, Vec<ColumnId>, |set| set.iter().collect(), |ids| Ok(ids
    .into_iter()
    .collect()));

stored_as!(ColumnId, usize, |id| id.index(), |index| match index {
    ..=MAX_COLUMN_ID => Ok(ColumnId::new(index)),
    _ => Err(format!("the column id {index} is over {MAX_COLUMN_ID}")),
});

/// A whole query or plan.
#[derive(Serialize, Deserialize)]
struct Document<'a, Root: Clone> {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    root: Cow<'a, Root>,
    outputs: Cow<'a, [Output]>,
    order: Cow<'a, [SortKey]>,
    columns: Cow<'a, Columns>,
    #[serde(default)]
    parameters: Cow<'a, [Parameter]>,
}

/// The document of a query or a plan, which name their parts alike.
macro_rules! document {
    ($whole:ident) => {
        Document {
            version: VERSION,
            root: Cow::Borrowed(&$whole.root),
            outputs: Cow::Borrowed(&$whole.outputs),
            order: Cow::Borrowed(&$whole.order),
            columns: Cow::Borrowed(&$whole.columns),
            parameters: Cow::Borrowed(&$whole.parameters),
        }
    };
}

fn known_version<'a, D: Deserializer<'a>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        known @ 1..=VERSION => Ok(known),
        other => Err(D::Error::custom(format_args!(
            "the plan has format version {other}, and this eggplan reads up to version {VERSION}"
        ))),
    }
}

stored_as!(Query, Document<'a, Rel>, |query| document!(query), |stored| {
    let root = stored.root.into_owned();
    let root = if stored.version == 1 { version_1::migrate(&root) } else { root };
    let query = Query::new(root, stored.outputs.into(), stored.columns.into_owned());
    let query = query.ordered_by(stored.order.into()).taking(stored.parameters.into());
    query.validate().map(|()| query).map_err(|invalid| invalid.to_string())
});

stored_as!(PhysicalPlan, Document<'a, PlanNode>, |plan| document!(plan), |stored| {
    Ok(PhysicalPlan {
        root: stored.root.into_owned(),
        outputs: stored.outputs.into(),
        order: stored.order.into(),
        columns: stored.columns.into_owned(),
        parameters: stored.parameters.into(),
    })
});

/// For a part that may nest as deeply as the user's query.
pub(crate) mod deep {
    use super::{Deserialize, Deserializer, Serialize, Serializer};
    use crate::with_stack;

    pub(crate) fn serialize<S: Serializer>(
        part: &impl Serialize,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        with_stack(|| part.serialize(to))
    }

    pub(crate) fn deserialize<'a, D: Deserializer<'a>, T: Deserialize<'a>>(
        from: D,
    ) -> Result<T, D::Error> {
        with_stack(|| T::deserialize(from))
    }
}

/// For numbers that JSON would round, or cannot spell.
pub(crate) mod as_text {
    use std::fmt::Display;
    use std::str::FromStr;

    use super::{Deserialize, Deserializer, Error, Serializer};

    pub(crate) fn serialize<S: Serializer>(
        number: &impl Display,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_str(number)
    }

    pub(crate) fn deserialize<'a, D: Deserializer<'a>, T: FromStr<Err: Display>>(
        from: D,
    ) -> Result<T, D::Error> {
        String::deserialize(from)?.parse().map_err(D::Error::custom)
    }
}

//! The change of a view, derived from the changes of its tables.
//!
//! A change is a bag of rows, each with a weight of 1 or -1 (Gupta, Mumick and Subrahmanian, 1993;
//! Budiu et al., "DBSP", 2023). The tables can be read only as they are now. So the old state of
//! anything is its present one, less its change.
//!
//! 1. [`definition`] takes a view apart, or says why it must be rebuilt.
//! 2. [`delta`] derives the change of each operator, and [`joins`] that of each kind of join.
//! 3. [`groups`] merges a change into the stored groups of an aggregate, where it can.
//! 4. The result is a [`Patch`]. Applied to the stored rows it maintains the view, and read together
//!    with them it answers queries.
//!
//! All of it is plain logical plans, which are put together in a [`Draft`].

mod auxiliary;
mod definition;
mod delta;
mod draft;
mod groups;
mod identity;
mod joins;
mod reason;

pub use auxiliary::{auxiliary_view, lookup_columns};
use definition::Definition;
use delta::{Delta, Deriver};
use draft::Draft;
pub use reason::RebuildReason;

use super::{Views, tables};
use crate::Engine;
use crate::ir::{
    ColumnSet, MaterializedView, Op, Output, Query, Rel, Table, TableName, with_stack,
};

type Derived<T> = Result<T, RebuildReason>;

/// Whether changes can be applied to the view. If not, it is rebuilt after any write.
pub fn check(view: &MaterializedView) -> Result<(), RebuildReason> {
    Definition::of(view).check()
}

/// Whether the changes that the view has can be applied to it.
pub(super) fn check_changes(view: &MaterializedView) -> Derived<()> {
    let definition = Definition::of(view);
    definition.check()?;
    definition.root.walk().try_for_each(|rel| match rel.op() {
        Op::Scan(scan) => definition.changes_of(scan).map(drop),
        _ => Ok(()),
    })
}

/// Whether one of the view's tables has changes.
pub(crate) fn is_stale(view: &MaterializedView) -> bool {
    let is_read = |name: &TableName| tables(&view.query.root).any(|table| table.name == *name);
    view.changes.iter().any(|changes| is_read(&changes.table))
}

/// The rows to delete from the view and to insert, each with its weight.
pub(crate) fn pending(view: &MaterializedView, engine: &Engine) -> Derived<Query> {
    Ok(Patched::of(view, engine, None)?.change())
}

/// The views of a plan that takes some of them for fresh, which may be defined on one another.
pub(super) struct Layers<'a> {
    pub(super) views: &'a Views,
    pub(super) engine: &'a Engine,
    pub(super) taken_for_fresh: &'a [TableName],
}

impl<'a> Layers<'a> {
    /// The view in `table`, if it is taken for fresh and is not.
    fn behind(&self, table: &Table) -> Option<&'a MaterializedView> {
        self.taken_for_fresh.contains(&table.name).then_some(())?;
        let view = self.views.definition(&table.name)?;
        let is_behind = |table| with_stack(|| self.behind(table).is_some());
        (is_stale(view) || tables(&view.query.root).any(is_behind)).then_some(view)
    }
}

/// The rows that `table` would hold after maintenance, unless it holds them.
pub(super) fn fresh_rows(table: &Table, layers: &Layers<'_>) -> Derived<Option<Query>> {
    let patched = layers.behind(table).map(|view| Patched::of(view, layers.engine, Some(layers)));
    Ok(patched.transpose()?.map(Patched::fresh_rows))
}

/// What becomes of a view's stored rows. All plans here have the columns of its definition.
enum Patch {
    /// They stay, and these join them.
    Insert(Rel),
    /// They are counted up and down.
    Count(Delta),
    /// Those with one of the `touched` keys give way to `rows`. Without keys, all do.
    Replace { touched: Rel, rows: Rel },
}

/// A view with its patch.
struct Patched<'a> {
    definition: Definition<'a>,
    draft: Draft,
    patch: Patch,
}

impl<'a> Patched<'a> {
    fn of(
        view: &'a MaterializedView,
        engine: &Engine,
        layers: Option<&Layers<'_>>,
    ) -> Derived<Self> {
        let definition = Definition::of(view);
        definition.check()?;
        let mut draft = Draft::new(&definition, engine);
        if let Some(layers) = layers {
            with_stack(|| read_lower_views(&definition, layers, &mut draft))?;
        }
        let mut deriver = Deriver { definition: &definition, draft: &mut draft };
        let grouped = definition.grouped();
        let patch = match deriver.delta(grouped.as_ref().map_or(&definition.root, |it| it.input))? {
            None => Patch::Insert(Rel::empty(definition.root.columns())),
            Some(delta) => match &grouped {
                Some(grouped) => groups::patch(&definition, grouped, delta, &mut draft),
                None => patch_rows(&definition, delta, &mut draft),
            },
        };
        Ok(Self { definition, draft, patch })
    }

    fn change(self) -> Query {
        let Self { definition, mut draft, patch } = self;
        let rows = match patch {
            Patch::Insert(rows) => draft.weighing(rows, 1),
            Patch::Count(delta) => draft.net(delta.rows),
            Patch::Replace { touched, rows } => {
                let stored = draft.stored(&definition, definition.root.columns());
                let old = draft.stored_among(&definition, stored, &touched);
                draft::union([draft.weighing(old, -1), draft.weighing(rows, 1)])
            }
        };
        let weight = Output::new("weight", draft.weight);
        draft.finish(rows, definition.outputs.iter().cloned().chain([weight]).collect())
    }

    /// The result has the types of the stored table.
    fn fresh_rows(self) -> Query {
        let Self { definition, mut draft, patch } = self;
        let all = definition.root.columns();
        let stored = draft.stored(&definition, all);
        let rows = match patch {
            Patch::Insert(rows) => draft::union([stored, rows]),
            Patch::Replace { touched, rows } => {
                draft::union([draft.outside(stored, &touched), rows])
            }
            Patch::Count(delta) => {
                let change = draft.share(delta.rows);
                let touched = draft.share(draft::distinct(change.clone(), all));
                let old = draft.stored_among(&definition, stored.clone(), &touched);
                let counted = draft.net(draft::union([draft.weighing(old, 1), change]));
                draft::union([draft.outside(stored, &touched), counted])
            }
        };
        let stored_as = definition.view.table.columns.iter().zip(&definition.outputs);
        let computed: Vec<_> = stored_as
            .map(|(column, output)| {
                let value = draft.expr(output.column).cast(column.data_type.clone());
                (draft.columns.add(column.name.clone(), column.data_type.clone()), value)
            })
            .collect();
        let outputs = definition.outputs.iter().zip(&computed);
        let outputs =
            outputs.map(|(output, (id, _))| Output::new(output.name.clone(), *id)).collect();
        draft.finish(rows.project(ColumnSet::new(), computed), outputs)
    }
}

/// The patch of a view that does not store one row for each group.
fn patch_rows(definition: &Definition<'_>, delta: Delta, draft: &mut Draft) -> Patch {
    let (root, keys) = (&definition.root, definition.keys());
    if delta.only_inserts {
        Patch::Insert(delta.rows.project(root.columns().clone(), Vec::new()))
    } else if keys == *root.columns() && draft.can_net() {
        Patch::Count(delta)
    } else {
        // Nothing says which stored row a deleted one is, so all that are like it are made again.
        let touched = draft.share(draft::distinct(delta.rows, &keys));
        Patch::Replace { rows: draft::union(draft.among(root, &touched)), touched }
    }
}

/// Lets the draft see the views under this one as they would be after maintenance.
fn read_lower_views(
    definition: &Definition<'_>,
    layers: &Layers<'_>,
    draft: &mut Draft,
) -> Derived<()> {
    for rel in definition.root.walk() {
        let Op::Scan(scan) = rel.op() else { continue };
        let Some(lower) = layers.behind(&scan.table) else { continue };
        let patched = || Patched::of(lower, layers.engine, Some(layers));
        draft.stand_in(scan, &patched()?.fresh_rows(), &patched()?.change());
    }
    Ok(())
}

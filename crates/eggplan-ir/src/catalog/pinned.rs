//! A table as a statement sees it that locks or writes its rows, or asks where they are.

use crate::{Column, DataType, Key, Name, Table, Value};

/// Which of a table's rows a [pinned](Table::pinned) use of it reads, and what more it has of each.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Pin {
    /// The position of the row's address. It and the columns after it are not stored.
    pub address: usize,
    /// `ONLY`: none of the rows of the tables that inherit from it.
    pub only: bool,
    /// `TABLESAMPLE`.
    pub sample: Option<Sample>,
}

/// `TABLESAMPLE method (percent) REPEATABLE (seed)`.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Sample {
    /// `system`, which picks pages, or `bernoulli`, which picks rows.
    pub method: Name,
    /// The share to pick.
    pub percent: Value,
    /// What makes the choice the same each time.
    pub seed: Option<Value>,
}

impl Sample {
    /// A sample by the named method.
    pub fn new(method: impl Into<Name>, percent: Value, seed: Option<Value>) -> Self {
        Self { method: method.into(), percent, seed }
    }
}

impl Table {
    /// A copy whose scans read the stored rows themselves. No view stands in for one, and no rewrite
    /// copies or removes it.
    ///
    /// After its own columns it has each row's address, which means whatever the engine needs to find
    /// the row again, and then the engine's `system` columns, such as `ctid` or `rowid`.
    pub fn pinned(&self, system: impl IntoIterator<Item = Column>) -> Self {
        let mut table = self.clone();
        if table.pin.is_none() {
            let address = table.columns.len();
            table.columns.push(Column::new("(row)", DataType::opaque()).not_null());
            table.keys.push(Key::unique([address]));
            table.pin = Some(Pin { address, only: false, sample: None });
        }
        table.columns.extend(system.into_iter().filter(|it| self.position(&it.name).is_none()));
        table
    }

    /// The same, pinned as `model` is, if that is.
    pub fn pinned_like(&self, model: &Self) -> Option<Self> {
        let pin = model.pin.as_ref()?;
        let mut table = self.pinned(model.columns.iter().skip(pin.address + 1).cloned());
        table.pin = Some(Pin { address: self.stored_width(), ..pin.clone() });
        if pin.sample.is_some() {
            table.indexes.clear();
        }
        Some(table)
    }

    /// The table that this is a pinned copy of, if it is one.
    pub fn unpinned(&self) -> Option<Self> {
        let (width, mut table) = (self.pin.as_ref()?.address, Self { pin: None, ..self.clone() });
        table.columns.truncate(width);
        table.keys.retain(|key| key.columns != [width]);
        Some(table)
    }

    /// How many of its columns are its own.
    pub fn stored_width(&self) -> usize {
        self.pin.as_ref().map_or(self.columns.len(), |pin| pin.address)
    }
}

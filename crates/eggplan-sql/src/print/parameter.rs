//! Parameters.

use eggplan_ir::DataType;

use super::sql::Sql;
use super::{Printer, Result};
use crate::Dialect;

impl Printer {
    pub(super) fn parameter(&self, number: u32, data_type: &DataType) -> Result<Sql> {
        let sign = if self.is_sqlite() { '?' } else { '$' };
        let parameter = Sql::atom(format!("{sign}{number}"));
        match (self.dialect, data_type) {
            // PostgreSQL would infer the type anew, from a context that may have changed.
            (Dialect::Postgres, DataType::Decimal(_)) => {
                self.plain_cast(&parameter, &DataType::NUMERIC)
            }
            (Dialect::Postgres, _) => self.plain_cast(&parameter, data_type),
            _ => Ok(parameter),
        }
    }
}

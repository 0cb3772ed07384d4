//! The syntax of a Calcite model file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::text::Text;

/// The fields that eggplan has no use for.
pub(super) type Others = BTreeMap<String, Json>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a model, with a list of schemas")]
pub(super) struct Document {
    pub(super) default_schema: Option<String>,
    pub(super) schemas: Vec<Schema>,
    #[serde(flatten)]
    pub(super) others: Others,
}

#[derive(Deserialize)]
pub(super) struct Schema {
    pub(super) name: String,
    #[serde(rename = "type")]
    pub(super) kind: Option<String>,
    pub(super) factory: Option<String>,
    #[serde(default)]
    pub(super) operand: Operand,
    #[serde(default)]
    pub(super) tables: Vec<Table>,
    #[serde(default)]
    pub(super) materializations: Vec<Materialization>,
    #[serde(flatten)]
    pub(super) others: Others,
}

#[derive(Deserialize)]
pub(super) struct Table {
    pub(super) name: String,
    #[serde(rename = "type")]
    pub(super) kind: Option<String>,
    pub(super) factory: Option<String>,
    #[serde(default)]
    pub(super) operand: Operand,
    pub(super) sql: Option<Sql>,
    #[serde(flatten)]
    pub(super) others: Others,
}

#[derive(Default, Deserialize)]
pub(super) struct Operand {
    pub(super) directory: Option<String>,
    pub(super) file: Option<String>,
    pub(super) separator: Option<String>,
    #[serde(flatten)]
    pub(super) others: Others,
}

#[derive(Deserialize)]
pub(super) struct Materialization {
    pub(super) table: String,
    pub(super) view: Option<String>,
    pub(super) sql: Sql,
    #[serde(flatten)]
    pub(super) others: Others,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "sql must be a string or a list of lines")]
pub(super) enum Sql {
    Whole(String),
    Lines(Vec<String>),
}

impl Sql {
    pub(super) fn text(&self) -> String {
        match self {
            Self::Whole(sql) => sql.clone(),
            Self::Lines(lines) => lines.join("\n"),
        }
    }
}

impl Document {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let Text { name, content } = Text::read(path)?;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let document = match extension == "yaml" || extension == "yml" {
            true => serde_norway::from_str(&content).map_err(anyhow::Error::from),
            false => json5::from_str(&content).map_err(anyhow::Error::from),
        };
        document.with_context(|| format!("{name} is not a Calcite model"))
    }
}

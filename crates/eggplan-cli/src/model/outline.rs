//! What a model holds that eggplan can use. The rest is named in warnings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use eggplan::ir::TableName;

use super::csv_file::CsvFile;
use super::document::{Document, Operand, Others, Schema, Table};
use crate::diagnostic::warn;
use crate::text::{Text, is_same_file};

/// Fields that only tune Calcite's own execution.
const IMMATERIAL: [&str; 5] = ["version", "flavor", "cache", "autoLattice", "modifiable"];

#[derive(Default)]
pub(super) struct Outline {
    pub(super) default_schema: Option<String>,
    pub(super) files: Vec<(TableName, CsvFile)>,
    pub(super) views: Vec<Definition>,
    path: PathBuf,
}

/// A view or a materialization.
pub(super) struct Definition {
    pub(super) name: TableName,
    pub(super) sql: Text,
    pub(super) is_materialized: bool,
}

impl Outline {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let document = Document::read(path)?;
        let mut outline = Self { path: path.into(), ..Self::default() };
        outline.ignore("the model", &document.others);
        if let Some(name) = &document.default_schema {
            let found = document.schemas.iter().find(|s| s.name.eq_ignore_ascii_case(name));
            let missing =
                || format!("{}: there is no schema {name:?} to be the default", path.display());
            outline.default_schema = Some(found.with_context(missing)?.name.clone());
        }
        for schema in &document.schemas {
            let place = || format!("{}: the schema {}", path.display(), schema.name);
            outline.schema(schema).with_context(place)?;
        }
        Ok(outline)
    }

    fn schema(&mut self, schema: &Schema) -> Result<()> {
        let place = format!("the schema {}", schema.name);
        match (schema.kind.as_deref(), class(&schema.factory)) {
            (Some("map") | None, None) => {}
            (
                Some("custom") | None,
                Some("CsvSchemaFactory" | "CsvFactory" | "FileSchemaFactory"),
            ) => {
                self.directory(schema)?;
            }
            (kind, class) => {
                self.skip(
                    &place,
                    &format!("{} is not supported", class.or(kind).unwrap_or_default()),
                );
                return Ok(());
            }
        }
        self.ignore(&place, &schema.others);
        self.ignore(&place, &schema.operand.others);
        for table in &schema.tables {
            self.table(schema, table).with_context(|| format!("the table {}", table.name))?;
        }
        for stored in &schema.materializations {
            self.ignore(&format!("the materialization {}", stored.table), &stored.others);
            self.define(schema, &stored.table, stored.sql.text(), true);
            if let Some(view) = &stored.view {
                self.define(schema, view, stored.sql.text(), false);
            }
        }
        Ok(())
    }

    fn directory(&mut self, schema: &Schema) -> Result<()> {
        let directory =
            schema.operand.directory.as_ref().context("its operand has no directory")?;
        let directory = self.path.with_file_name(directory);
        let entries =
            fs::read_dir(&directory).and_then(|entries| entries.map(|e| Ok(e?.path())).collect());
        let mut paths: Vec<_> =
            entries.with_context(|| format!("cannot read {}", directory.display()))?;
        paths.sort();
        for path in paths {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy();
            let unzipped = without_suffix(&file_name, ".gz").unwrap_or(&file_name);
            // macOS and Excel leave hidden files beside the real ones.
            if file_name.starts_with('.') || file_name.starts_with("~$") {
                continue;
            } else if let Some(stem) = without_suffix(unzipped, ".csv") {
                let file = CsvFile::open(&path, separator(&schema.operand)?)?;
                self.add_file(TableName::in_schema(&schema.name, stem), file)?;
            } else if without_suffix(unzipped, ".json").is_some()
                && !is_same_file(&path, &self.path)
            {
                self.skip(&format!("the file {file_name}"), "JSON tables are not supported");
            }
        }
        Ok(())
    }

    fn table(&mut self, schema: &Schema, table: &Table) -> Result<()> {
        let place = format!("the table {}", table.name);
        match (table.kind.as_deref(), class(&table.factory)) {
            (Some("view"), _) => {
                let sql = table.sql.as_ref().context("a view needs sql")?;
                self.define(schema, &table.name, sql.text(), false);
            }
            (Some("custom") | None, Some("CsvTableFactory")) => {
                let file = table.operand.file.as_ref().context("its operand has no file")?;
                let file =
                    CsvFile::open(&self.path.with_file_name(file), separator(&table.operand)?)?;
                self.files
                    .retain(|(name, _)| *name != TableName::in_schema(&schema.name, &table.name));
                self.add_file(TableName::in_schema(&schema.name, &table.name), file)?;
            }
            (kind, class) => {
                let what = class.or(kind).unwrap_or("a table without a factory");
                self.skip(&place, &format!("{what} is not supported"));
                return Ok(());
            }
        }
        self.ignore(&place, &table.others);
        self.ignore(&place, &table.operand.others);
        Ok(())
    }

    fn add_file(&mut self, name: TableName, file: CsvFile) -> Result<()> {
        if let Some((_, first)) = self.files.iter().find(|(known, _)| is_same_name(known, &name)) {
            bail!(
                "{} and {} are both the table {name}",
                first.path().display(),
                file.path().display()
            );
        }
        self.files.push((name, file));
        Ok(())
    }

    fn define(&mut self, schema: &Schema, name: &str, content: String, is_materialized: bool) {
        let sql = Text { name: format!("{} ({name})", self.path.display()), content };
        self.views.push(Definition {
            name: TableName::in_schema(&schema.name, name),
            sql,
            is_materialized,
        });
    }

    fn ignore(&self, place: &str, fields: &Others) {
        for field in fields.keys().filter(|field| !IMMATERIAL.contains(&field.as_str())) {
            self.skip(&format!("\"{field}\" in {place}"), "it is not supported");
        }
    }

    fn skip(&self, what: &str, why: &str) {
        warn(format_args!("{}: skipped {what}: {why}", self.path.display()));
    }
}

pub(super) fn is_same_name(a: &TableName, b: &TableName) -> bool {
    a.to_string().eq_ignore_ascii_case(&b.to_string())
}

/// A factory's class, without its package.
fn class(factory: &Option<String>) -> Option<&str> {
    factory.as_ref()?.rsplit('.').next()
}

fn separator(operand: &Operand) -> Result<Option<u8>> {
    match operand.separator.as_ref().map(String::as_bytes) {
        None => Ok(None),
        Some(&[separator]) => Ok(Some(separator)),
        Some(_) => bail!("the separator must be one ASCII character"),
    }
}

fn without_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

//! A random catalog with its statistics and data, and the queries that are put to it.

use std::cell::OnceCell;
use std::sync::Arc;

use eggplan::ir::{Catalog, MemoryCatalog, MemoryStatistics};
use eggplan::sql::{Dialect, SchemaReader, load_schema};
use eggplan::{Engine, Optimizer};
use eggplan_testkit::DataGenerator;

use super::blocks::Block;
use super::indexes::Index;
use super::queries::Generator;
use super::sqlite::Sqlite;
use super::{Dice, schema};

pub(super) struct World {
    seed: u64,
    pub(super) ddl: String,
    tables_ddl: String,
    pub(super) catalog: MemoryCatalog,
    /// The tables as they are read from a SQLite database.
    pub(super) sqlite_catalog: MemoryCatalog,
    indexes: Vec<Index>,
    views: Vec<Block>,
    databases: OnceCell<Vec<Sqlite>>,
}

pub(super) struct Case {
    pub(super) seed: u64,
    pub(super) sql: String,
    pub(super) is_ordered: bool,
    pub(super) is_portable: bool,
}

impl Case {
    /// Half the time, the query with only the first key of its last `ORDER BY`.
    pub(super) fn with_ties(&self) -> String {
        let order = self
            .sql
            .rsplit_once(" ORDER BY ")
            .filter(|_| self.is_ordered && self.seed.is_multiple_of(2));
        let Some((body, (first, rest))) =
            order.and_then(|(body, keys)| Some((body, keys.split_once(',')?)))
        else {
            return self.sql.clone();
        };
        format!("{body} ORDER BY {first}{}", rest.find(" LIMIT").map_or("", |at| &rest[at..]))
    }
}

impl World {
    pub(super) fn new(seed: u64) -> Self {
        let dice = Dice::new(!seed);
        let mut catalog = MemoryCatalog::new();
        let tables_ddl = schema::tables(&dice);
        let mut ddl = tables_ddl.clone();
        let indexes = dice.several(1..=12, || Index::new(&dice));
        ddl.extend(
            indexes.iter().zip(0..).map(|(index, n)| format!("CREATE INDEX i{n} {index};\n")),
        );
        load_schema(&ddl, &mut catalog).expect(&ddl);
        for mut table in catalog.tables().into_iter().map(Arc::unwrap_or_clone) {
            schema::lay_out(&mut table, &dice);
            ddl += &format!(
                "-- {}: {:?} {:?} {:?}\n",
                table.name, table.distribution, table.order, table.partitioning
            );
            catalog.add_table(table);
        }
        let views = dice.several(0..=4, || Block::new(&Generator::new(&dice)));
        for (number, view) in views.iter().enumerate() {
            let statement = format!("CREATE MATERIALIZED VIEW v{number} AS {};\n", view.to_sql());
            load_schema(&statement, &mut catalog).expect(&statement);
            ddl += &statement;
        }
        let mut sqlite_catalog = MemoryCatalog::new();
        SchemaReader::new()
            .reading(Dialect::Sqlite)
            .load(&tables_ddl, &mut sqlite_catalog)
            .unwrap();
        Self {
            seed,
            ddl,
            tables_ddl,
            catalog,
            sqlite_catalog,
            indexes,
            views,
            databases: OnceCell::new(),
        }
    }

    pub(super) fn case(&self, seed: u64) -> Case {
        let dice = Dice::new(seed);
        let generator = Generator::new(&dice);
        let (sql, is_ordered) = if dice.chance(60) {
            generator.statement()
        } else if dice.chance(30) {
            dice.pick(&self.indexes).query(&generator)
        } else {
            let block = match self.views.is_empty() || dice.chance(45) {
                true => Block::new(&generator),
                false => dice.pick(&self.views).varied(&generator),
            };
            let order = dice.maybe(40, || generator.order(block.width(), dice.chance(60)));
            (block.to_sql() + &order, !order.is_empty())
        };
        Case { seed, sql, is_ordered, is_portable: generator.is_portable() }
    }

    /// An optimizer for one of `engines`, with statistics of its own.
    pub(super) fn optimizer<const N: usize>(&self, case: &Case, engines: [Engine; N]) -> Optimizer {
        let dice = Dice::new(case.seed.rotate_left(32));
        let mut statistics = MemoryStatistics::new();
        for table in self.catalog.tables().iter().filter(|_| dice.chance(90)) {
            schema::add_statistics(&mut statistics, table, &dice);
        }
        let builder = Optimizer::builder(self.catalog.clone()).statistics(statistics);
        builder.engine(dice.pick(&engines)).build().unwrap()
    }

    pub(super) fn databases(&self) -> &[Sqlite] {
        self.databases.get_or_init(|| {
            let load = |(nth, max_rows)| {
                let mut generator = DataGenerator::new(&self.catalog).max_rows(max_rows);
                self.catalog.tables().iter().for_each(|table| generator.add_table(table));
                let data = generator.generate(self.seed * 3 + nth).unwrap();
                Sqlite::load(&self.tables_ddl, &self.catalog.materialized_views(), data)
            };
            [(1, 3), (2, 6), (3, 8)].into_iter().map(load).collect()
        })
    }
}

//! An engine that keeps a materialized view fresh. It logs its writes, answers through the stale
//! view, and later applies the log to it. The testkit's executor stands in for its own.

use std::error::Error;
use std::sync::Arc;

use eggplan::ir::{
    Catalog, MaterializedView, MemoryCatalog, MemoryStatistics, TableChanges, Value,
};
use eggplan::maintenance::Maintenance;
use eggplan::sql::{bind, load_schema};
use eggplan::{Optimizer, Options, Plan};
use eggplan_testkit::{Database, Executor, RunError};

const SCHEMA: &str = "
    CREATE TABLE sales (store int NOT NULL, cents int NOT NULL);
    CREATE TABLE sales_log (store int NOT NULL, cents int NOT NULL, weight int NOT NULL)";
const TOTALS: &str = "SELECT store, count(*) AS n, sum(cents) AS cents FROM sales GROUP BY store";

type Row = Vec<Value>;

#[derive(Default)]
struct Store {
    sales: Vec<Row>,
    log: Vec<Row>,
    totals: Vec<Row>,
}

impl Store {
    fn write_sale(&mut self, store: i64, cents: i64, weight: i64) {
        let entry = vec![store.into(), cents.into(), weight.into()];
        self.log.push(entry.clone());
        apply(&mut self.sales, entry);
    }

    fn run(&self, plan: &Plan) -> Result<Vec<Row>, RunError> {
        let mut data = Database::new();
        data.insert("sales", self.sales.clone());
        data.insert("sales_log", self.log.clone());
        data.insert("totals", self.totals.clone());
        Executor::new().run(plan.physical(), &data)
    }

    /// An optimizer that knows how large the log is, and so what it costs to read.
    fn optimizer(
        &self,
        catalog: &Arc<MemoryCatalog>,
        view: &MaterializedView,
    ) -> Result<Optimizer, Box<dyn Error>> {
        let mut statistics = MemoryStatistics::new();
        for (table, rows) in
            [("sales", &self.sales), ("sales_log", &self.log), ("totals", &self.totals)]
        {
            statistics.set_rows(table, rows.len() as f64);
        }
        let log = catalog.table(&"sales_log".into()).ok_or("there is no log")?;
        let changes = (!self.log.is_empty()).then(|| TableChanges::weighted("sales", log));
        let mut optimizer = Optimizer::builder(catalog.clone()).statistics(statistics).build()?;
        optimizer.add_view(view.clone().with_changes(changes))?;
        Ok(optimizer)
    }

    fn refresh(&mut self, optimizer: &Optimizer) -> Result<(), Box<dyn Error>> {
        match optimizer.plan_maintenance("totals", &Options::new())? {
            Maintenance::Fresh => println!("totals is fresh"),
            Maintenance::Apply(plan) => {
                let mut change = self.run(&plan)?;
                println!("totals takes a change of {} rows", change.len());
                change.sort_by_key(|row| row.last() == Some(&Value::from(1)));
                change.into_iter().for_each(|row| apply(&mut self.totals, row));
            }
            Maintenance::Rebuild(plan, reason) => {
                println!("totals is rebuilt, since {reason}");
                self.totals = self.run(&plan)?;
            }
        }
        self.log.clear();
        Ok(())
    }
}

/// Inserts a row, or deletes one copy of it, by the weight at its end.
fn apply(table: &mut Vec<Row>, mut row: Row) {
    if row.pop() == Some(Value::from(1)) {
        table.push(row);
    } else if let Some(at) = table.iter().position(|stored| *stored == row) {
        table.swap_remove(at);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut catalog = MemoryCatalog::new();
    load_schema(SCHEMA, &mut catalog)?;
    let view = MaterializedView::new("totals", bind(TOTALS, &catalog)?);
    let (catalog, mut store) = (Arc::new(catalog), Store::default());
    (0..3000).for_each(|at| store.write_sale(at % 3, 100, 1));
    store.refresh(&store.optimizer(&catalog, &view)?)?;

    store.write_sale(0, 100, -1);
    store.write_sale(7, 250, 1);
    for rule in ["stale-view", "materialized-view"] {
        let optimizer = store.optimizer(&catalog, &view)?;
        let plan = optimizer.plan_sql("SELECT sum(cents) FROM sales")?;
        println!("{plan}");
        assert!(plan.rules().iter().any(|used| used == rule));
        assert_eq!(store.run(&plan)?, [[Value::from(300_150)]]);
        store.refresh(&optimizer)?;
    }
    Ok(())
}

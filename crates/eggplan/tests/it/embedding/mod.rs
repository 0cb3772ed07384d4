//! What an embedder can plug in, and what the optimizer promises.

mod arrays;
mod capabilities;
mod costs;
mod explain;
mod front_end;
mod join_hints;
mod join_keys;
mod limits;
mod min_max;
mod own_dialect;
mod own_functions;
mod own_indexes;
mod own_physical;
mod own_rules;
mod partitions;
mod pinning;
mod prepared;
mod promises;
mod pruning;
mod sharding;
mod sources;
mod subquery_bounds;

use eggplan::ir::{Catalog, MemoryCatalog, MemoryStatistics, Table};
use eggplan::sql::{bind, load_schema};
use eggplan::{Error, Optimizer, OptimizerBuilder, Options, Plan};
use eggplan_testkit::Checker;

const SHOP: &str = "
    CREATE TABLE customers (id int PRIMARY KEY, name text, region int);
    CREATE TABLE orders (
        id int PRIMARY KEY, customer int REFERENCES customers, total int, placed int, note text
    );
    CREATE TABLE items (order_id int NOT NULL REFERENCES orders, price int);
    CREATE INDEX orders_total ON orders (total);
    CREATE INDEX orders_customer ON orders (customer, placed DESC);";

const JOIN: &str = "SELECT name, price FROM items, customers c, orders o
                    WHERE o.customer = c.id AND order_id = o.id AND region = 1";

/// The shop, with more DDL, and with `change` applied to each table.
fn shop_with(ddl: &str, change: impl Fn(&mut Table)) -> OptimizerBuilder {
    let (mut catalog, mut statistics) = (MemoryCatalog::new(), MemoryStatistics::new());
    load_schema(&format!("{SHOP} {ddl}"), &mut catalog).unwrap();
    for table in catalog.tables() {
        if catalog.materialized_view(&table.name).is_none() {
            let mut table = Table::clone(&catalog.table(&table.name).unwrap());
            statistics.set_rows(
                table.name.clone(),
                if table.name.name == "customers" { 1e4 } else { 1e7 },
            );
            change(&mut table);
            catalog.add_table(table);
        }
    }
    Optimizer::builder(catalog).statistics(statistics)
}

fn shop() -> OptimizerBuilder {
    shop_with("", |_| {})
}

fn plan_with(optimizer: &Optimizer, sql: &str, options: Options) -> Result<Plan, Error> {
    optimizer.plan_with(&bind(sql, optimizer.catalog())?, &options)
}

/// The cheapest plan, once it and a sample of the others have given the right rows.
#[track_caller]
fn checked(optimizer: &Optimizer, sql: &str) -> Plan {
    if let Err(wrong) = Checker::new(optimizer).plans(8).databases(10).check_sql(sql) {
        panic!("{sql}\n{wrong}");
    }
    optimizer.plan_sql(sql).unwrap()
}

/// The operators' names, from the top down.
fn operators(plan: &Plan) -> Vec<&str> {
    plan.physical().root.walk().map(|node| node.op.name()).filter(|op| *op != "Project").collect()
}

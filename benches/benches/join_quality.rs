//! The cost of the chosen plan over that of an exhaustive search, for joins past the default budget.

use std::error::Error;

use eggplan::{Engine, Options};
use eggplan_benches::join_graphs::{Shape, join_graph};

const QUERIES: u64 = 30;

fn main() -> Result<(), Box<dyn Error>> {
    let exhaustive = Options::new().work_budget(u64::MAX);
    println!("engine   shape   tables  geomean  worst");
    for (name, engine) in [("default", Engine::default()), ("duckdb", Engine::duckdb())] {
        for (shape, tables) in
            [(Shape::Chain, 30), (Shape::Star, 15), (Shape::Tree, 17), (Shape::Clique, 12)]
        {
            let (mut logs, mut worst) = (0.0, 0.0f64);
            for seed in 0..QUERIES {
                let (optimizer, sql) = join_graph(shape, tables, engine.clone(), seed)?;
                let query = eggplan::sql::bind(&sql, optimizer.catalog())?;
                let ratio = optimizer.plan(&query)?.cost()
                    / optimizer.plan_with(&query, &exhaustive)?.cost();
                logs += ratio.ln();
                worst = worst.max(ratio);
            }
            let (shape, mean) = (format!("{shape:?}"), (logs / QUERIES as f64).exp());
            println!("{name:8} {shape:7} {tables:6} {mean:8.3} {worst:6.2}");
        }
    }
    Ok(())
}

//! Sets of queries to plan.

use std::path::Path;

use eggplan::ir::{MemoryCatalog, MemoryStatistics};
use eggplan::{Engine, Optimizer};
use eggplan_sqlite::Store;

use crate::tpch;

/// Queries, each with its name, and an optimizer for them.
pub struct Workload {
    pub name: String,
    pub optimizer: Optimizer,
    pub queries: Vec<(String, String)>,
}

/// The folders in the one that `EGGPLAN_WORKLOADS` names, each with `schema.sql`, `stats.json` and
/// `queries/*.sql`. Without that variable, TPC-H from the `tpchgen` crate.
pub fn all() -> Vec<Workload> {
    let Some(root) = std::env::var_os("EGGPLAN_WORKLOADS") else { return vec![generated(0.05)] };
    entries(Path::new(&root)).iter().filter(|path| path.is_dir()).map(|path| read(path)).collect()
}

/// TPC-H, with statistics from generated data of this scale factor.
pub fn generated(scale: f64) -> Workload {
    let mut catalog = MemoryCatalog::new();
    eggplan::sql::load_schema(&format!("{}{}", tpch::SCHEMA, tpch::INDEXES), &mut catalog).unwrap();
    let statistics = Store::new(&tpch::generate(scale)).sample(catalog.tables()).unwrap();
    let queries = (1..=22).map(|number| (number.to_string(), tpch::query(number))).collect();
    Workload { name: "tpch".into(), optimizer: optimizer(catalog, statistics), queries }
}

fn read(folder: &Path) -> Workload {
    let text = |path: &Path| std::fs::read_to_string(path).unwrap();
    let stem = |path: &Path| path.file_stem().unwrap().to_string_lossy().into_owned();
    let (mut catalog, mut statistics) = (MemoryCatalog::new(), MemoryStatistics::new());
    eggplan::sql::load_schema(&text(&folder.join("schema.sql")), &mut catalog).unwrap();
    eggplan::statistics_file::load(&text(&folder.join("stats.json")), &catalog, &mut statistics)
        .unwrap();
    let queries =
        entries(&folder.join("queries")).iter().map(|path| (stem(path), text(path))).collect();
    Workload { name: stem(folder), optimizer: optimizer(catalog, statistics), queries }
}

fn optimizer(catalog: MemoryCatalog, statistics: MemoryStatistics) -> Optimizer {
    Optimizer::builder(catalog).statistics(statistics).engine(Engine::default()).build().unwrap()
}

fn entries(folder: &Path) -> Vec<std::path::PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

//! A kind of index of the engine's own, which gives the nearest vectors first.

use eggplan::Optimizer;
use eggplan::cost::{CostModel, IndexRead};
use eggplan::index::{IndexKind, IndexUse, ScanDirection};
use eggplan::ir::{DataType, Direction, Expr, ExprKind, MemoryCatalog, ScalarFunction, Volatility};

struct Hnsw;

impl IndexKind for Hnsw {
    fn order(&self, index: &IndexUse<'_>, order: &[(Expr, Direction)]) -> Option<ScanDirection> {
        let [(distance, Direction::ASC)] = order else { return None };
        let ExprKind::Call(operator, operands) = distance.kind() else { return None };
        let (key, _) = index.key_and_value(operands.first()?, operands.get(1)?)?;
        // It holds no NULLs, so it would lose their rows.
        (operator.name() == "<->" && index.is_never_null(key)).then_some(ScanDirection::Forward)
    }

    fn cost(&self, read: &IndexRead<'_>, model: &dyn CostModel) -> f64 {
        // Each row that it gives takes a look at its neighbours in the graph.
        20.0 * read.read.size.rows + model.index_scan(read)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut catalog = MemoryCatalog::new();
    let vector = catalog.functions_mut().add_type("vector", |text| Ok(text.into()));
    let distance = ScalarFunction::new("<->", DataType::Float64).infallible();
    let distance = distance.with_parameters([vector.clone(), vector]);
    catalog.functions_mut().add_operator(distance.with_volatility(Volatility::Immutable));
    let ddl = "CREATE TABLE docs (id int PRIMARY KEY, public boolean, e vector NOT NULL);
               CREATE INDEX docs_e ON docs USING hnsw (e)";
    eggplan::sql::load_schema(ddl, &mut catalog)?;
    let mut statistics = eggplan::ir::MemoryStatistics::new();
    statistics.set_rows("docs", 1e7);
    let builder = Optimizer::builder(catalog).statistics(statistics);
    let optimizer = builder.index_kind("hnsw", Hnsw).build()?;

    // If few rows pass the filter, it is cheaper to find those and sort them.
    for (filter, index) in [("public", "docs_e"), ("id IN (1, 2, 3)", "docs_pkey")] {
        let sql = format!("SELECT id FROM docs WHERE {filter} ORDER BY e <-> $1 LIMIT 10");
        let plan = optimizer.plan_sql(&sql)?;
        println!("{plan}\n");
        assert_eq!(plan.indexes(), [index]);
    }
    Ok(())
}

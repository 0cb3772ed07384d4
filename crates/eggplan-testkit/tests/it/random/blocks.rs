//! Plain blocks of joins, filters and aggregates. Views are made of them, and so are queries that
//! differ a little from a view, or that an index can nearly answer.

use super::queries::{Field, Generator, table_fields};
use super::schema::{TABLES, Type};

#[derive(Clone)]
pub(super) struct Block {
    /// Each table with what joins it to the first.
    tables: Vec<String>,
    conjuncts: Vec<String>,
    columns: Vec<Field>,
    aggregates: Vec<String>,
}

impl Block {
    pub(super) fn new(generator: &Generator<'_>) -> Self {
        let dice = generator.dice;
        let table = || format!("t{}", dice.below(TABLES));
        let tables = vec![match dice.chance(15) {
            true => format!("(SELECT * FROM {} UNION ALL SELECT * FROM {}) y0", table(), table()),
            false => table() + " y0",
        }];
        let mut block = Self { tables, conjuncts: vec![], columns: vec![], aggregates: vec![] };
        (0..dice.pick(&[0, 0, 0, 1, 1, 2])).for_each(|_| block.join(generator));
        let fields = block.fields();
        block.conjuncts = dice.several(0..=2, || restriction(generator, &fields));
        let fields = if dice.chance(30) { table_fields("y0") } else { fields };
        if dice.chance(50) {
            block.columns = dice.several(2..=8, || dice.pick(&fields));
            return block;
        }
        block.columns = dice.several(0..=3, || dice.pick(&fields));
        let argument = generator.column(&block.fields(), Type::Int).unwrap();
        block.aggregates = dice.several(1..=5, || aggregate(generator, &argument));
        block
    }

    /// A block that this one, as a view, can often answer and sometimes just cannot.
    pub(super) fn varied(&self, generator: &Generator<'_>) -> Self {
        let (dice, mut block) = (generator.dice, self.clone());
        match dice.below(8) {
            0 => block.join(generator),
            1 | 2 if block.tables.len() > 1 => {
                block.tables.pop();
                let gone = format!("y{}.", block.tables.len());
                block.conjuncts.retain(|sql| !sql.contains(&gone));
                block.aggregates.retain(|sql| !sql.contains(&gone));
                block.columns.retain(|field| !field.sql.contains(&gone));
            }
            3 => block.tables.iter_mut().for_each(|sql| *sql = sql.replace("LEFT ", "")),
            _ => {}
        }
        let fields = if block.columns.is_empty() { block.fields() } else { block.columns.clone() };
        block.conjuncts.retain(|_| dice.chance(85));
        block.conjuncts.extend(dice.several(0..=1, || restriction(generator, &fields)));
        block.columns.retain(|_| dice.chance(60));
        block.aggregates.retain(|_| dice.chance(70));
        if dice.chance(35) || block.width() == 0 {
            let argument = generator.column(&fields, Type::Int).unwrap_or("y0.c".into());
            block.aggregates.push(aggregate(generator, &argument));
        }
        block
    }

    fn join(&mut self, generator: &Generator<'_>) {
        let (dice, alias) = (generator.dice, self.tables.len());
        let (kind, table) = (dice.pick(&["", "", "", "LEFT "]), dice.below(TABLES));
        let (own, first) = dice.pick(&[("id", "a"), ("id", "b"), ("a", "id"), ("b", "b")]);
        self.tables.push(format!("{kind}JOIN t{table} y{alias} ON y{alias}.{own} = y0.{first}"));
    }

    fn fields(&self) -> Vec<Field> {
        (0..self.tables.len()).flat_map(|alias| table_fields(&format!("y{alias}"))).collect()
    }

    pub(super) fn width(&self) -> usize {
        self.columns.len() + self.aggregates.len()
    }

    pub(super) fn to_sql(&self) -> String {
        let columns: Vec<_> = self.columns.iter().map(|field| field.sql.clone()).collect();
        let outputs = columns.iter().chain(&self.aggregates).enumerate();
        let outputs: Vec<_> = outputs.map(|(n, sql)| format!("{sql} AS c{n}")).collect();
        let mut sql = format!("SELECT {} FROM {}", outputs.join(", "), self.tables.join(" "));
        if !self.conjuncts.is_empty() {
            sql += &format!(" WHERE {}", self.conjuncts.join(" AND "));
        }
        if !self.aggregates.is_empty() && !columns.is_empty() {
            sql += &format!(" GROUP BY {}", columns.join(", "));
        }
        sql
    }
}

fn restriction(generator: &Generator<'_>, fields: &[Field]) -> String {
    let field = generator.dice.pick(fields);
    generator.restriction(&field.sql, field.kind)
}

fn aggregate(generator: &Generator<'_>, argument: &str) -> String {
    let calls = [
        "count(*)",
        "count($)",
        "sum($)",
        "min($)",
        "max($)",
        "max($)",
        "avg($)",
        "count(DISTINCT $)",
    ];
    generator.dice.pick(&calls).replace('$', argument)
}

//! The random queries over a choosy remote source, for given values, and under a hint for a join.

use std::sync::Arc;

use eggplan::ir::{ArithmeticOp, CompareOp, Distribution, ExprKind, Op};
use eggplan::{Engine, Error, Method, Optimizer, Options, Source, sql};
use eggplan_testkit::{CheckError, Checker};

use super::{Dice, PARAMETER, executor, run};

#[test]
fn a_source_gets_nothing_that_it_refuses_and_a_hint_changes_no_row() {
    use Method::*;
    run(120, &["split-for-source", "hinted"], |world, case, _, tally| {
        let (dice, mut catalog) = (Dice::new(case.seed), world.catalog.clone());
        for mut table in catalog.tables().into_iter().map(Arc::unwrap_or_clone) {
            table.distribution = Distribution::Single;
            table.source = dice.chance(80).then(|| "far".into());
            catalog.add_table(table);
        }
        let methods = [Filter, Project, IndexScan, HashJoin, NestedLoopJoin, IndexLookupJoin];
        let methods = methods.into_iter().chain([Apply, HashAggregate, Window, Sort, Limit]);
        let far = Source::new(methods).with_lookups().only_expressions(|part| {
            use ExprKind::*;
            !matches!(
                part.kind(),
                Arithmetic(ArithmeticOp::Add, ..) | Compare(CompareOp::Gt | CompareOp::NotEq, ..)
            )
        });
        let optimizer = Optimizer::builder(catalog)
            .engine(Engine::default().with_source("far", far))
            .build()?;
        let mut query = sql::bind(&case.sql, optimizer.catalog())?;
        if query.parameters.len() == 1 && dice.chance(50) {
            query = query.with_values(&[PARAMETER.into()])?;
            tally.add("with values");
        }

        let aliases = Vec::from_iter(query.root.walk().filter_map(|rel| match rel.op() {
            Op::Scan(scan) => Some(scan.alias.clone()),
            _ => None,
        }));
        let mut options = Options::new();
        if aliases.len() > 1 && dice.chance(50) {
            let method = dice.pick(&[HashJoin, MergeJoin, NestedLoopJoin, IndexLookupJoin]);
            let hinted = Options::new().force_join(aliases[..2].to_vec(), method);
            match optimizer.sample_plans(&query, &hinted, 4, case.seed) {
                Ok(_) => {
                    options = hinted;
                    tally.add("hinted");
                }
                Err(Error::NoPlan(_)) => tally.add("no plan under the hint"),
                Err(error) => return Err(error.into()),
            }
        }

        for plan in optimizer.sample_plans(&query, &options, 4, case.seed)? {
            plan.to_query().validate()?;
            let tree = plan.tree();
            let remotes = tree.walk().filter(|(node, _)| node.op == "Remote");
            for (sent, _) in remotes.flat_map(|(remote, _)| remote.walk()) {
                assert!(
                    ![" + ", " > ", " <> "].iter().any(|it| sent.detail.contains(it)),
                    "{plan}"
                );
            }
        }
        let checker = Checker::new(&optimizer).plans(4).databases(3).max_rows(6).seed(case.seed);
        match checker.options(options).executor(executor()).check(&query) {
            Ok(report) => report.rules.iter().for_each(|name| tally.add(name)),
            Err(CheckError::NothingCompared(_)) => tally.add("(nothing compared)"),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    });
}

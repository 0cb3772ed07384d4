//! TPC-H gives the same rows with eggplan in strict mode.

use datafusion::prelude::SessionConfig;
use eggplan_datafusion::Eggplan;
use eggplan_tpc::{Sessions, compare, tpch};

use crate::fixture::reads;

async fn sessions() -> Sessions {
    let config = SessionConfig::new().with_target_partitions(2);
    let mut sessions = Sessions::new(config, Eggplan::builder());
    tpch::load(&mut sessions, 0.01).await.unwrap();
    sessions
}

#[tokio::test]
async fn all_queries_agree_before_and_after_analyze() {
    let (sessions, queries) = (sessions().await, tpch::queries());
    assert_eq!(queries.len(), 22);
    for _ in 0..2 {
        for (name, sql) in &queries {
            let rows = compare(&sessions, sql).await.unwrap_or_else(|e| panic!("{name}: {e}"));
            assert!(rows > 0, "{name} compares nothing");
        }
        sessions.analyze().await.unwrap();
    }
}

#[tokio::test]
async fn summaries_answer_the_queries_that_they_cover() {
    let (sessions, queries) = (sessions().await, tpch::queries());
    sessions.analyze().await.unwrap();
    for (covered, view, definition) in tpch::VIEWS {
        sessions.materialize(view, definition).await.unwrap();
        let (_, sql) = queries.iter().find(|(name, _)| name == covered).unwrap();
        assert!(reads(&sessions, sql, view).await, "{covered} does not read {view}");
    }
}

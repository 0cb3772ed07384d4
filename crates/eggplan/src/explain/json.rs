//! Plans as JSON.

use serde_json::{Value, json};

use super::{Json, MemoReport, Tree};
use crate::ir::{Name, Write, with_stack};
use crate::{Plan, ViewReport};

fn names(names: &[Name]) -> Value {
    names.iter().map(Name::as_str).collect()
}

fn written(write: &Write, rows: f64) -> Value {
    let columns = write.written_columns().into_iter().filter_map(|at| write.table.columns.get(at));
    json!({
    "op": write.name(),
    "table": write.table.name.to_string(),
    "columns": columns.map(|column| column.name.as_str()).collect::<Value>(),
    "rows": rows,
    "buffer": format!("{:?}", write.buffer).to_lowercase(),
    })
}

impl Tree {
    /// An object with `op`, `detail`, `rows`, `cost`, `inputs` and any `fingerprint`.
    pub fn to_json(&self) -> Json {
        Json(self.to_value())
    }

    fn to_value(&self) -> Value {
        let mut node =
            json!({"op": self.op, "detail": self.detail, "rows": self.rows, "cost": self.cost});
        if let Some(fingerprint) = self.fingerprint {
            node["fingerprint"] = fingerprint.to_string().into();
        }
        node["inputs"] = with_stack(|| self.inputs.iter().map(Self::to_value).collect());
        node
    }
}

impl MemoReport {
    fn to_json(&self) -> Value {
        let decisions = self.decisions.iter().map(|decision| {
            let alternatives = decision.alternatives.iter().map(|it| {
                json!({"description": it.description, "cost": it.cost, "rules": names(&it.rules)})
            });
            json!({"operator": decision.operator, "alternatives": alternatives.collect::<Value>()})
        });
        let rules = self.rules.iter().map(|it| {
            let ms = it.time.as_secs_f64() * 1e3;
            json!({"rule": it.rule.as_str(), "tries": it.tries, "matches": it.matches, "ms": ms})
        });
        json!({
            "classes": self.classes,
            "operators": self.operators,
            "decisions": decisions.collect::<Value>(),
            "rules": rules.collect::<Value>(),
        })
    }
}

impl Plan {
    /// An object with the `plan` tree, its `rules`, `views`, `indexes`, and any `writes` and reports.
    pub fn to_json(&self) -> Json {
        let mut all = json!({
            "rules": names(self.rules()),
            "views": self.views().iter().map(ToString::to_string).collect::<Value>(),
            "indexes": names(self.indexes()),
            "stop_reason": self.stop_reason().to_string(),
        });
        all["plan"] = self.tree().to_value();
        let writes: Vec<_> = self.writes().map(|(write, rows)| written(write, rows)).collect();
        if !writes.is_empty() {
            all["writes"] = writes.into();
        }
        if let Some(reports) = &self.view_report {
            let entry = |ViewReport { view, outcome, reason, cost }: &ViewReport| {
                let (view, outcome) = (view.to_string(), outcome.to_string());
                json!({ "view": view, "outcome": outcome, "reason": reason, "cost": cost })
            };
            all["view_report"] = reports.iter().map(entry).collect();
        }
        if let Some(memo) = self.memo() {
            all["memo"] = memo.to_json();
        }
        Json(all)
    }
}

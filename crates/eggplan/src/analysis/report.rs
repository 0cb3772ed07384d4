//! An analysis as text and as JSON.

use std::fmt;

use serde_json::{Value as Json, json};

use super::{Analysis, Run};

impl Analysis {
    /// The analysis as a JSON object, with times in milliseconds.
    pub fn to_json(&self) -> Json {
        let run = |run: Run| json!({"ms": run.time.as_secs_f64() * 1e3, "rows": run.rows});
        let operators = self.operators.iter().map(|operator| {
            json!({
                "label": operator.label,
                "depth": operator.depth,
                "estimated_rows": operator.estimated,
                "actual_rows": operator.actual,
                "worst": operator.is_worst,
            })
        });
        json!({
            "before": run(self.before),
            "after": run(self.after),
            "speedup": self.speedup(),
            "rows_agree": self.rows_agree,
            "may_vary": self.may_vary,
            "operators": operators.collect::<Json>(),
        })
    }
}

impl fmt::Display for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.operators.is_empty() {
            writeln!(f, "{:>12} {:>12} {:>9}", "estimated", "actual", "off by")?;
        }
        for operator in &self.operators {
            let (estimated, indent) = (rows(operator.estimated), 2 * operator.depth.min(40));
            let actual = operator.actual.map_or("?".into(), rows);
            let error = operator.error().filter(|error| *error >= 1.05);
            let error = error.map(|error| format!("{}x", rows(error))).unwrap_or_default();
            let mark = if operator.is_worst { '!' } else { ' ' };
            writeln!(
                f,
                "{estimated:>12} {actual:>12} {error:>9} {mark} {:indent$}{}",
                "", operator.label
            )?;
        }
        if self.operators.iter().any(|operator| operator.is_worst) {
            writeln!(f, "! marks where the estimates go most wrong")?;
        }
        writeln!(f, "as written: {}", self.before)?;
        match self.speedup() {
            speedup if speedup >= 1.0 => {
                writeln!(f, "as planned: {}, {}x faster", self.after, rows(speedup))
            }
            speedup => writeln!(f, "as planned: {}, {}x slower", self.after, rows(speedup.recip())),
        }?;
        f.write_str(match (self.rows_agree, self.may_vary) {
            (true, _) => "the rows agree\n",
            (false, false) => "THE ROWS DIFFER\n",
            (false, true) => {
                "the rows differ, which ties or a clock or random function may explain\n"
            }
        })
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.rows == 1 { "row" } else { "rows" };
        write!(f, "{} {noun} in {:.3} ms", self.rows, self.time.as_secs_f64() * 1e3)
    }
}

/// A number, with a decimal only where that matters.
fn rows(number: f64) -> String {
    let has_fraction = number < 10.0 && number.fract() != 0.0;
    format!("{number:.*}", usize::from(has_fraction))
}

//! A plan as one web page, which needs no script and no network.

use std::fmt::{self, Display};

use html_escape::encode_text as text;
use itertools::Itertools;

use super::{Alternative, MemoReport, Tree};
use crate::report::figure;
use crate::{Plan, StopReason, ViewReport};

impl Plan {
    /// A self-contained page that shows `query`, which is any text, above the plan.
    ///
    /// With [`Options::keep_memo`](crate::Options::keep_memo), it also has the plan that needs
    /// no rule, and a click on an operator shows the alternatives that it beat.
    pub fn to_html(&self, query: &str) -> String {
        Page { plan: self, query }.to_string()
    }
}

struct Page<'a> {
    plan: &'a Plan,
    query: &'a str,
}

impl Display for Page<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { plan, query } = self;
        writeln!(f, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">")?;
        writeln!(f, "<meta name=\"viewport\" content=\"width=device-width\">")?;
        writeln!(f, "<title>eggplan</title>\n<style>\n{}</style>", include_str!("page.css"))?;
        writeln!(f, "<h1>eggplan</h1>\n<pre>{}</pre>", text(query.trim()))?;
        for (label, list) in plan.provenance() {
            writeln!(f, "<p><small>{label}:</small> {}</p>", text(&list))?;
        }
        if plan.stop_reason() != StopReason::Complete {
            writeln!(f, "<p><small>stopped early:</small> {}</p>", plan.stop_reason())?;
        }
        writeln!(f, "<main>")?;
        if let Some(memo) = plan.memo() {
            operators(f, "As written", &memo.written, None)?;
        }
        operators(f, "Chosen plan", &plan.tree(), plan.memo())?;
        writeln!(f, "</main>")?;
        views(f, plan.view_report())?;
        plan.memo().map_or(Ok(()), |memo| rule_work(f, memo))
    }
}

fn operators(
    f: &mut fmt::Formatter<'_>,
    title: &str,
    tree: &Tree,
    memo: Option<&MemoReport>,
) -> fmt::Result {
    let hint = if memo.is_some() { "click an operator to see what it beat" } else { "" };
    writeln!(f, "<section>\n<h2>{title} <small>{hint}</small></h2>")?;
    let cost = tree.cost.map(|_| "cost");
    let head = cells("rows", cost, memo.map(|_| "beat"));
    writeln!(f, "<div class=\"row head\"><span class=\"what\"></span>{head}</div>")?;
    let mut decisions = memo.iter().flat_map(|memo| &memo.decisions).peekable();
    for (position, (node, depth)) in tree.walk().enumerate() {
        let decision = decisions.next_if(|decision| decision.operator == position);
        let alternatives = decision.map_or(&[][..], |decision| &decision.alternatives);
        let beaten = alternatives.len().saturating_sub(1);
        let beaten = memo.map(|_| if beaten == 0 { String::new() } else { beaten.to_string() });
        write!(
            f,
            "<details><summary class=\"row\"><span class=\"indent\" style=\"--depth:{depth}\"></span>\
             <span class=\"what\"><b>{}</b> {}</span>{}</summary>",
            text(&node.op),
            text(&node.detail),
            cells(&figure(node.rows), node.cost.map(figure).as_deref(), beaten.as_deref()),
        )?;
        if alternatives.len() > 1 {
            contest(f, alternatives)?;
        }
        writeln!(f, "</details>")?;
    }
    writeln!(f, "</section>")
}

fn cells(rows: &str, cost: Option<&str>, beaten: Option<&str>) -> String {
    let cells = [("figure", Some(rows)), ("figure", cost), ("beat", beaten)];
    let cell =
        |(class, it): (_, Option<&str>)| Some(format!("<span class=\"{class}\">{}</span>", it?));
    cells.into_iter().filter_map(cell).join("")
}

fn contest(f: &mut fmt::Formatter<'_>, alternatives: &[Alternative]) -> fmt::Result {
    write!(f, "<div class=\"alternatives\"><table>")?;
    writeln!(f, "<tr><th class=\"figure\">cost<th>alternative<th>rule")?;
    for Alternative { description, cost, rules } in alternatives {
        let rules = if rules.is_empty() { "as written".into() } else { rules.join(", ") };
        let (cost, description) = (figure(*cost), text(description));
        writeln!(f, "<tr><td class=\"figure\">{cost}<td>{description}<td>{}", text(&rules))?;
    }
    write!(f, "</table></div>")
}

fn views(f: &mut fmt::Formatter<'_>, reports: &[ViewReport]) -> fmt::Result {
    if reports.is_empty() {
        return Ok(());
    }
    writeln!(f, "<h2>Materialized views</h2>\n<table><tr><th>view<th>outcome<th>reason")?;
    for ViewReport { view, outcome, reason, .. } in reports {
        writeln!(f, "<tr><td>{}<td>{outcome}<td>{}", text(&view.to_string()), text(reason))?;
    }
    writeln!(f, "</table>")
}

fn rule_work(f: &mut fmt::Formatter<'_>, memo: &MemoReport) -> fmt::Result {
    let MemoReport { classes, operators, .. } = memo;
    writeln!(f, "<h2>Memo <small>{classes} classes hold {operators} operators</small></h2>")?;
    writeln!(f, "<table><tr><th>rule<th>tries<th>matches<th>time")?;
    for it in &memo.rules {
        writeln!(
            f,
            "<tr><td>{}<td>{}<td>{}<td>{:.1?}",
            text(&it.rule),
            it.tries,
            it.matches,
            it.time
        )?;
    }
    writeln!(f, "</table>")
}

//! A plan as one web page, which needs no script and no network.

use std::fmt::{self, Display};

use html_escape::encode_text as text;

use super::picture::pictures;
use super::{Alternative, MemoReport, RuleWork, Tree};
use crate::report::figure;
use crate::{Plan, StopReason, ViewReport};

/// The most alternatives that are listed for one operator.
const LISTED: usize = 40;

impl Plan {
    /// A self-contained page that shows `query`, which is any text, above the plan. A bar gives each
    /// operator's own share of the cost.
    ///
    /// With [`Options::keep_memo`](crate::Options::keep_memo), it also has the plan that needs
    /// no rule and a picture of the e-graph, and a click on an operator shows what it beat.
    pub fn to_html(&self, query: &str) -> String {
        format!(
            "<!doctype html>\n<html lang=\"en\" style=\"color-scheme: light dark\">\n\
             <meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
             <title>eggplan</title>\n<body style=\"margin: 1.5rem min(2rem, 3vw)\">\n{}",
            Page { plan: self, query }
        )
    }

    /// The same as one element, for a notebook or a page of yours. It takes that page's colours, and
    /// its styles reach nothing outside it.
    pub fn to_html_element(&self, query: &str) -> String {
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
        // A notebook would otherwise take `$1 AND b = $2` for mathematics.
        writeln!(f, "<div class=\"eggplan mathjax_ignore tex2jax_ignore\">")?;
        writeln!(f, "<style>\n{}</style>", include_str!("page.css"))?;
        if !query.trim().is_empty() {
            writeln!(f, "<pre>{}</pre>", text(query.trim()))?;
        }
        summary(f, plan)?;
        writeln!(f, "<div class=\"plans\">")?;
        operators(f, "Chosen plan", &plan.tree(), plan.memo())?;
        if let Some(memo) = plan.memo() {
            operators(f, "As written", &memo.written, None)?;
        }
        writeln!(f, "</div>")?;
        views(f, plan.view_report())?;
        if let Some(memo) = plan.memo() {
            let [classes, operators] = [memo.classes, memo.operators].map(|it| grouped(it as f64));
            writeln!(
                f,
                "<h2>E-graph <small>A dashed box holds operators that give the same rows. With all \
                 join orders: {classes} classes, {operators} operators.</small></h2>"
            )?;
            pictures(f, &memo.graph)?;
            rule_work(f, memo)?;
        }
        writeln!(f, "</div>")
    }
}

/// An estimate, with its digits in threes.
pub(super) fn grouped(value: f64) -> String {
    let mut digits = figure(value);
    if digits == "0" && value > 0.0 {
        return "&lt;0.1".into();
    }
    if digits.bytes().all(|it| it.is_ascii_digit()) {
        (1..digits.len()).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, ','));
    }
    digits
}

fn summary(f: &mut fmt::Formatter<'_>, plan: &Plan) -> fmt::Result {
    write!(f, "<p class=\"summary\"><span><small>cost</small> <b>{}</b>", grouped(plan.cost()))?;
    if let Some(written) = plan.memo().and_then(|memo| memo.written.cost) {
        write!(f, "</span> <span><small>as written</small> {}", grouped(written))?;
    }
    write!(f, "</span>")?;
    let early = Some(plan.stop_reason()).filter(|it| *it != StopReason::Complete);
    for (label, list) in plan.provenance().chain(early.map(|it| ("stopped early", it.to_string())))
    {
        write!(f, " <span><small>{label}</small> {}</span>", text(&list))?;
    }
    writeln!(f, "</p>")
}

fn operators(
    f: &mut fmt::Formatter<'_>,
    title: &str,
    tree: &Tree,
    memo: Option<&MemoReport>,
) -> fmt::Result {
    let hint =
        if memo.is_some() { "Click an operator for its whole text, and what it beat." } else { "" };
    let deepest = tree.walk().map(|(_, depth)| depth).fold(1, usize::max);
    writeln!(f, "<section style=\"--deepest:{deepest}\">\n<h2>{title} <small>{hint}</small></h2>")?;
    let beat = |count: &str| {
        memo.map_or(String::new(), |_| format!("<span class=\"beat\">{count}</span>"))
    };
    writeln!(
        f,
        "<div class=\"row head\"><span class=\"what\"></span><span class=\"figure\">rows</span>\
         <span class=\"figure total\">cost</span><span class=\"share\">own share</span>{}</div>",
        beat("beat")
    )?;
    let mut decisions = memo.iter().flat_map(|memo| &memo.decisions).peekable();
    for (position, ((node, depth), share)) in tree.walk().zip(tree.shares()).enumerate() {
        let decision = decisions.next_if(|decision| decision.operator == position);
        let alternatives = decision.map_or(&[][..], |decision| &decision.alternatives);
        let beaten = alternatives.len().saturating_sub(1);
        let percent = 100.0 * share;
        write!(
            f,
            "<details><summary class=\"row\"><span class=\"indent\" style=\"--depth:{depth}\"></span>\
             <span class=\"what\"><b>{}</b> {}</span><span class=\"figure\">{}</span>\
             <span class=\"figure total\">{}</span>\
             <span class=\"share\" style=\"--share:{percent:.1}%\">{}</span>{}</summary>",
            text(&node.op),
            text(&node.detail),
            grouped(node.rows),
            node.cost.map(grouped).unwrap_or_default(),
            if percent > 0.5 { format!("{percent:.0}%") } else { String::new() },
            beat(&if beaten > 0 { grouped(beaten as f64) } else { String::new() }),
        )?;
        if beaten > 0 {
            alternatives_table(f, alternatives)?;
        }
        writeln!(f, "</details>")?;
    }
    writeln!(f, "</section>")
}

fn alternatives_table(f: &mut fmt::Formatter<'_>, alternatives: &[Alternative]) -> fmt::Result {
    write!(f, "<div class=\"alternatives\"><table>")?;
    writeln!(f, "<tr><th class=\"figure\">cost<th>alternative<th>rule")?;
    for Alternative { description, cost, rules } in alternatives.iter().take(LISTED) {
        let rules = if rules.is_empty() { "as written".into() } else { rules.join(", ") };
        let (cost, description) = (grouped(*cost), text(description));
        writeln!(f, "<tr><td class=\"figure\">{cost}<td>{description}<td>{}", text(&rules))?;
    }
    write!(f, "</table>")?;
    if alternatives.len() > LISTED {
        write!(f, "<small>and {} more</small>", grouped((alternatives.len() - LISTED) as f64))?;
    }
    write!(f, "</div>")
}

fn views(f: &mut fmt::Formatter<'_>, reports: &[ViewReport]) -> fmt::Result {
    if reports.is_empty() {
        return Ok(());
    }
    writeln!(f, "<h2>Materialized views</h2>\n<div class=\"views\"><table>")?;
    writeln!(f, "<tr><th>view<th>outcome<th>reason")?;
    let mut reports = Vec::from_iter(reports);
    reports.sort_by_key(|report| report.outcome as u8);
    for ViewReport { view, outcome, reason, .. } in reports {
        writeln!(f, "<tr><td>{}<td>{outcome}<td>{}", text(&view.to_string()), text(reason))?;
    }
    writeln!(f, "</table></div>")
}

fn rule_work(f: &mut fmt::Formatter<'_>, memo: &MemoReport) -> fmt::Result {
    if memo.active_rules().next().is_none() {
        return Ok(());
    }
    let figure = "class=\"figure\"";
    writeln!(f, "<h2>Rules that matched</h2>\n<table class=\"rules\">")?;
    writeln!(f, "<tr><th>rule<th {figure}>tries<th {figure}>matches<th {figure}>time")?;
    for RuleWork { rule, tries, matches, time } in memo.active_rules() {
        let (rule, [tries, matches]) = (text(rule), [tries, matches].map(|it| grouped(*it as f64)));
        writeln!(
            f,
            "<tr><td>{rule}<td {figure}>{tries}<td {figure}>{matches}<td {figure}>{time:.1?}"
        )?;
    }
    writeln!(f, "</table>")
}

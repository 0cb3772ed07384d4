//! The e-graph as SVG: a dashed box for each class, around its members.

use std::fmt;

use html_escape::encode_text as text;
use itertools::Itertools;

use super::excerpt::{Focus, Shown, excerpt, is_small};
use super::html::grouped;
use super::layout::Layout;
use crate::ir::Name;
use crate::report::{ClassReport, MemberReport};

const MEMBER_HEIGHT: f64 = 32.0;
const PADDING: f64 = 4.0;
const CLASS_HEIGHT: f64 = MEMBER_HEIGHT + 2.0 * PADDING;
const LAYER_HEIGHT: f64 = CLASS_HEIGHT + 24.0;
/// Of a letter of an operator's name, and of one of its detail.
const LETTER_WIDTHS: [f64; 2] = [7.4, 6.05];
/// The letters of a detail that a member shows, and that its tooltip does.
const SHOWN_LETTERS: [usize; 2] = [26, 400];
const COUNT_WIDTH: f64 = 34.0;
/// Far from each other, and from the winner's.
const HUES: [u16; 8] = [235, 60, 150, 20, 195, 100, 350, 265];

/// One picture for the winner and one for each rule, of which radio buttons show one at a time.
pub(super) fn pictures(f: &mut fmt::Formatter<'_>, graph: &[ClassReport]) -> fmt::Result {
    let members = || graph.iter().flat_map(|class| &class.members);
    let rules = members().filter_map(|it| it.rule.as_ref()).unique().sorted().collect_vec();
    let all = (!is_small(graph)).then_some(Focus::All);
    writeln!(f, "<form class=\"pictures\">")?;
    for focus in
        [Focus::Winner].into_iter().chain(rules.iter().map(|it| Focus::Rule(it))).chain(all)
    {
        let (name, checked, style) = match focus {
            Focus::Winner => ("winner", " checked", String::new()),
            Focus::Rule(rule) => (rule.as_str(), "", hue(rule, &rules)),
            Focus::All => ("all", "", String::new()),
        };
        let count = members().filter(|it| focus.has(it)).count();
        write!(
            f,
            "<label{style}><input type=\"radio\" name=\"focus\"{checked}>{} <small>{}</small></label>",
            text(name),
            grouped(count as f64),
        )?;
        let picture = Picture {
            classes: excerpt(graph, focus),
            focus,
            rules: &rules,
            is_whole: all.is_none(),
        };
        let drawn = picture.classes.iter().flat_map(|it| &it.members).filter(|it| focus.has(it.0));
        write!(f, "<figure>")?;
        match drawn.count() {
            drawn if drawn < count => {
                write!(f, "<p><small>The first {drawn} are drawn.</small></p>")?
            }
            _ => {}
        }
        writeln!(f, "{picture}</figure>")?;
    }
    writeln!(f, "<label class=\"zoom\"><input type=\"checkbox\">actual size</label></form>")
}

fn hue(rule: &Name, rules: &[&Name]) -> String {
    let at = rules.iter().position(|it| *it == rule).unwrap_or(0);
    format!(" data-rule style=\"--hue:{}\"", HUES[at % HUES.len()])
}

struct Picture<'a> {
    classes: Vec<Shown<'a>>,
    focus: Focus<'a>,
    rules: &'a [&'a Name],
    is_whole: bool,
}

fn cut(words: &str, letters: usize) -> String {
    match words.char_indices().nth(letters) {
        Some(_) => words.chars().take(letters - 1).chain(['…']).collect(),
        None => words.into(),
    }
}

impl Picture<'_> {
    /// A member's two lines. In an excerpt, a rival has only a few letters of its detail.
    fn label(&self, member: &MemberReport, class: &Shown<'_>) -> [String; 2] {
        let is_full = self.is_whole || class.members.len() == 1 || self.focus.has(member);
        let detail = member.detail.strip_prefix("inner on ").unwrap_or(&member.detail);
        [cut(&member.op, SHOWN_LETTERS[0]), cut(detail, if is_full { SHOWN_LETTERS[0] } else { 9 })]
    }

    fn width(&self, member: &MemberReport, class: &Shown<'_>) -> f64 {
        let lines = self.label(member, class).into_iter().zip(LETTER_WIDTHS);
        lines
            .map(|(line, letter)| line.chars().count() as f64 * letter + 12.0)
            .fold(0.0, f64::max)
            .ceil()
    }

    fn class_width(&self, class: &Shown<'_>) -> f64 {
        let members = class.members.iter().map(|(member, _)| self.width(member, class) + PADDING);
        members.sum::<f64>() + PADDING + if class.hidden > 0 { COUNT_WIDTH } else { 0.0 }
    }

    /// A member whose left edge is at `x`, with the edges to its inputs.
    fn member(
        &self,
        f: &mut fmt::Formatter<'_>,
        layout: &Layout,
        at: usize,
        nth: usize,
        x: f64,
    ) -> fmt::Result {
        let class = &self.classes[at];
        let ((member, inputs), y) = (&class.members[nth], top(layout.layer(at)) + PADDING);
        let (width, [op, detail]) = (self.width(member, class), self.label(member, class));
        let focus = if self.focus.has(member) { "focus" } else { "" };
        let chosen = if member.is_chosen { " chosen" } else { "" };
        let style = member.rule.as_ref().map(|rule| hue(rule, self.rules)).unwrap_or_default();
        let origin =
            member.rule.as_ref().map_or("as written".into(), |rule| format!("added by {rule}"));
        let whole = format!("{} {}\n{origin}", member.op, cut(&member.detail, SHOWN_LETTERS[1]));
        write!(f, "<g class=\"{focus}{chosen}\"{style}><title>{}</title>", text(&whole))?;
        let mut routes = inputs.iter().map(|input| layout.route(at, *input)).collect_vec();
        // The sides of an inner join mean nothing, so its edges need not cross.
        if member.detail.starts_with("inner") && routes.first() > routes.last() {
            routes.reverse();
        }
        for (position, route) in routes.iter().enumerate() {
            let start = x + width * (position + 1) as f64 / (inputs.len() + 1) as f64;
            edge(f, start, layout.layer(at), route)?;
        }
        let middle = x + width / 2.0;
        writeln!(
            f,
            "<rect x=\"{x:.0}\" y=\"{y}\" width=\"{width}\" height=\"{MEMBER_HEIGHT}\" rx=\"4\"/>\
             <text x=\"{middle:.0}\" y=\"{}\">{}</text>\
             <text x=\"{middle:.0}\" y=\"{}\" class=\"detail\">{}</text></g>",
            y + 13.0,
            text(&op),
            y + 26.0,
            text(&detail),
        )
    }
}

fn top(layer: usize) -> f64 {
    2.0 + layer as f64 * LAYER_HEIGHT
}

/// A line that bends between layers, and goes straight through them.
fn edge(f: &mut fmt::Formatter<'_>, mut x: f64, layer: usize, route: &[f64]) -> fmt::Result {
    write!(f, "<path d=\"M{x:.0} {}", top(layer) + PADDING + MEMBER_HEIGHT)?;
    for (layer, &next) in (layer..).zip(route) {
        let (start, end) = (top(layer) + CLASS_HEIGHT, top(layer + 1));
        let bend = f64::midpoint(start, end);
        write!(f, "V{start}C{x:.0} {bend} {next:.0} {bend} {next:.0} {end}")?;
        x = next;
    }
    write!(f, "\"/>")
}

impl fmt::Display for Picture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths = self.classes.iter().map(|class| self.class_width(class)).collect_vec();
        let inputs =
            |class: &Shown<'_>| class.members.iter().flat_map(|it| it.1.clone()).unique().collect();
        let layout = Layout::new(&widths, &self.classes.iter().map(inputs).collect_vec());
        let (width, height) = (layout.width.ceil(), top(layout.layers) - 20.0);
        writeln!(f, "<svg role=\"img\" width=\"{width}\" viewBox=\"0 0 {width} {height}\">")?;
        let mut members = Vec::new();
        for (at, (class, width)) in self.classes.iter().zip(widths).enumerate() {
            let (mut x, y) = (layout.middle(at) - width / 2.0, top(layout.layer(at)));
            write!(
                f,
                "<rect x=\"{x:.0}\" y=\"{y}\" width=\"{width}\" height=\"{CLASS_HEIGHT}\" rx=\"7\"/>"
            )?;
            for (nth, (member, _)) in class.members.iter().enumerate() {
                members.push((self.focus.has(member), at, nth, x + PADDING));
                x += self.width(member, class) + PADDING;
            }
            if class.hidden > 0 {
                let (x, y) = (x + PADDING + COUNT_WIDTH / 2.0, y + 24.0);
                write!(
                    f,
                    "<text x=\"{x:.0}\" y=\"{y}\" class=\"detail\">+{}</text>",
                    class.hidden
                )?;
            }
        }
        // What is in focus goes on top.
        members.sort_by_key(|it| it.0);
        members.into_iter().try_for_each(|(_, at, nth, x)| self.member(f, &layout, at, nth, x))?;
        write!(f, "</svg>")
    }
}

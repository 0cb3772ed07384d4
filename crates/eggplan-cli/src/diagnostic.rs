//! Errors and warnings, on standard error.

use std::fmt;
use std::io::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use eggplan::sql::{SqlError, Warning};

use crate::text::Text;

/// An error that has been laid out with the SQL that it points at.
#[derive(Debug)]
struct Located {
    rendered: String,
    plain: String,
}

impl fmt::Display for Located {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.plain)
    }
}

impl std::error::Error for Located {}

/// An error that shows its place in `sql`.
pub(crate) fn locate(error: &SqlError, sql: &Text) -> anyhow::Error {
    let rendered = with_snippet(Level::ERROR, error.message(), error, sql);
    Located { rendered, plain: format!("{}: {error}", sql.name) }.into()
}

/// The same for a SQLite file's error, which may or may not be about `sql`.
pub(crate) fn locate_stored(error: eggplan_sqlite::Error, sql: &Text) -> anyhow::Error {
    match error {
        eggplan_sqlite::Error::Sql(error) => locate(&error, sql),
        other => other.into(),
    }
}

pub(crate) fn report(error: &anyhow::Error) {
    match error.chain().next().and_then(|outermost| outermost.downcast_ref::<Located>()) {
        Some(located) => emit(&located.rendered),
        None => emit(&render(titled(Level::ERROR, format!("{error:#}")))),
    }
}

pub(crate) fn warn(message: impl fmt::Display) {
    emit(&render(titled(Level::WARNING, message.to_string())));
}

pub(crate) fn warn_at(warning: &Warning, sql: &Text) {
    let title = format!("skipped {}: {}", warning.skipped, warning.cause.message());
    emit(&with_snippet(Level::WARNING, &title, &warning.cause, sql));
}

fn with_snippet(level: Level<'_>, title: &str, error: &SqlError, sql: &Text) -> String {
    let snippet = error.span().filter(|span| sql.content.get(span.clone()).is_some()).map(|span| {
        // Only the lines at fault, since a large dump may have a warning for each of its views.
        let start = sql.content[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let end =
            sql.content[span.end..].find('\n').map_or(sql.content.len(), |at| span.end + at + 1);
        let lines = Snippet::source(&sql.content[start..end]).line_start(error.line().unwrap_or(1));
        lines
            .path(&sql.name)
            .annotation(AnnotationKind::Primary.span(span.start - start..span.end - start))
    });
    let title = if snippet.is_some() { title.to_owned() } else { format!("{}: {title}", sql.name) };
    let help = error.help().map(|help| Level::HELP.message(help));
    render(titled(level, title).elements(snippet).elements(help))
}

fn titled(level: Level<'_>, title: String) -> Group<'_> {
    Group::with_title(level.primary_title(title))
}

fn render(group: Group<'_>) -> String {
    Renderer::styled().render(&[group])
}

fn emit(rendered: &str) {
    // If standard error is closed, there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{rendered}");
}

//! How a call is written, where eggplan only carries it through.

/// How to write a call of a function or an aggregate that is not built in.
///
/// By default it is `name(arguments)`, or an operator if the name is a symbol, in any dialect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Notation {
    /// Whether the name is the SQL of the whole call, with `{0}`, `{1}` and so on for the
    /// arguments, as in `{0} AT TIME ZONE {1}`. It is printed as it is, so any name in it must be
    /// quoted.
    pub is_template: bool,
    /// Whether it comes with PostgreSQL. Another engine may have the name and mean something else,
    /// so the call is not written for one.
    pub is_postgres: bool,
}

impl Notation {
    /// A [template](Self::is_template) for any dialect.
    pub const TEMPLATE: Self = Self { is_template: true, is_postgres: false };

    /// The same, for PostgreSQL alone.
    pub fn for_postgres(self) -> Self {
        Self { is_postgres: true, ..self }
    }

    /// The runs of text in a template, each with the position of the argument after it.
    pub fn pieces(template: &str) -> impl Iterator<Item = (&str, Option<usize>)> {
        template.split_inclusive('}').map(|piece| {
            let split = piece.strip_suffix('}').and_then(|piece| piece.rsplit_once('{'));
            let split = split.and_then(|(text, at)| Some((text, Some(at.parse().ok()?))));
            split.unwrap_or((piece, None))
        })
    }
}

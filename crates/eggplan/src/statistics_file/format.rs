//! The file's fields. Values are still JSON here, since their types come from the catalog.

use std::collections::BTreeMap;
use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{DeserializeOwned, Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;

use super::{Error, VERSION};

/// Entries by name. One that is `null` counts as absent, as any field does.
pub(super) type Named<T> = BTreeMap<String, Option<T>>;

/// The fields that this version lacks.
pub(super) type Unknown = Named<Json>;

/// Declares an object whose fields are all optional.
macro_rules! objects {
    ($($name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Default, Deserialize, Serialize)]
        #[serde(expecting = "a map")]
        pub(super) struct $name {
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub(super) $field: Option<$type>,)*
            #[serde(flatten)]
            pub(super) unknown: Unknown,
        }
    )*};
}

objects! {
    File {
        version: Version,
        tables: Named<Table>,
        /// By fingerprint.
        observed: Named<Count>,
    }
    Table {
        rows: Count,
        columns: Named<Column>,
        column_groups: Vec<Group>,
        /// Each weight with the number of sampled rows in a row that have it.
        sample_weights: Vec<(Count, Count)>,
        sample: Named<SampledColumn>,
        key_buckets: Vec<Key>,
    }
    Column {
        distinct: Count,
        nulls: Count,
        min: Json,
        max: Json,
        width: Count,
        most_common: Vec<(Json, Count)>,
        histogram: Vec<Json>,
        common_words: Vec<(Json, Count)>,
    }
    Group {
        columns: Vec<String>,
        distinct: Count,
        dependency: Count,
        most_common: Vec<(Vec<Json>, Count)>,
    }
    SampledColumn {
        bins: Vec<(Bin, Count)>,
        codes: Codes,
    }
    Key {
        columns: Vec<String>,
        domain: Count,
        rows: Vec<Count>,
        distinct: Vec<Count>,
        codes: Codes,
    }
}

#[derive(Deserialize, Serialize)]
#[serde(untagged)]
pub(super) enum Bin {
    /// The least and greatest value, and how many there are.
    Range(Json, Json, Count),
    Hashed {
        hash: u32,
    },
    Rest {
        distinct: Count,
    },
    Value(Json),
}

const COUNT: &str = "a number that is not negative";
const WHOLE: &str = "a whole number";
const CODES: &str = "bytes in base64";

/// What serde says that it expected, and what the user is told.
const EXPECTED: [(&str, &str); 8] = [
    (COUNT, COUNT),
    (WHOLE, WHOLE),
    (CODES, CODES),
    ("expected f64", COUNT),
    ("expected a map", "an object"),
    ("expected a sequence", "a list"),
    ("expected a string", "text"),
    ("", "a pair of a value and its number of rows"),
];

#[derive(Clone, Copy)]
pub(super) struct Count(pub(super) f64);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let count = f64::deserialize(from)?;
        if count >= 0.0 { Ok(Self(count)) } else { Err(D::Error::custom(COUNT)) }
    }
}

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        number(self.0).serialize(to)
    }
}

/// A whole number has no `.0`.
pub(super) fn number(number: f64) -> Json {
    if number == number as i64 as f64 { (number as i64).into() } else { number.into() }
}

#[derive(Serialize)]
pub(super) struct Version(pub(super) u64);

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let version = Json::deserialize(from)?.as_f64().and_then(|it| number(it).as_u64());
        version.map(Self).ok_or_else(|| D::Error::custom(WHOLE))
    }
}

/// A byte for each sampled row.
pub(super) struct Codes(pub(super) Vec<u8>);

impl<'de> Deserialize<'de> for Codes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(from)?);
        bytes.map(Self).map_err(|_| D::Error::custom(CODES))
    }
}

impl Serialize for Codes {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

pub(super) fn parse(text: &str) -> Result<File, Error> {
    #[derive(Deserialize)]
    #[serde(expecting = "a map")]
    struct Heading {
        version: Option<Version>,
        /// With this, a list is not taken for the fields in order.
        #[serde(flatten)]
        _rest: IgnoredAny,
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let newer =
        |version: &Option<Version>| version.as_ref().map(|it| it.0).filter(|it| *it > VERSION);
    match serde_json::from_str::<File>(text) {
        Ok(file) => newer(&file.version).map_or(Ok(file), |it| Err(Error::Version(it))),
        Err(refusal) => {
            // The first fault that was met may follow from one of these.
            serde_json::from_str::<IgnoredAny>(text).map_err(|it| Error::Syntax(it.to_string()))?;
            let Heading { version, .. } = with_place(text)?;
            newer(&version).map_or(Ok(()), |it| Err(Error::Version(it)))?;
            with_place::<File>(text).and(Err(Error::Syntax(refusal.to_string())))
        }
    }
}

/// Slower, since it keeps track of the field that it is in.
fn with_place<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(
        |error| {
            let (place, message) = (error.path().to_string(), error.inner().to_string());
            let place = if place == "." { "the file".into() } else { place };
            let is_said =
                |said: &str| message.rsplit('"').next().is_some_and(|it| it.contains(said));
            match EXPECTED.iter().find(|(said, _)| is_said(said)) {
                Some((_, expected)) if error.inner().is_data() || is_said("trailing") => {
                    Error::Shape { place, expected }
                }
                _ => Error::Syntax(message),
            }
        },
    )
}

pub(super) fn print(file: &File) -> String {
    let mut text = Vec::new();
    // Neither memory nor these types can refuse.
    _ = file.serialize(&mut serde_json::Serializer::with_formatter(&mut text, Lines { depth: 0 }));
    String::from_utf8_lossy(&text).into_owned() + "\n"
}

/// Starts a line for each field down to a table's columns.
struct Lines {
    depth: usize,
}

impl serde_json::ser::Formatter for Lines {
    fn begin_object<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        out.write_all(b"{")
    }

    fn end_object<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"}")
    }

    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        out.write_all(if first { b"" } else { b"," })?;
        match self.depth {
            2..=4 => write!(out, "\n{:1$}", "", 2 * (self.depth - 1)),
            _ => Ok(()),
        }
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(if self.depth <= 4 { b": " } else { b":" })
    }
}

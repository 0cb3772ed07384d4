//! The functions that a plan declares, and whose they are.

use std::collections::{HashMap, HashSet};

use eggplan::ir::CompareOp;
use substrait::proto;
use substrait::proto::extensions::simple_extension_declaration::{ExtensionFunction, MappingType};
use substrait::proto::extensions::{SimpleExtensionDeclaration, SimpleExtensionUrn};

use crate::error::{Result, at_most, invalid};
use crate::limits::NAME_BYTES;

const STANDARD: &str = "extension:io.substrait:functions_";
const STANDARD_FILES: [&str; 13] = [
    "aggregate_approx",
    "aggregate_generic",
    "arithmetic",
    "arithmetic_decimal",
    "boolean",
    "comparison",
    "datetime",
    "list",
    "logarithmic",
    "rounding",
    "rounding_decimal",
    "set",
    "string",
];
const POSTGRES: &str = "extension:eggplan:postgresql";
const CATALOG: &str = "extension:eggplan:catalog";

/// The name of each comparison.
pub(crate) const COMPARISONS: [(CompareOp, &str); 8] = [
    (CompareOp::Eq, "equal"),
    (CompareOp::NotEq, "not_equal"),
    (CompareOp::Lt, "lt"),
    (CompareOp::LtEq, "lte"),
    (CompareOp::Gt, "gt"),
    (CompareOp::GtEq, "gte"),
    (CompareOp::Distinct, "is_distinct_from"),
    (CompareOp::NotDistinct, "is_not_distinct_from"),
];

/// The units of `date_part` on which engines agree, each with the enums of the standard `extract`.
pub(crate) const UNITS: [(&str, &[&str]); 9] = [
    ("year", &["YEAR"]),
    ("quarter", &["QUARTER", "ONE"]),
    ("month", &["MONTH", "ONE"]),
    ("week", &["ISO_WEEK", "ONE"]),
    ("day", &["DAY", "ONE"]),
    ("doy", &["DAY_OF_YEAR", "ONE"]),
    ("dow", &["SUNDAY_DAY_OF_WEEK", "ZERO"]),
    ("hour", &["HOUR"]),
    ("minute", &["MINUTE"]),
];

/// Who says what a function means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Library {
    /// The specification, in `functions_NAME.yaml`.
    Standard(&'static str),
    /// PostgreSQL. eggplan writes these where the specification has no such function.
    Postgres,
    /// The embedder, in the catalog.
    Catalog,
    /// The plan does not say, as DataFusion's never do. Engines go by the name then.
    Undeclared,
    /// Somebody else, whose `add` need not add.
    Foreign,
}

impl Library {
    fn of(urn: &str) -> Self {
        let file = STANDARD_FILES.iter().find(|file| urn.strip_prefix(STANDARD) == Some(file));
        match urn {
            POSTGRES => Self::Postgres,
            CATALOG => Self::Catalog,
            "" => Self::Undeclared,
            _ => file.map_or(Self::Foreign, |file| Self::Standard(file)),
        }
    }

    fn urn(self) -> String {
        match self {
            Self::Standard(file) => format!("{STANDARD}{file}"),
            Self::Postgres => POSTGRES.into(),
            Self::Catalog => CATALOG.into(),
            Self::Undeclared | Self::Foreign => String::new(),
        }
    }

    /// Whether a name such as `equal` or `sum` has its usual meaning.
    pub(crate) fn is_usual(self) -> bool {
        matches!(self, Self::Standard(_) | Self::Undeclared)
    }
}

/// The URN for what an older plan names by the address of its file. Any other address stays.
pub(crate) fn urn_of_uri(uri: &str) -> String {
    let (folder, file) = uri.rsplit_once('/').unwrap_or(("", uri));
    let hosts = ["https://github.com/", "https://raw.githubusercontent.com/"];
    let path = hosts.iter().find_map(|host| folder.strip_prefix(host));
    if !folder.is_empty() && !path.is_some_and(|path| path.starts_with("substrait-io/substrait/")) {
        return uri.into();
    }
    match file.strip_suffix(".yaml") {
        Some(name) if name.starts_with("functions_") => format!("extension:io.substrait:{name}"),
        // DuckDB names only the folder.
        None if file.is_empty() => String::new(),
        _ => uri.into(),
    }
}

/// A function, by its name without the signature.
#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub(crate) library: Library,
    pub(crate) name: String,
}

/// The plan's functions, by their anchors.
pub(crate) fn functions_of(plan: &proto::Plan) -> Result<HashMap<u32, Function>> {
    let twice =
        |what, anchor| invalid(format_args!("the {what} anchor {anchor} is declared twice"));
    let mut libraries = HashMap::new();
    for SimpleExtensionUrn { extension_urn_anchor: anchor, urn } in &plan.extension_urns {
        if libraries.insert(*anchor, urn).is_some_and(|other| other != urn) {
            return Err(twice("URN", *anchor));
        }
    }
    let mut functions = HashMap::new();
    for declared in declared_functions(plan) {
        let urn = libraries.get(&declared.extension_urn_reference);
        let name = declared.name.split(':').next().unwrap_or_default().to_owned();
        at_most(name.len(), NAME_BYTES, "bytes in the name of a function")?;
        let library = urn.map_or(Library::Undeclared, |urn| Library::of(urn));
        if functions.insert(declared.function_anchor, Function { library, name }).is_some() {
            return Err(twice("function", declared.function_anchor));
        }
    }
    Ok(functions)
}

fn declared_functions(plan: &proto::Plan) -> impl Iterator<Item = &ExtensionFunction> {
    plan.extensions.iter().filter_map(|declaration| match &declaration.mapping_type {
        Some(MappingType::ExtensionFunction(function)) => Some(function),
        _ => None,
    })
}

/// Adds declarations to a plan. Those that it has keep their anchors, for what is carried.
pub(crate) struct Declarations {
    pub(crate) plan: proto::Plan,
    urns: HashMap<String, u32>,
    names: HashMap<(u32, String), u32>,
    /// Every number that the plan uses as an anchor or a reference of any kind.
    taken: HashSet<u32>,
    last: u32,
}

impl Declarations {
    pub(crate) fn new(plan: proto::Plan) -> Self {
        let urns = plan.extension_urns.iter().map(|it| (it.urn.clone(), it.extension_urn_anchor));
        let names = declared_functions(&plan)
            .map(|it| ((it.extension_urn_reference, it.name.clone()), it.function_anchor));
        let mappings = plan.extensions.iter().filter_map(|it| it.mapping_type.as_ref());
        let taken = mappings.flat_map(|mapping| match mapping {
            MappingType::ExtensionFunction(it) => [it.extension_urn_reference, it.function_anchor],
            MappingType::ExtensionType(it) => [it.extension_urn_reference, it.type_anchor],
            MappingType::ExtensionTypeVariation(it) => [it.extension_urn_reference; 2],
        });
        let taken = taken.chain(urns.clone().map(|(_, anchor)| anchor)).collect();
        Self { urns: urns.collect(), names: names.collect(), taken, last: 0, plan }
    }

    /// The anchor of a function, whose name has its signature, as `add:i32_i32` does.
    pub(crate) fn function(&mut self, library: Library, name: String) -> u32 {
        self.declare(library, name, |extension_urn_reference, function_anchor, name| {
            let function = ExtensionFunction { extension_urn_reference, function_anchor, name };
            MappingType::ExtensionFunction(function)
        })
    }

    /// The anchor of a type that is known only by its name in SQL.
    pub(crate) fn sql_type(&mut self, name: String) -> u32 {
        use proto::extensions::simple_extension_declaration::ExtensionType;
        self.declare(Library::Postgres, name, |extension_urn_reference, type_anchor, name| {
            MappingType::ExtensionType(ExtensionType { extension_urn_reference, type_anchor, name })
        })
    }

    fn declare(
        &mut self,
        library: Library,
        name: String,
        mapping: fn(u32, u32, String) -> MappingType,
    ) -> u32 {
        let key = (self.urn(library.urn()), name);
        self.names.get(&key).copied().unwrap_or_else(|| {
            let anchor = self.free_anchor();
            let mapping_type = Some(mapping(key.0, anchor, key.1.clone()));
            self.plan.extensions.push(SimpleExtensionDeclaration { mapping_type });
            self.names.insert(key, anchor);
            anchor
        })
    }

    fn urn(&mut self, urn: String) -> u32 {
        self.urns.get(&urn).copied().unwrap_or_else(|| {
            let extension_urn_anchor = self.free_anchor();
            self.urns.insert(urn.clone(), extension_urn_anchor);
            self.plan.extension_urns.push(SimpleExtensionUrn { extension_urn_anchor, urn });
            extension_urn_anchor
        })
    }

    fn free_anchor(&mut self) -> u32 {
        self.last += 1;
        while self.taken.contains(&self.last) {
            self.last += 1;
        }
        self.last
    }
}

//! Each module uses only those before it in the map of `docs/architecture.md`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: &[&str] = &[
    "statistics_file",
    "cost",
    "index",
    "config",
    "prove",
    "shape",
    "normalize",
    "estimate",
    "views",
    "report",
    "memo",
    "rewriting",
    "rules",
    "search",
    "plan",
    "maintenance",
    "explain",
    "analysis",
    "optimizer",
];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The code of a module, without comments and tests.
fn code(path: &Path) -> String {
    if path.is_dir() {
        return path.read_dir().unwrap().map(|entry| code(&entry.unwrap().path())).collect();
    }
    if path.extension().is_none_or(|it| it != "rs") || path.ends_with("tests.rs") {
        return String::new();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    lines
        .filter(|line| !line.trim_start().starts_with("//"))
        .flat_map(|line| [line, "\n"])
        .collect()
}

/// The name at the start of a path, or each name in its braces.
fn names(path: &str) -> Vec<&str> {
    let is_apart = |c: char| !c.is_alphanumeric() && c != '_';
    match path.strip_prefix('{') {
        Some(list) => {
            list.split('}').next().unwrap().split(',').flat_map(|it| names(it.trim())).collect()
        }
        None => path.split(is_apart).take(1).filter(|name| !name.is_empty()).collect(),
    }
}

/// What each module names at the root of the crate.
fn uses() -> Vec<(String, String)> {
    let mut uses = Vec::new();
    for path in source().read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let module = path.file_stem().unwrap().to_str().unwrap();
        for name in code(&path).split("crate::").skip(1).flat_map(names) {
            uses.push((module.to_owned(), name.to_owned()));
        }
    }
    uses
}

/// The module behind each name that the root exports.
fn exports(root: &str) -> HashMap<&str, &str> {
    let paths =
        root.split("pub use ").skip(1).filter_map(|it| it.split(';').next()?.split_once("::"));
    let each = paths.flat_map(|(module, path)| {
        names(path.rsplit(" as ").next().unwrap()).into_iter().map(move |name| (name, module))
    });
    each.collect()
}

#[test]
fn no_module_uses_a_later_one() {
    let root = code(&source().join("lib.rs"));
    let (exports, uses) = (exports(&root), uses());
    let layer = |name: &str| {
        let module = exports.get(name).copied().unwrap_or(name);
        LAYERS.iter().position(|it| *it == module).unwrap_or_else(|| panic!("{name} has no layer"))
    };
    assert!(uses.len() > 100);
    for (module, name) in uses.iter().filter(|(_, name)| name != "ir" && name != "sql") {
        assert!(layer(name) <= layer(module), "{module} uses {name}");
    }
}

#[test]
fn the_built_in_rules_use_only_what_is_public() {
    let root = code(&source().join("lib.rs"));
    let exports = exports(&root);
    for (_, name) in uses().iter().filter(|(module, _)| module == "rules") {
        assert!(
            name == "ir" || name == "rewriting" || exports.contains_key(name.as_str()),
            "{name}"
        );
    }
    let context = code(&source().join("memo/context.rs"));
    assert!(!context.contains("pub(crate) fn"), "a rule's context has a back door");
}

//! Who may read what, from `GRANT`, `REVOKE` and `OWNER TO`.

use eggplan_ir::{Catalog, Name, TableName};
use hashbrown::{HashMap, HashSet};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::loader::Loader;
use super::script::{at_end, sees, sees_bracket, skip, take, take_any};
use crate::error::Result;
use crate::parse::is_word;

/// The role that stands for everyone.
const PUBLIC: &str = "public";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Object {
    Relation(TableName),
    Schema(Name),
}

#[derive(Default)]
struct Holders {
    owner: Option<Name>,
    /// The roles that may select from the relation, or use the schema.
    whole: HashSet<Name>,
    /// The roles that may select some of its columns.
    partial: HashSet<Name>,
}

pub(super) struct Rights(HashMap<Object, Holders>);

impl Default for Rights {
    fn default() -> Self {
        let everyone = Holders { whole: [PUBLIC.into()].into(), ..Holders::default() };
        Self([(Object::Schema("public".into()), everyone)].into())
    }
}

impl Rights {
    pub(super) fn add_schema(&mut self, name: Name, owner: Option<Name>) {
        let holders = self.0.entry(Object::Schema(name)).or_default();
        holders.whole.extend(owner);
    }

    pub(super) fn has_schema(&self, name: &str) -> bool {
        self.0.contains_key(&Object::Schema(name.into()))
    }

    pub(super) fn set_owner(&mut self, object: Object, owner: Name) {
        let holders = self.0.entry(object).or_default();
        if let Some(former) = holders.owner.replace(owner.clone()) {
            holders.whole.remove(&former);
        }
        holders.whole.insert(owner);
    }

    pub(super) fn forget(&mut self, object: &Object) {
        self.0.remove(object);
    }

    pub(super) fn rename(&mut self, old: &Object, new: Object) {
        if let Some(holders) = self.0.remove(old) {
            self.0.insert(new, holders);
        }
    }

    pub(super) fn owner(&self, object: &Object) -> Option<&Name> {
        self.0.get(object)?.owner.as_ref()
    }

    /// The roles that may read any of it.
    pub(super) fn readers(&self, object: &Object) -> impl Iterator<Item = &Name> {
        self.0.get(object).into_iter().flat_map(|it| it.whole.iter().chain(&it.partial))
    }

    pub(super) fn allows(&self, role: &str, object: &Object) -> bool {
        self.0.get(object).is_some_and(|it| it.whole.contains(role) || it.whole.contains(PUBLIC))
    }
}

impl Loader<'_> {
    /// Reads what follows `GRANT` or `REVOKE`.
    pub(super) fn grant(&mut self, parser: &mut Parser, gives: bool) -> Result<()> {
        if sees(parser, "grant option") {
            return Ok(());
        }
        let (mut whole, mut partial) = (false, false);
        while !take(parser, "on") {
            if take_any(parser, &["select", "usage", "all privileges", "all"]) {
                *(if sees_bracket(parser) { &mut partial } else { &mut whole }) = true;
            } else if at_end(parser) {
                return Ok(());
            } else {
                skip(parser);
            }
        }
        let objects = self.objects(parser)?;
        if objects.is_empty() || !take_any(parser, &["to", "from"]) {
            return Ok(());
        }
        let roles = separated(parser, |parser| {
            take(parser, "group");
            Ok(self.name(parser)?.name)
        })?;
        for object in objects {
            let holders = self.known.rights.0.entry(object).or_default();
            for role in &roles {
                match (gives, whole) {
                    (true, true) => _ = holders.whole.insert(role.clone()),
                    (true, false) => holders.partial.extend(partial.then(|| role.clone())),
                    (false, true) => _ = (holders.whole.remove(role), holders.partial.remove(role)),
                    (false, false) => {}
                }
            }
        }
        Ok(())
    }

    /// The schemas or known relations that follow `ON`. Other objects give none.
    fn objects(&self, parser: &mut Parser) -> Result<Vec<Object>> {
        let schemas = |parser: &mut Parser| separated(parser, |parser| Ok(self.name(parser)?.name));
        if take(parser, "schema") {
            return Ok(schemas(parser)?.into_iter().map(Object::Schema).collect());
        }
        if take(parser, "all tables in schema") {
            let (schemas, mut names) = (schemas(parser)?, self.catalog.names());
            names.retain(|name| schemas.contains(name.schema.as_ref().unwrap_or(&"public".into())));
            return Ok(names.into_iter().map(Object::Relation).collect());
        }
        // The word before another name is a kind of object, such as `FUNCTION`.
        let second = &parser.peek_nth_token_ref(1).token;
        let is_kind =
            matches!(second, Token::Word(_)) && !is_word(second, "to") && !is_word(second, "from");
        if !take(parser, "table") && is_kind {
            return Ok(Vec::new());
        }
        let find = |parser: &mut Parser| {
            let found = self.table_name(parser).and_then(|name| name.find(&self.catalog));
            Ok(found.ok().map(|relation| Object::Relation(relation.name().clone())))
        };
        Ok(separated(parser, find)?.into_iter().flatten().collect())
    }
}

fn separated<T>(
    parser: &mut Parser,
    mut item: impl FnMut(&mut Parser) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = vec![item(parser)?];
    while parser.consume_token(&Token::Comma) {
        items.push(item(parser)?);
    }
    Ok(items)
}

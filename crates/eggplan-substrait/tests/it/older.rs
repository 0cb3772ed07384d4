//! Fields that older versions of Substrait had, and that the generated decoder would drop.

use serde_json::{Value as Json, json};

use crate::plans::*;
use crate::{Shop, rows};

#[test]
fn removed_fields_keep_their_meaning() {
    let shop = Shop::new();
    let sorted = || sort(table("u"), 1, "ASC_NULLS_LAST");
    let key = &field(0)["selection"];
    let count = json!([{"measure": applied("count", &[])}]);
    let sets =
        json!([{"groupingExpressions": [field(1), field(0)]}, {"groupingExpressions": [field(0)]}]);
    let schema = json!({"names": ["at"], "struct": {"types": [nullable("timestamp")]}});
    let moments = json!({"values": [{"fields": [{"timestamp": "0"}]}, {"fields": [{"timestamp": "1500000"}]}]});
    let old_call =
        json!({"scalarFunction": {"functionReference": anchor("lt"), "args": [field(0), int(2)]}});
    for (rel, width, sql) in [
        (
            json!({"fetch": {"input": sorted(), "offset": "1", "count": "2"}}),
            2,
            "SELECT * FROM u ORDER BY b LIMIT 2 OFFSET 1",
        ),
        (
            json!({"fetch": {"input": sorted(), "offset": "1", "count": "-1"}}),
            2,
            "SELECT * FROM u ORDER BY b OFFSET 1",
        ),
        (json!({"fetch": {"input": sorted(), "count": "0"}}), 2, "SELECT * FROM empty"),
        (join("SEMI", table("t"), table("u")), 2, "SELECT * FROM t WHERE a IN (SELECT a FROM u)"),
        (
            json!({"hashJoin": {"type": "JOIN_TYPE_INNER", "left": table("t"), "right": table("u"), "leftKeys": [key], "rightKeys": [key]}}),
            4,
            "SELECT * FROM t JOIN u ON t.a = u.a",
        ),
        (
            json!({"aggregate": {"input": table("t"), "groupings": sets, "measures": count}}),
            4,
            "SELECT b, a, count(*), grouping(b) FROM t GROUP BY GROUPING SETS ((b, a), a)",
        ),
        (
            json!({"read": {"baseSchema": schema, "virtualTable": moments}}),
            1,
            "VALUES (TIMESTAMP '1970-01-01'), (TIMESTAMP '1970-01-01 00:00:01.5')",
        ),
        (filter(table("t"), old_call), 2, "SELECT * FROM t WHERE a < 2"),
    ] {
        shop.assert_means(&plan(rel, width), sql);
    }
}

#[test]
fn a_uri_names_the_specifications_file_or_somebody_elses() {
    let shop = Shop::new();
    let with_uri = |uri: &str| -> Json {
        let mut old = plan(project(table("t"), &[call("add", &[field(0), field(1)])]), 3);
        old["extensionUrns"] = json!([]);
        old["extensionUris"] = json!([{"extensionUriAnchor": 4, "uri": uri}]);
        old["extensions"] = json!([{"extensionFunction": {"extensionUriReference": 4, "functionAnchor": anchor("add"), "name": "add"}}]);
        old
    };
    let github =
        "https://github.com/substrait-io/substrait/blob/main/extensions/functions_arithmetic.yaml";
    for uri in ["/functions_arithmetic.yaml", github] {
        shop.assert_means(&with_uri(uri), "SELECT a, b, a + b FROM t");
    }
    let theirs = "https://acme.example/functions_arithmetic.yaml";
    assert!(rows(shop.read(&with_uri(theirs)).unwrap().query(), &shop.data, false).is_err());
    assert_eq!(
        shop.answer(&with_uri(theirs))["extensionUrns"],
        json!([{"extensionUrnAnchor": 4, "urn": theirs}])
    );
}

#[test]
fn what_changed_its_meaning_is_refused() {
    let mut old = plan(json!({"fetch": {"input": table("t"), "offset": "1"}}), 2);
    old["version"] = json!({"minorNumber": 53});
    Shop::new().assert_refuses(&old, "a fetch without a count");
}

#[test]
fn protobuf_is_read_alike() {
    let shop = Shop::new();
    let message = |number: u8, body: &[u8]| [&[number << 3 | 2, body.len() as u8], body].concat();
    let schema =
        message(2, &[message(1, b"a"), message(2, &message(1, &message(5, b"")))].concat());
    let read = message(1, &[schema, message(7, &message(1, b"t"))].concat());
    let fetch_with = |number: u8| {
        let fetch = message(3, &[message(2, &read), vec![number << 3, 2]].concat());
        eggplan_substrait::read(&message(3, &message(1, &fetch)), shop.optimizer.catalog())
    };
    assert_eq!(rows(fetch_with(4).unwrap().query(), &shop.data, false).unwrap().len(), 2);
    let unknown = "relations.rel.fetch: the unknown field 9 of FetchRel is not supported";
    assert_eq!(fetch_with(9).unwrap_err().to_string(), unknown);
}

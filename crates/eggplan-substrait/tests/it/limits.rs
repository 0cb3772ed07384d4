//! Large plans are read up to the limits, and no plan makes a panic.

use eggplan_substrait::{ErrorKind, Format, limits, read};
use serde_json::json;

use crate::Shop;
use crate::plans::*;

/// A plan with `inner` inside so many copies of `outer`, in which the text `"@"` marks the place.
/// It is made as text, since a `Json` that deep would overflow the stack.
fn nested(
    whole: &serde_json::Value,
    outer: &serde_json::Value,
    inner: &serde_json::Value,
    times: usize,
) -> String {
    let outer = outer.to_string();
    let (before, after) = outer.split_once("\"@\"").unwrap();
    whole
        .to_string()
        .replace("\"@\"", &format!("{}{inner}{}", before.repeat(times), after.repeat(times)))
}

#[test]
fn deep_plans_make_the_round_trip_or_are_refused() {
    let (shop, hole) = (Shop::new(), json!("@"));
    let catalog = shop.optimizer.catalog();
    let exists = json!({"subquery": {"setPredicate": {"predicateOp": "PREDICATE_OP_EXISTS", "tuples": hole}}});
    for (whole, outer, inner, most) in [
        (
            plan(hole.clone(), 2),
            filter(hole.clone(), call("lt", &[field(0), int(3)])),
            table("t"),
            limits::PLAN_DEPTH - 1,
        ),
        (
            plan(project(table("t"), std::slice::from_ref(&hole)), 3),
            call("add", &[hole.clone(), int(1)]),
            field(0),
            limits::EXPRESSION_DEPTH - 1,
        ),
        (plan(hole.clone(), 2), filter(table("t"), exists), table("t"), limits::SUBQUERY_DEPTH),
    ] {
        let imported = read(nested(&whole, &outer, &inner, most).as_bytes(), catalog).unwrap();
        for format in [Format::Protobuf, Format::Json] {
            let written =
                shop.writer().answering(&imported).write_query(imported.query(), format).unwrap();
            assert!(read(&written, catalog).unwrap().query().root.size() > 1);
        }
        for times in [most + 1, 20_000] {
            let refusal =
                read(nested(&whole, &outer, &inner, times).as_bytes(), catalog).unwrap_err();
            assert_eq!(refusal.kind(), ErrorKind::TooLarge, "{refusal}");
            assert!(refusal.to_string().len() < 400);
        }
    }
}

#[test]
fn the_deepest_nesting_that_is_decoded_fits_the_stack() {
    let shop = Shop::new();
    let list = json!({"list": {"type": "@"}});
    let cast = json!({"cast": {"input": field(0), "type": "@"}});
    let json = nested(
        &plan(project(table("t"), &[cast]), 3),
        &list,
        &nullable("i32"),
        limits::NESTING / 2 - 10,
    );
    assert_eq!(
        read(json.as_bytes(), shop.optimizer.catalog()).unwrap_err().kind(),
        ErrorKind::TooLarge
    );

    // A plan, its relation, and then a filter and its input in turn.
    let mut backward = Vec::new();
    for tag in std::iter::repeat_n(0x12, 2 * limits::NESTING).chain([0x0a, 0x1a]) {
        let mut head = vec![tag];
        prost::encoding::encode_varint(backward.len() as u64, &mut head);
        backward.extend(head.iter().rev());
    }
    backward.reverse();
    assert_eq!(read(&backward, shop.optimizer.catalog()).unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn references_that_double_are_not_written_out() {
    let shop = Shop::new();
    let mut doubling = plan(json!({"reference": {"subtreeOrdinal": 41}}), 2);
    let trees = doubling["relations"].as_array_mut().unwrap();
    trees.push(json!({"rel": table("t")}));
    for ordinal in 1..=40 {
        let below = json!({"reference": {"subtreeOrdinal": ordinal}});
        trees.push(json!({"rel": {"set": {"op": "SET_OP_UNION_ALL", "inputs": [below, below]}}}));
    }
    let imported = shop.read(&doubling).unwrap();
    let chosen = shop.optimizer.plan(imported.query()).unwrap();
    let written = shop.writer().answering(&imported).write(&chosen, Format::Protobuf).unwrap();
    assert!(written.len() < 1 << 20, "{}", written.len());
}

#[test]
fn damaged_plans_do_not_panic() {
    let shop = Shop::new();
    let sql = "SELECT item || 'x', sum(price * 2), rank() OVER (ORDER BY max(day)) FROM sales LEFT JOIN t ON a = id
        WHERE price > (SELECT avg(b) FROM u) AND item LIKE 'a%' GROUP BY ROLLUP (item) ORDER BY 1 LIMIT 3";
    let sound = shop
        .writer()
        .strict(true)
        .write(&shop.optimizer.plan_sql(sql).unwrap(), Format::Protobuf)
        .unwrap();
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..600 {
        let mut damaged = sound.clone();
        damaged[random.usize(..sound.len())] = random.choice([0, 1, 2, 3, 5, 40, 127]).unwrap();
        if let Ok(imported) = read(&damaged, shop.optimizer.catalog()) {
            let chosen = shop.optimizer.plan(imported.query()).unwrap();
            accepted += u32::from(
                shop.writer().answering(&imported).write(&chosen, Format::Protobuf).is_ok(),
            );
        }
    }
    assert!(accepted > 20, "{accepted}");
}

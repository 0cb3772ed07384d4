//! What eggplan does not know goes out as it came in.

use eggplan::sql::Dialect;
use serde_json::{Value as Json, json};

use crate::Shop;
use crate::plans::*;

fn typed(call: Json, own: Json) -> Json {
    with(call, "outputType", own)
}

fn asking(call: Json, name: &str, value: &str) -> Json {
    with(call, "options", json!([{"name": name, "preference": [value]}]))
}

#[test]
fn a_familiar_name_is_not_taken_for_a_known_meaning() {
    let shop = Shop::new();
    let nothing = json!({"literal": {"null": nullable("i32")}});
    let to_integer = json!({"cast": {"type": nullable("i32"), "input": field(1), "failureBehavior": "FAILURE_BEHAVIOR_THROW_EXCEPTION"}});
    let truth = || nullable("bool");
    for expression in [
        typed(call("their add", &[int(1), int(2)]), nullable("i32")),
        typed(
            asking(call("add", &[int(i32::MAX), int(1)]), "overflow", "SATURATE"),
            nullable("i32"),
        ),
        typed(call("divide", &[int(1), int(0)]), nullable("i32")),
        typed(call("divide", &[int(1), int(2)]), nullable("fp64")),
        typed(call("multiply", &[field(1), field(1)]), decimal(8, 2)),
        typed(call("between", &[int(5), nothing, int(3)]), truth()),
        typed(call("like", &[text("a%"), text("a\\%")]), truth()),
        typed(
            asking(call("like", &[text("a"), text("A")]), "case_sensitivity", "CASE_INSENSITIVE"),
            truth(),
        ),
        typed(call("substring", &[text("abc"), int(-1), int(2)]), nullable("string")),
        to_integer,
    ] {
        let given = plan(emit(project(sales(), std::slice::from_ref(&expression)), &[4]), 1);
        let answer = shop.answer(&given);
        let written = find(&answer, "expressions")[0][0].clone();
        let (kind, message) = expression.as_object().unwrap().iter().next().unwrap();
        for name in ["functionReference", "options", "outputType", "type", "failureBehavior"] {
            assert_eq!(written[kind][name], message[name], "{expression}\n{written}");
        }
        assert_eq!(answer["extensionUrns"], given["extensionUrns"]);
    }
}

#[test]
fn an_average_of_integers_stays_an_integer() {
    let mut average = applied("avg", &[field(0)]);
    average["outputType"] = nullable("i32");
    let given =
        plan(json!({"aggregate": {"input": table("t"), "measures": [{"measure": average}]}}), 1);
    let shop = Shop::new();
    let answer = shop.answer(&given);
    let measure = find(&answer, "measure")[0];
    assert_eq!(
        (&measure["functionReference"], &measure["outputType"]),
        (&json!(anchor("avg")), &nullable("i32"))
    );

    let imported = shop.read(&given).unwrap();
    let refusal = imported.to_sql(&shop.optimizer.plan(imported.query()).unwrap(), Dialect::DuckDb);
    assert_eq!(
        refusal.unwrap_err().to_string(),
        "`avg` is carried as Substrait, and cannot be written as SQL"
    );
}

#[test]
fn a_known_call_still_fails_where_it_asked_to() {
    let sum = asking(call("add", &[field(0), field(1)]), "overflow", "ERROR");
    let answer = Shop::new().answer(&plan(project(table("t"), &[sum]), 3));
    assert_eq!(find(&answer, "options"), [&json!([{"name": "overflow", "preference": ["ERROR"]}])]);
}

#[test]
fn a_strangers_function_is_not_copied() {
    let own = typed(call("their acme_add", &[field(0)]), nullable("i32"));
    let twice = project(project(table("t"), &[own]), &[call("add", &[field(2), field(2)])]);
    let answer = Shop::new().answer(&plan(filter(twice, call("gt", &[field(2), int(0)])), 4));
    let calls = find(&answer, "functionReference");
    assert_eq!(calls.iter().filter(|it| ***it == json!(anchor("their acme_add"))).count(), 1);
}

#[test]
fn types_and_nested_names_come_back() {
    let shop = Shop::with("CREATE TABLE odd (tiny smallint, code varchar(3), place point);");
    let place = json!({"struct": {"types": [nullable("fp64"), {"userDefined": {"typeReference": 5}}], "nullability": "NULLABILITY_NULLABLE"}});
    let types = [
        nullable("i8"),
        json!({"varchar": {"length": 3, "nullability": "NULLABILITY_REQUIRED"}}),
        place,
    ];
    let names = json!(["TINY", "CODE", "PLACE", "X", "UNIT"]);
    let schema = json!({"names": names, "struct": {"types": types}});
    let read = json!({"read": {"baseSchema": schema, "namedTable": {"names": ["ODD"]}}});
    let mut given =
        plan(filter(read.clone(), call("equal", &[field(0), json!({"literal": {"i8": 1}})])), 0);
    given["relations"][0]["root"]["names"] = names.clone();
    let unit =
        json!({"extensionType": {"extensionUrnReference": 7, "typeAnchor": 5, "name": "unit"}});
    given["extensions"].as_array_mut().unwrap().push(unit.clone());

    let answer = shop.answer(&given);
    assert_eq!(answer["relations"][0]["root"]["names"], names);
    assert_eq!(find(&answer, "baseSchema"), [&schema]);
    assert_eq!(find(&answer, "namedTable"), [&read["read"]["namedTable"]]);
    assert_eq!(find(&answer, "literal"), [&json!({"i8": 1})]);
    assert!(answer["extensions"].as_array().unwrap().contains(&unit));
}

#[test]
fn an_extension_relation_keeps_its_inputs_fields_and_order() {
    let shop = Shop::new();
    let detail = json!({"typeUrl": "acme.Sample", "value": "AQI="});
    let pairs = filter(
        json!({"cross": {"left": table("t"), "right": table("u")}}),
        call("equal", &[field(0), field(2)]),
    );
    let input = emit(sort(pairs, 1, "DESC_NULLS_LAST"), &[3, 0]);
    let extension = json!({"extensionSingle": {"input": input, "detail": detail}});
    let above = |rel| filter(rel, call("gt", &[field(0), int(1)]));
    let joined = emit(json!({"cross": {"left": extension, "right": table("u")}}), &[0, 3]);
    for rel in [
        extension.clone(),
        above(extension.clone()),
        above(emit(extension.clone(), &[1, 0])),
        joined,
    ] {
        let answer = shop.answer(&plan(rel, 2));
        let [carried] = find(&answer, "extensionSingle")[..] else { panic!("{answer}") };
        assert_eq!(carried["detail"], detail);
        assert!(
            find(carried, "cross").is_empty() && find(carried, "filter").is_empty(),
            "{carried}"
        );
        let sql = "SELECT u.b, t.a FROM t JOIN u ON t.a = u.a ORDER BY t.b DESC NULLS LAST";
        let mut below = answer.clone();
        below["relations"][0]["root"]["input"] = carried["input"].clone();
        shop.assert_means(&below, sql);
    }
    let unsized_input = json!({"set": {"op": "SET_OP_UNION_ALL", "inputs": [{"reference": {"subtreeOrdinal": 1}}, table("t")]}});
    let mut shared = plan(unsized_input, 2);
    shared["relations"].as_array_mut().unwrap().push(json!({"rel": extension}));
    shop.assert_refuses(
        &shared,
        "relations[1].input.extension_single: an extension relation without `emit`",
    );
}

#[test]
fn files_are_read_as_they_were() {
    let files = json!({"items": [{"uriFile": "file:///data/t.parquet", "parquet": {}}]});
    let read =
        json!({"read": {"baseSchema": table("t")["read"]["baseSchema"], "localFiles": files}});
    let answer = Shop::new().answer(&plan(join("INNER", read, table("u")), 4));
    assert_eq!(find(&answer, "localFiles"), [&files]);
}

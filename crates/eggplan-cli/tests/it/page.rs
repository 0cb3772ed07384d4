//! The page of `explain --format html`, in a real browser.

use std::io::Write;
use std::process::Command;

use crate::Folder;

const TABLES: usize = 17;

/// Clicks the operator that beat the most.
const CLICK: &str = "
    const beaten = row => Number(row.querySelector('.beat')?.textContent ?? 0);
    const row = all('summary').sort((a, b) => beaten(b) - beaten(a))[0];
    const shown = () => all('tr', row.parentNode).filter(it => it.checkVisibility());
    const before = shown().length;
    row.click();
    return {
        before,
        beaten: beaten(row),
        alternatives: shown().slice(1).map(it => [...it.cells].map(cell => cell.innerText)),
        overflows: document.documentElement.scrollWidth > innerWidth,
        injected: all('img').length,
        literals: all('.plans')[0].innerText.split('<img src=x>').length - 1,
    };";

/// Goes through the pictures of the e-graph.
const PICTURES: &str = "
    const meet = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y == b.y;
    return Object.fromEntries(all('[type=radio]').map(button => {
        button.click();
        const shown = all('svg').filter(it => it.checkVisibility());
        const boxes = all(':scope > rect', shown[0]).map(it => it.getBBox());
        const spills = member => all('text', member).some(it => it.getBBox().width > all('rect', member)[0].getBBox().width);
        return [button.nextSibling.data.trim(), {
            isTidy: shown.length == 1 && !all('g', shown[0]).some(spills)
                && !boxes.some(a => boxes.some(b => a != b && meet(a, b))),
            focus: all('.focus', shown[0]).map(it => all('text', it).map(it => it.textContent).join(' ')),
            edges: all('.focus path', shown[0]).length,
        }];
    }));";

/// What `script` returns on the page, unless Chromium is not installed.
fn visit(folder: &Folder, page: &str, script: &str) -> Option<serde_json::Value> {
    let script = format!(
        "<script>const all = (what, within = document) => [...within.querySelectorAll(what)];
         document.body.textContent = '@' + JSON.stringify((() => {{ {script} }})()) + '@'</script>"
    );
    folder.write("page.html", format!("{page}{script}"));
    let flags = "--headless --disable-gpu --no-first-run --disable-background-networking \
                 --disable-component-update --disable-sync --user-data-dir=profile \
                 --window-size=1280,900 --dump-dom page.html";
    let mut chromium = Command::new("chromium");
    chromium.current_dir(folder.0.path()).args(flags.split_whitespace());
    // It does not start as root with its sandbox on.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.0.path().metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    let Ok(output) = chromium.output() else {
        assert!(std::env::var_os("EGGPLAN_REQUIRE_CHROMIUM").is_none(), "chromium was not found");
        // The test harness hides what `eprintln!` writes in a test that passes.
        let notice = b"skipped the test of the page: Chromium is not installed\n";
        std::io::stderr().write_all(notice).unwrap();
        return None;
    };
    let text = String::from_utf8(output.stdout).unwrap();
    let seen = text.rsplit('@').nth(1).and_then(|seen| serde_json::from_str(seen).ok());
    Some(seen.unwrap_or_else(|| panic!("{text}{}", String::from_utf8_lossy(&output.stderr))))
}

/// The page for a long chain of joins.
fn large() -> (Folder, String) {
    let table = |n| format!("CREATE TABLE t{n} (id int PRIMARY KEY, next int, name text);");
    let folder = Folder::with(&[("schema.sql", &String::from_iter((0..TABLES).map(table)))]);
    let joins = (1..TABLES).map(|n| format!(" JOIN t{n} ON t{n}.id = t{}.next", n - 1));
    let sql =
        format!("SELECT t0.id FROM t0 {} WHERE t9.name = '<img src=x>'", String::from_iter(joins));
    let page = folder.output("explain --schema schema.sql --format html", &sql);
    (folder, page)
}

/// The page for a query over a large table with an index, and a view.
fn small(options: &str, sql: &str) -> (Folder, String) {
    let schema = "CREATE TABLE sales (store int, price int); CREATE INDEX by_store ON sales (store);
        CREATE TABLE stores (id int);
        CREATE MATERIALIZED VIEW totals AS SELECT store, sum(price) AS total FROM sales GROUP BY store";
    let stats = r#"{"tables": {"stores": {"rows": 500},
        "sales": {"rows": 12345678, "columns": {"store": {"distinct": 50000}}}}}"#;
    let folder = Folder::with(&[("schema.sql", schema), ("stats.json", stats)]);
    let command = format!("explain --schema schema.sql --stats stats.json --format html {options}");
    let page = folder.output(command.trim_end(), sql);
    (folder, page)
}

#[test]
fn a_click_on_an_operator_of_a_large_join_shows_what_it_beat() {
    let (folder, page) = large();
    let Some(seen) = visit(&folder, &page, CLICK) else { return };

    assert_eq!((&seen["before"], &seen["injected"]), (&0.into(), &0.into()), "{seen}");
    assert_eq!((&seen["overflows"], &seen["literals"]), (&false.into(), &2.into()), "{seen}");
    let (alternatives, beaten) =
        (seen["alternatives"].as_array().unwrap(), seen["beaten"].as_u64());
    assert!(alternatives.len() > 2 && alternatives.len() as u64 == 40.min(beaten.unwrap() + 1));
    assert!(alternatives.iter().any(|cells| cells[2] == "join-order"), "{seen}");
}

#[test]
fn the_winner_of_a_large_join_is_one_tree_over_every_table() {
    let (folder, page) = large();
    let Some(seen) = visit(&folder, &page, PICTURES) else { return };

    assert!(seen.as_object().unwrap().values().all(|picture| picture["isTidy"] == true), "{seen}");
    let winner = seen["winner"]["focus"].as_array().unwrap();
    let count = |op| winner.iter().filter(|it| it.as_str().unwrap().starts_with(op)).count();
    assert_eq!((count("Scan"), count("Join")), (TABLES, TABLES - 1), "{seen}");
    assert_eq!(seen["winner"]["edges"], winner.len() - 1);
}

#[test]
fn a_rule_has_a_picture_and_a_row_only_if_it_did_something() {
    let (folder, page) = small("", "SELECT sum(price) FROM sales");
    assert!(page.contains("<td>materialized-view<") && !page.contains("min-max-to-limit"));
    let Some(seen) = visit(&folder, &page, PICTURES) else { return };

    let has = |picture: &str, scan: &str| {
        seen[picture]["focus"].as_array().unwrap().contains(&scan.into())
    };
    assert!(has("winner", "Scan totals") && !has("winner", "Scan sales"), "{seen}");
    assert!(has("materialized-view", "Scan totals") && !has("materialized-view", "Scan sales"));
}

#[test]
fn a_lookup_bears_the_cost_of_all_its_runs() {
    let (_, page) = small(
        "--force-join lookup:stores,sales",
        "SELECT price FROM stores JOIN sales ON store = id",
    );
    let chosen = page.split("As written").next().unwrap();
    let share = |row: &str| row.split("--share:").nth(1)?.split('%').next()?.parse::<f64>().ok();
    let rows = || chosen.split("<details>").skip(1);
    assert!((rows().filter_map(share).sum::<f64>() - 100.0).abs() < 0.5, "{chosen}");
    assert!(rows().find(|row| row.contains("<b>IndexScan")).and_then(share).unwrap() > 90.0);
    assert!(small("", "SELECT price FROM sales").1.contains(">12,345,678<"));
}

#[test]
fn styles_pass_neither_out_of_the_page_nor_into_it() {
    const LOOKS: &str = "
        const look = it => ['padding', 'background-color', 'text-align', 'font-size']
            .map(name => getComputedStyle(it).getPropertyValue(name)).join();
        const looks = what => all(what).map(look).join();
        const [own, host] = all('style'), changes = (sheet, what) => {
            const before = looks(what);
            sheet.disabled = true;
            const after = looks(what);
            sheet.disabled = false;
            return before != after;
        };
        return [own, host].flatMap(sheet => [changes(sheet, '.eggplan *'), changes(sheet, 'aside *')]);";
    let (folder, page) = small("", "SELECT sum(price) FROM sales");
    let host = "<style>html body :is(tr, td, h2, pre):not(.y)
        { background: red; padding: 9px; text-align: right; font-size: 30px }</style>
        <aside><h2>a</h2><pre>b</pre><label class=row>c</label><table><tr><td>d</table></aside>";
    let Some(seen) = visit(&folder, &format!("{page}{host}"), LOOKS) else { return };
    assert_eq!(seen, serde_json::json!([true, false, false, true]));
}

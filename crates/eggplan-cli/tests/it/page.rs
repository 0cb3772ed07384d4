//! The page of `explain --format html`, in a real browser.

use std::io::Write;
use std::process::Command;

use crate::Folder;

const TABLES: usize = 17;

/// Clicks the operator that beat the most, and leaves what it then sees as the page's text.
const VISIT: &str = "<script>
    const beaten = row => Number(row.querySelector('.beat')?.textContent ?? 0);
    const row = [...document.querySelectorAll('summary')].sort((a, b) => beaten(b) - beaten(a))[0];
    const shown = () => [...row.parentNode.querySelectorAll('tr')].filter(it => it.checkVisibility());
    const before = shown().length;
    row.click();
    document.body.textContent = '@' + JSON.stringify({
        before,
        beaten: beaten(row),
        alternatives: shown().slice(1).map(it => [...it.cells].map(cell => cell.innerText)),
        overflows: document.documentElement.scrollWidth > innerWidth,
        injected: document.querySelectorAll('img').length,
        literals: document.querySelector('main').innerText.split('<img src=x>').length - 1,
    }) + '@';
</script>";

/// What [`VISIT`] saw, unless Chromium is not installed.
fn visit(folder: &Folder, page: &str) -> Option<serde_json::Value> {
    folder.write("page.html", format!("{page}{VISIT}"));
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

#[test]
fn a_click_on_an_operator_of_a_large_join_shows_what_it_beat() {
    let table = |n| format!("CREATE TABLE t{n} (id int PRIMARY KEY, next int, name text);");
    let folder = Folder::with(&[("schema.sql", &String::from_iter((0..TABLES).map(table)))]);
    let joins = (1..TABLES).map(|n| format!(" JOIN t{n} ON t{n}.id = t{}.next", n - 1));
    let sql =
        format!("SELECT t0.id FROM t0 {} WHERE t9.name = '<img src=x>'", String::from_iter(joins));
    let page = folder.output("explain --schema schema.sql --format html", &sql);
    let Some(seen) = visit(&folder, &page) else { return };

    assert_eq!((&seen["before"], &seen["injected"]), (&0.into(), &0.into()), "{seen}");
    assert_eq!((&seen["overflows"], &seen["literals"]), (&false.into(), &2.into()), "{seen}");
    let alternatives = seen["alternatives"].as_array().unwrap();
    assert!(alternatives.len() > 2 && seen["beaten"] == alternatives.len() - 1, "{seen}");
    assert!(alternatives.iter().any(|cells| cells[2] == "join-order"), "{seen}");
}

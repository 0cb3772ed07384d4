use eggplan_benches::server::Server;
use eggplan_postgres::{Error, connect};
use rcgen::generate_simple_self_signed;

/// Whether a connection over loopback, to a host of this name, is encrypted.
fn encrypted(server: &Server, host: &str, options: &str) -> Result<bool, Error> {
    let url = format!(
        "postgres://ann:p%40ss@{host}:{}/postgres?hostaddr=127.0.0.1&{options}",
        server.port
    );
    Ok(connect(&url)?
        .query_one("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", &[])?
        .get(0))
}

#[test]
fn tls_checks_as_much_as_sslmode_asks() {
    let [own, other] = [(); 2].map(|()| generate_simple_self_signed(["db.test".into()]).unwrap());
    let (certificate, key, stranger) =
        (own.cert.pem(), own.signing_key.serialize_pem(), other.cert.pem());
    let files = [("server.crt", &*certificate), ("server.key", &key), ("other.crt", &stranger)];
    let Some(server) = Server::start_with(&files, "ssl = on") else { return };
    server.execute("CREATE USER ann PASSWORD 'p@ss'");
    let root = |mode, file| {
        format!("sslmode={mode}&sslrootcert={}/data/{file}", server.folder().display())
    };
    for (host, options, expected) in [
        ("db.test", "sslmode=disable".into(), Some(false)),
        ("db.test", root("prefer", "server.crt"), Some(true)),
        ("db.test", "sslmode=require".into(), Some(true)),
        ("db.test", root("verify-full", "server.crt"), Some(true)),
        ("wrong.test", root("verify-ca", "server.crt"), Some(true)),
        ("wrong.test", root("verify-full", "server.crt"), None),
        ("db.test", root("verify-ca", "other.crt"), None),
        ("db.test", "sslmode=verify-full&sslrootcert=system".into(), None),
    ] {
        let outcome = encrypted(&server, host, &options);
        assert_eq!(outcome.as_ref().ok(), expected.as_ref(), "{host} {options}: {outcome:?}");
        assert!(outcome.err().is_none_or(|error| error.to_string().contains("certificate")));
    }
}

#[test]
fn a_refusal_does_not_show_the_password() {
    let Some(server) = Server::start() else { return };
    server.execute("CREATE USER ann PASSWORD 'another'");
    for (options, cause) in
        [("sslmode=disable", "password authentication failed"), ("sslmode=require", "TLS")]
    {
        let error = encrypted(&server, "db.test", options).unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(
            shown.contains(cause) && !shown.contains("p@ss") && !shown.contains("p%40ss"),
            "{shown}"
        );
    }
}

use eggplan_benches::server::Server;
use eggplan_postgres::{Database, Error, Settings, connect};
use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, CertifiedIssuer, DnType,
    IsCa, KeyIdMethod, KeyPair, RevokedCertParams, date_time_ymd, generate_simple_self_signed,
};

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
        ("wrong.test", root("verify-ca", "other.crt"), None),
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
    for (options, cause) in [
        ("sslmode=disable", "password authentication failed"),
        ("sslmode=require", "TLS"),
        ("sslrootcert=system", "TLS"),
        ("sslrootcert=system&sslmode=prefer", "sslmode must be verify-full"),
    ] {
        let error = encrypted(&server, "db.test", options).unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(
            shown.contains(cause) && !shown.contains("p@ss") && !shown.contains("p%40ss"),
            "{shown}"
        );
    }
}

#[test]
fn revocation_lists_and_versions_of_tls_are_honoured() {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let (mut own, key) =
        (CertificateParams::new(["db.test".into()]).unwrap(), KeyPair::generate().unwrap());
    own.serial_number = Some(7.into());
    let revoking = |serial: u64| {
        let list = CertificateRevocationListParams {
            this_update: date_time_ymd(2020, 1, 1),
            next_update: date_time_ymd(4000, 1, 1),
            crl_number: 1.into(),
            issuing_distribution_point: None,
            revoked_certs: vec![RevokedCertParams {
                serial_number: serial.into(),
                revocation_time: date_time_ymd(2020, 1, 1),
                reason_code: None,
                invalidity_date: None,
            }],
            key_identifier_method: KeyIdMethod::Sha256,
        };
        list.signed_by(&authority).unwrap().pem().unwrap()
    };
    let files = [
        ("server.crt", &*own.signed_by(&key, &authority).unwrap().pem()),
        ("server.key", &key.serialize_pem()),
        ("root.crt", &authority.pem()),
        ("own.crl", &revoking(7)),
        ("other.crl", &revoking(8)),
    ];
    let settings = "ssl = on\nssl_max_protocol_version = 'TLSv1.2'";
    let Some(server) = Server::start_with(&files, settings) else { return };
    server.execute("CREATE USER ann PASSWORD 'p@ss'");
    let data = server.folder().join("data").display().to_string();
    for (options, fault) in [
        (format!("sslcrl={data}/other.crl"), None),
        (format!("sslcrl={data}/own.crl"), Some("Revoked")),
        (format!("sslcrl={data}/root.crt"), Some("no revocation list")),
        ("ssl_min_protocol_version=TLSv1.2".into(), None),
        ("ssl_min_protocol_version=TLSv1.3".into(), Some("ProtocolVersion")),
    ] {
        let options = format!("sslmode=verify-ca&sslrootcert={data}/root.crt&{options}");
        match (encrypted(&server, "wrong.test", &options), fault) {
            (Ok(true), None) => {}
            (Err(error), Some(fault)) if error.to_string().contains(fault) => {}
            (outcome, _) => panic!("{options}: {outcome:?}"),
        }
    }
}

#[test]
fn values_are_spelled_as_the_session_asks() {
    let Some(server) = Server::start() else { return };
    let options = "options='-c DateStyle=SQL,DMY -c IntervalStyle=iso_8601'";
    let client = connect(&format!("{} {options}", server.address())).unwrap();
    let mut database = Database::new(client, Settings::new()).unwrap();
    let sql =
        "SELECT d, d::text, interval '1 day'::text, 0.1::real FROM CAST('2024-02-01' AS date) d";
    let day = "01/02/2024";
    assert_eq!(database.rows(sql).unwrap(), [[day.into(), day.into(), "P1D".into(), 0.1.into()]]);
}

//! Every connection option of libpq 18, and what eggplan does about it.
//!
//! Many are demands on the connection's safety, so none may be passed over.

use Support::{Driver, Gssapi, Only, Own, Refused};

#[derive(Clone, Copy)]
pub(super) enum Support {
    /// The driver takes it, under this name.
    Driver(&'static str),
    /// This module acts on it.
    Own,
    /// These values are honoured, in any letter case. Any other is refused.
    Only(&'static [&'static str]),
    /// It matters only in GSSAPI authentication, which the driver refuses.
    Gssapi,
    Refused,
}

/// Each option, with its variable if it has one.
pub(super) const OPTIONS: &[(&str, Option<&str>, Support)] = &[
    ("host", Some("PGHOST"), Driver("host")),
    ("hostaddr", Some("PGHOSTADDR"), Driver("hostaddr")),
    ("port", Some("PGPORT"), Driver("port")),
    ("user", Some("PGUSER"), Driver("user")),
    ("password", Some("PGPASSWORD"), Driver("password")),
    ("dbname", Some("PGDATABASE"), Driver("dbname")),
    ("options", Some("PGOPTIONS"), Driver("options")),
    ("application_name", Some("PGAPPNAME"), Driver("application_name")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT"), Driver("connect_timeout")),
    ("channel_binding", Some("PGCHANNELBINDING"), Driver("channel_binding")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), Driver("target_session_attrs")),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS"), Driver("load_balance_hosts")),
    ("keepalives", None, Driver("keepalives")),
    ("keepalives_idle", None, Driver("keepalives_idle")),
    ("keepalives_interval", None, Driver("keepalives_interval")),
    ("keepalives_count", None, Driver("keepalives_retries")),
    ("tcp_user_timeout", None, Driver("tcp_user_timeout")),
    ("fallback_application_name", None, Own),
    ("passfile", Some("PGPASSFILE"), Own),
    ("sslmode", Some("PGSSLMODE"), Own),
    ("requiressl", Some("PGREQUIRESSL"), Own),
    ("sslrootcert", Some("PGSSLROOTCERT"), Own),
    ("sslcrl", Some("PGSSLCRL"), Own),
    ("sslcert", Some("PGSSLCERT"), Own),
    ("sslkey", Some("PGSSLKEY"), Own),
    ("sslcertmode", Some("PGSSLCERTMODE"), Only(&["allow", "disable"])),
    ("sslsni", Some("PGSSLSNI"), Only(&["0", "1"])),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION"), Only(TLS_VERSIONS)),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), Only(&["TLSv1.2", "TLSv1.3"])),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), Only(&["postgres"])),
    ("sslcompression", Some("PGSSLCOMPRESSION"), Only(&["0"])),
    ("gssencmode", Some("PGGSSENCMODE"), Only(&["disable", "prefer"])),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION"), Only(&["3.0"])),
    ("max_protocol_version", Some("PGMAXPROTOCOLVERSION"), Only(&["3.0", "3.2", "latest"])),
    ("client_encoding", Some("PGCLIENTENCODING"), Only(&["UTF8", "UTF-8", "unicode", "auto"])),
    ("replication", None, Only(&["false", "off", "no", "0"])),
    ("krbsrvname", Some("PGKRBSRVNAME"), Gssapi),
    ("gsslib", Some("PGGSSLIB"), Gssapi),
    ("gssdelegation", Some("PGGSSDELEGATION"), Gssapi),
    ("service", Some("PGSERVICE"), Refused),
    ("require_auth", Some("PGREQUIREAUTH"), Refused),
    ("requirepeer", Some("PGREQUIREPEER"), Refused),
    ("sslcrldir", Some("PGSSLCRLDIR"), Refused),
    ("sslpassword", None, Refused),
    ("sslkeylogfile", None, Refused),
    ("scram_client_key", None, Refused),
    ("scram_server_key", None, Refused),
    ("oauth_issuer", None, Refused),
    ("oauth_client_id", None, Refused),
    ("oauth_client_secret", None, Refused),
    ("oauth_scope", None, Refused),
];

const TLS_VERSIONS: &[&str] = &["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"];

/// The variables that set one of the session's parameters.
pub(super) const PARAMETERS: [(&str, &str); 3] =
    [("PGDATESTYLE", "DateStyle"), ("PGTZ", "TimeZone"), ("PGGEQO", "geqo")];

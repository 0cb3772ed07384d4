//! libpq's connection options. The driver has no variables, and knows few options of TLS.
//!
//! An error never quotes the address, since a mistyped one can have its password anywhere.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use postgres::Config;

use crate::Error;
use crate::error::Result;

/// Each option with its variable. The driver reads the first [`FOR_DRIVER`].
const OPTIONS: [(&str, &str); 17] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("dbname", "PGDATABASE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("passfile", "PGPASSFILE"),
    ("service", "PGSERVICE"),
];
const FOR_DRIVER: usize = 11;

pub(super) struct Address {
    options: BTreeMap<String, String>,
    home: Option<PathBuf>,
}

impl Address {
    pub(super) fn new(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let text = text.trim();
        let pairs = match text.strip_prefix("postgresql://").or(text.strip_prefix("postgres://")) {
            Some(url) => url_pairs(url),
            None if text.contains('=') => keyword_pairs(text),
            None => (!text.contains([':', '@', '/'])).then(|| vec![("dbname".into(), text.into())]),
        };
        let usage = "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any @ / ? or % in the password escaped as in a URL";
        let pairs =
            pairs.ok_or_else(|| Error::Address(format!("the address cannot be read; {usage}")))?;
        if pairs.iter().any(|(key, _)| OPTIONS.iter().all(|(known, _)| known != key)) {
            let known = OPTIONS.map(|(name, _)| name)[..OPTIONS.len() - 1].join(", ");
            return Err(Error::Address(format!("the address has an option other than {known}")));
        }
        let inherited =
            OPTIONS.iter().filter_map(|(key, name)| Some((key.to_string(), variable(name)?)));
        let mut options = BTreeMap::from([("application_name".into(), "eggplan".into())]);
        options.extend(inherited.chain(pairs).filter(|(_, value)| !value.is_empty()));
        if options.contains_key("service") {
            return Err(Error::Address("a connection service (PGSERVICE) is not supported".into()));
        }
        if !options.contains_key("hostaddr") {
            options.entry("host".into()).or_insert_with(usual_host);
        }
        if let Some(user) = variable("USER").or_else(|| variable("USERNAME")) {
            options.entry("user".into()).or_insert(user);
        }
        Ok(Self { options, home: variable("HOME").map(PathBuf::from) })
    }

    pub(super) fn get(&self, option: &str) -> Option<&str> {
        self.options.get(option).map(String::as_str)
    }

    pub(super) fn hosts(&self) -> impl Iterator<Item = &str> {
        self.get("host").or(self.get("hostaddr")).into_iter().flat_map(|hosts| hosts.split(','))
    }

    /// The file that an option names, or else the usual one in the home directory if it exists.
    pub(super) fn file(&self, option: &str, usual: &str) -> Option<PathBuf> {
        let usual = || Some(self.home.as_ref()?.join(usual)).filter(|path| path.exists());
        self.get(option).map(PathBuf::from).or_else(usual)
    }

    pub(super) fn config(&self) -> Result<Config> {
        let mut text = String::new();
        for (key, _) in &OPTIONS[..FOR_DRIVER] {
            let Some(value) = self.get(key) else { continue };
            let pair = format!("{key}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"));
            pair.parse::<Config>()
                .map_err(|_| Error::Address(format!("the {key} is not valid")))?;
            text += &pair;
        }
        text.parse().map_err(|_| Error::Address("the address is not valid".into()))
    }
}

fn usual_host() -> String {
    let debian = "/var/run/postgresql";
    if !cfg!(unix) {
        "localhost"
    } else if Path::new(debian).is_dir() {
        debian
    } else {
        "/tmp"
    }
    .into()
}

/// Reads `[user[:password]@][host[:port],…][/database][?key=value&…]`.
fn url_pairs(url: &str) -> Option<Vec<(String, String)>> {
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let (authority, database) = url.split_once('/').unwrap_or((url, ""));
    let (login, places) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    if database.contains('@') {
        return None;
    }
    let places = places.split(',').map(|place| match place.rsplit_once(':') {
        Some((host, port)) if !place.ends_with(']') => (host.trim_matches(['[', ']']), port),
        _ => (place.trim_matches(['[', ']']), ""),
    });
    let (hosts, ports): (Vec<_>, Vec<_>) = places.unzip();
    let ports =
        if ports.iter().all(|port| port.is_empty()) { String::new() } else { ports.join(",") };
    let parts = [
        ("user", user),
        ("password", password),
        ("host", &hosts.join(",")),
        ("port", &ports),
        ("dbname", database),
    ];
    let options = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('='));
    let decode = |text| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    let pairs = parts.into_iter().map(Some).chain(options);
    pairs.map(|pair| Some((decode(pair?.0)?, decode(pair?.1)?))).collect()
}

/// Reads `key=value key='a value' …`.
fn keyword_pairs(mut text: &str) -> Option<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    while !text.is_empty() {
        let (key, rest) = text.split_once('=')?;
        let quoted = rest.trim_start().strip_prefix('\'');
        let (mut letters, mut value) = (quoted.unwrap_or(rest.trim_start()).chars(), String::new());
        loop {
            match (letters.next(), quoted) {
                (Some('\\'), _) => value.push(letters.next()?),
                (Some('\''), Some(_)) | (None, None) => break,
                (Some(space), None) if space.is_whitespace() => break,
                (letter, _) => value.push(letter?),
            }
        }
        pairs.push((key.trim().to_owned(), value));
        text = letters.as_str().trim_start();
    }
    Some(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Address> {
        let variables = [("PGHOST", "/sockets"), ("PGUSER", "ann"), ("PGPORT", "7")];
        Address::new(text, |name| {
            variables.iter().find(|each| each.0 == name).map(|each| each.1.into())
        })
    }

    #[test]
    fn the_address_comes_before_the_variables() {
        for (text, expected) in [
            ("", "/sockets 7 ann - -"),
            ("shop", "/sockets 7 ann - shop"),
            ("postgres://", "/sockets 7 ann - -"),
            ("postgresql://bo:p%2F@w@h:1/d%20b", "h 1 bo p/@w d b"),
            ("postgres://[::1],b:2?user=cy", "::1,b ,2 cy - -"),
            ("postgres://%2Ftmp/shop", "/tmp 7 ann - shop"),
            (r"host = h password='a \'b' dbname=d\ e", "h 7 ann a 'b d e"),
        ] {
            let address = read(text).unwrap();
            let parts = ["host", "port", "user", "password", "dbname"]
                .map(|key| address.get(key).unwrap_or("-"));
            assert_eq!(parts.join(" "), expected, "{text}");
            assert_eq!(
                address.config().unwrap().get_password(),
                address.get("password").map(str::as_bytes)
            );
        }
    }

    #[test]
    fn a_mistyped_address_is_not_quoted() {
        for text in [
            "postgres:/ann:secret@h/d",
            "postgres://ann:secret/d",
            "postgres://ann:12/secret@h/d",
            "postgres://ann:a?secret=b@h/d",
            "mysql://ann:secret@h/d",
            "password=top secret=1",
            "password='secret",
        ] {
            let error = read(text).and_then(|address| address.config()).expect_err(text);
            assert!(!format!("{error} {error:?}").contains("secret"), "{error}");
        }
    }
}

//! An address and the `PG*` variables, as one set of options. The driver reads no variables.
//!
//! An error never quotes the address, since a mistyped one can have its password anywhere.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use postgres::Config;

use super::options::{OPTIONS, PARAMETERS, Support};
use crate::Error;
use crate::error::Result;

pub(super) struct Address {
    options: BTreeMap<&'static str, String>,
    /// The variable that set an option, where the address did not.
    variables: BTreeMap<&'static str, &'static str>,
    home: Option<PathBuf>,
}

impl Address {
    pub(super) fn new(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let written = pairs(text.trim())?;
        let home = variable("HOME").map(PathBuf::from).or_else(std::env::home_dir);
        let mut address = Self { options: BTreeMap::new(), variables: BTreeMap::new(), home };
        for &(option, name, support) in OPTIONS {
            if let Some((_, value)) = written.iter().rfind(|(key, _)| key == option) {
                address.options.insert(option, value.clone());
            } else if let Some((name, value)) = name.zip(name.and_then(variable)) {
                address.options.insert(option, value);
                address.variables.insert(option, name);
            }
            address.check(option, support)?;
        }
        for (name, parameter) in PARAMETERS {
            if let Some(value) = variable(name).filter(|it| !it.eq_ignore_ascii_case("default")) {
                let value = value.replace('\\', r"\\").replace(' ', r"\ ");
                *address.options.entry("options").or_default() +=
                    &format!(" -c {parameter}={value}");
            }
        }
        address.fill_in(variable("USER").or_else(|| variable("USERNAME")));
        Ok(address)
    }

    fn check(&self, option: &str, support: Support) -> Result<()> {
        match (support, self.get(option)) {
            (Support::Refused, Some(_)) => Err(self.refusal(option, "is not supported")),
            (Support::Only(allowed), Some(value))
                if !allowed.iter().any(|it| it.eq_ignore_ascii_case(value)) =>
            {
                Err(self.refusal(option, &format!("is supported only as {}", allowed.join(", "))))
            }
            _ => Ok(()),
        }
    }

    fn fill_in(&mut self, user: Option<String>) {
        let owned = |option| self.get(option).map(str::to_owned);
        let sslmode = match (self.get("sslrootcert"), self.get("requiressl")) {
            (Some("system"), _) => "verify-full",
            (_, Some(flag)) if flag != "0" => "require",
            _ => "prefer",
        };
        let defaults = [
            ("host", owned("hostaddr").or_else(|| Some(usual_host()))),
            ("user", user),
            ("application_name", owned("fallback_application_name").or(Some("eggplan".into()))),
            ("connect_timeout", Some("30".into())),
            ("sslmode", Some(sslmode.into())),
        ];
        for (option, value) in defaults {
            if let Some(value) = value {
                self.options.entry(option).or_insert(value);
            }
        }
    }

    pub(super) fn get(&self, option: &str) -> Option<&str> {
        self.options.get(option).map(String::as_str)
    }

    pub(super) fn is(&self, option: &str, value: &str) -> bool {
        self.get(option).is_some_and(|given| given.eq_ignore_ascii_case(value))
    }

    /// An error that names an option as its user gave it.
    pub(super) fn refusal(&self, option: &str, fault: &str) -> Error {
        Error::Address(format!("{} {fault}", self.variables.get(option).unwrap_or(&option)))
    }

    pub(super) fn hosts(&self) -> impl Iterator<Item = &str> {
        self.get("host").into_iter().flat_map(|hosts| hosts.split(','))
    }

    /// The file that an option names, or else the usual one in the home directory if it exists.
    pub(super) fn file(&self, option: &str, usual: &str) -> Option<PathBuf> {
        let usual = || Some(self.home.as_ref()?.join(usual)).filter(|path| path.exists());
        self.get(option).map(PathBuf::from).or_else(usual)
    }

    pub(super) fn config(&self) -> Result<Config> {
        let mut text = String::new();
        for &(option, _, support) in OPTIONS {
            let (Support::Driver(key), Some(value)) = (support, self.get(option)) else { continue };
            let pair = format!("{key}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"));
            pair.parse::<Config>()
                .map_err(|_| self.refusal(option, "has a value that is not supported"))?;
            text += &pair;
        }
        text.parse().map_err(|_| Error::Address("the address is not valid".into()))
    }
}

/// The options that the address gives a value.
fn pairs(text: &str) -> Result<Vec<(String, String)>> {
    let pairs = match text.strip_prefix("postgresql://").or(text.strip_prefix("postgres://")) {
        Some(url) => url_pairs(url),
        None if text.contains('=') => keyword_pairs(text),
        None => (!text.contains([':', '@', '/'])).then(|| vec![("dbname".into(), text.into())]),
    };
    let usage = "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any @ / ? or % in the password escaped as in a URL";
    let mut pairs =
        pairs.ok_or_else(|| Error::Address(format!("the address cannot be read; {usage}")))?;
    for (key, value) in &mut pairs {
        // Older spellings, which in an address come before PGSSLMODE.
        if matches!((&**key, &**value), ("ssl", "true") | ("requiressl", "1")) {
            (*key, *value) = ("sslmode".into(), "require".into());
        }
        if OPTIONS.iter().all(|(known, ..)| known != key) {
            return Err(Error::Address("the address has an option that libpq lacks".into()));
        }
    }
    pairs.retain(|(_, value)| !value.is_empty());
    Ok(pairs)
}

pub(super) fn usual_host() -> String {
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
        with(&[("PGHOST", "/sockets"), ("PGUSER", "ann"), ("PGPORT", "7")], text)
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

    fn with(variables: &[(&str, &str)], text: &str) -> Result<Address> {
        Address::new(text, |name| {
            variables.iter().find(|each| each.0 == name).map(|each| each.1.into())
        })
    }

    #[test]
    fn a_demand_that_cannot_be_met_is_refused_by_name() {
        for (option, variable, value) in [
            ("require_auth", "PGREQUIREAUTH", "scram-sha-256"),
            ("requirepeer", "PGREQUIREPEER", "postgres"),
            ("gssencmode", "PGGSSENCMODE", "require"),
            ("sslcertmode", "PGSSLCERTMODE", "require"),
            ("sslcrldir", "PGSSLCRLDIR", "/lists"),
            ("min_protocol_version", "PGMINPROTOCOLVERSION", "3.2"),
            ("client_encoding", "PGCLIENTENCODING", "LATIN1"),
            ("target_session_attrs", "PGTARGETSESSIONATTRS", "standby"),
            ("service", "PGSERVICE", "shop"),
        ] {
            let written = with(&[], &format!("{option}={value}"));
            for (address, name) in [(written, option), (with(&[(variable, value)], ""), variable)] {
                let error = address.and_then(|address| address.config()).expect_err(name);
                assert!(error.to_string().starts_with(name), "{error}");
            }
        }
    }

    #[test]
    fn every_way_to_ask_for_tls_sets_the_mode() {
        for (variables, text, expected) in [
            (&[][..], "gssencmode=disable", "prefer"),
            (&[], "sslrootcert=system", "verify-full"),
            (&[("PGSSLROOTCERT", "system")], "", "verify-full"),
            (&[("PGREQUIRESSL", "1")], "", "require"),
            (&[("PGREQUIRESSL", "1")], "sslmode=disable", "disable"),
            (&[("PGSSLMODE", "disable")], "requiressl=1", "require"),
            (&[], "postgres://h/d?ssl=true", "require"),
        ] {
            assert_eq!(with(variables, text).unwrap().get("sslmode"), Some(expected), "{text}");
        }
    }

    #[test]
    fn variables_set_parameters_after_the_options() {
        let variables = [("PGDATESTYLE", "SQL, DMY"), ("PGTZ", "UTC"), ("PGGEQO", "Default")];
        let config = with(&variables, "options=-cjit=off").unwrap().config().unwrap();
        assert_eq!(config.get_options(), Some(r"-cjit=off -c DateStyle=SQL,\ DMY -c TimeZone=UTC"));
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

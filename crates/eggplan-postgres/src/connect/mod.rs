//! Connecting as `psql` does.

mod address;
mod password;
mod tls;

use std::time::Duration;

use postgres::config::SslMode;
use postgres::{Client, Config, NoTls};

use self::address::Address;
use crate::Error;
use crate::error::Result;

/// Connects to a server.
///
/// `address` is a URL, a list of `key=value` pairs, the name of a database, or nothing. What it
/// leaves open is taken from the `PG*` variables, and a password also from `~/.pgpass`.
pub fn connect(address: &str) -> Result<Client> {
    let address = Address::new(address, |name| std::env::var(name).ok())?;
    let mut config = address.config()?;
    if config.get_password().is_none()
        && let Some(password) = password::from_file(&address, &config)?
    {
        config.password(password);
    }
    if config.get_connect_timeout().is_none() && address.get("connect_timeout").is_none() {
        config.connect_timeout(Duration::from_secs(30));
    }
    let is_local = |host: &str| host.starts_with('/');
    let local = address.get("hostaddr").is_none() && address.hosts().all(is_local);
    match address.get("sslmode").unwrap_or("prefer") {
        "disable" => without_tls(config),
        "allow" | "prefer" | "require" | "verify-ca" | "verify-full" if local => {
            without_tls(config)
        }
        "allow" | "prefer" => {
            Ok(config.ssl_mode(SslMode::Prefer).connect(tls::connector(&address)?)?)
        }
        "require" | "verify-ca" | "verify-full" => {
            Ok(config.ssl_mode(SslMode::Require).connect(tls::connector(&address)?)?)
        }
        _ => Err(Error::Address(
            "sslmode must be disable, allow, prefer, require, verify-ca or verify-full".into(),
        )),
    }
}

fn without_tls(mut config: Config) -> Result<Client> {
    Ok(config.ssl_mode(SslMode::Disable).connect(NoTls)?)
}

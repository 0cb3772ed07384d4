//! Connecting as `psql` does.

mod address;
mod options;
mod password;
mod tls;

use postgres::config::SslMode;
use postgres::{Client, NoTls};

use self::address::Address;
use crate::error::Result;

/// Connects to a server.
///
/// `address` is a URL, a list of `key=value` pairs, the name of a database, or nothing. What it
/// leaves open is taken from the `PG*` variables, and a password also from `~/.pgpass`.
///
/// Each of libpq's options and variables is either honoured, or refused with an error that names it.
pub fn connect(address: &str) -> Result<Client> {
    // A variable that is not Unicode is still a demand, so it must not count as absent.
    let variable = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
    let address = Address::new(address, variable)?;
    let mut config = address.config()?;
    if config.get_password().is_none()
        && let Some(password) = password::from_file(&address, &config)?
    {
        config.password(password);
    }
    let mode = ssl_mode(&address)?;
    // The server offers no TLS on a Unix socket, and libpq asks for none there.
    let is_local = address.get("hostaddr").is_none() && address.hosts().all(|h| h.starts_with('/'));
    Ok(match is_local || mode == SslMode::Disable {
        true => config.ssl_mode(SslMode::Disable).connect(NoTls)?,
        false => config.ssl_mode(mode).connect(tls::connector(&address)?)?,
    })
}

fn ssl_mode(address: &Address) -> Result<SslMode> {
    match address.get("sslmode").unwrap_or_default() {
        "require" | "verify-ca" | "verify-full" => Ok(SslMode::Require),
        _ if address.get("sslrootcert") == Some("system") => {
            Err(address.refusal("sslmode", "must be verify-full with the system's roots"))
        }
        "allow" | "prefer" => Ok(SslMode::Prefer),
        "disable" => Ok(SslMode::Disable),
        _ => Err(address.refusal(
            "sslmode",
            "must be disable, allow, prefer, require, verify-ca or verify-full",
        )),
    }
}

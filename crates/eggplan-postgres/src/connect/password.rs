//! The password file, whose lines are `host:port:database:user:password`.

use postgres::Config;

use super::address::{Address, usual_host};
use crate::Error;
use crate::error::Result;

pub(super) fn from_file(address: &Address, config: &Config) -> Result<Option<String>> {
    let Some(path) = address.file("passfile", ".pgpass").filter(|path| path.is_file()) else {
        return Ok(None);
    };
    let unreadable = |error| Error::Address(format!("cannot read {}: {error}", path.display()));
    // As for libpq, a file that others can read does not count.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&path.metadata().map_err(unreadable)?) & 0o077 != 0 {
        return Ok(None);
    }
    let text = std::fs::read_to_string(&path).map_err(unreadable)?;
    // The driver sends one password to whichever host answers, so it must be the same for all.
    let port = |at: usize| {
        config.get_ports().get(at).or(config.get_ports().first()).unwrap_or(&5432).to_string()
    };
    let user = config.get_user().unwrap_or_default();
    let mut passwords = address.hosts().enumerate().map(|(at, host)| {
        let find = |host| find(&text, [host, &port(at), config.get_dbname().unwrap_or(user), user]);
        // Anyone can listen in a directory of their own, so only the usual one is `localhost`.
        find(host).or_else(|| find("localhost").filter(|_| host == usual_host()))
    });
    let first = passwords.next().flatten();
    Ok(first.filter(|first| passwords.all(|other| other.as_ref() == Some(first))))
}

fn find(file: &str, wanted: [&str; 4]) -> Option<String> {
    file.lines().filter(|line| !line.starts_with('#')).map(fields).find_map(|fields| {
        let matches =
            fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(4).filter(|_| matches)
    })
}

fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut letters) = (Vec::new(), String::new(), line.chars());
    while let Some(letter) = letters.next() {
        match letter {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(letters.next()),
            letter => field.push(letter),
        }
    }
    fields.push(field);
    fields
}

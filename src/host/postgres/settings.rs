//! Connection strings, as libpq reads them and as hosted providers hand them out.
//!
//! The driver parses most of one. What it does not know (certificates, the stricter `sslmode`s, other clients'
//! parameters) is taken out here first.

use std::error::Error as _;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use crate::host::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Under the idle limits of common load balancers. The driver's own is two hours.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(60);

/// Meant for Prisma, node-postgres, poolers or libpq, and of no effect here. Any other unknown name is refused, since
/// it may be a misspelt `sslmode`.
const IGNORED: [&str; 16] = [
    "client_encoding",
    "connection_limit",
    "fallback_application_name",
    "gssencmode",
    "keepalives_count",
    "max_connection_lifetime",
    "max_idle_connection_lifetime",
    "pgbouncer",
    "pool",
    "pool_timeout",
    "socket_timeout",
    "sslcompression",
    "sslsni",
    "statement_cache_size",
    "supa",
    "uselibpqcompat",
];

/// How much of the server's certificate is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verification {
    Nothing,
    Chain,
    ChainAndName,
}

pub struct Settings {
    pub(super) config: Config,
    pub(super) verification: Verification,
    /// Paths of PEM files. Without `root_certificate`, the system's roots are trusted.
    pub(super) root_certificate: Option<String>,
    pub(super) client_certificate: Option<String>,
    pub(super) client_key: Option<String>,
    pub(super) schema: Option<String>,
}

type Parameters = Vec<(String, String)>;

/// Never quotes a value, which could be the password.
fn invalid(reason: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("Invalid PostgreSQL connection string: {reason}"))
}

impl Settings {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_matches(|character: char| crate::js::is_whitespace(character.into()));
        let (base, mut parameters) =
            match ["postgres://", "postgresql://"].iter().find_map(|scheme| text.strip_prefix(scheme)) {
                Some(url) => split_url(url)?,
                None => (
                    String::new(),
                    split_pairs(text).ok_or_else(|| invalid("expected postgres://… or key=value pairs"))?,
                ),
            };
        parameters.retain(|(name, _)| !IGNORED.contains(&name.as_str()));
        let mut take = |name: &str| parameters.extract_if(.., |(key, _)| key == name).last().map(|(_, value)| value);

        let (ssl, accept, root) = (take("ssl"), take("sslaccept"), take("sslrootcert"));
        let (client_certificate, client_key, schema) = (take("sslcert"), take("sslkey"), take("schema"));
        let trusts_system = root.as_deref() == Some("system");
        let stated = take("sslmode");
        let (mode, verification) = match stated.as_deref().or(ssl.as_deref()) {
            Some("disable" | "false" | "0") => (SslMode::Disable, Verification::Nothing),
            _ if trusts_system || accept.as_deref() == Some("strict") => (SslMode::Require, Verification::ChainAndName),
            None | Some("prefer" | "allow") => (SslMode::Prefer, Verification::Nothing),
            Some("require" | "true" | "1") if root.is_some() => (SslMode::Require, Verification::Chain),
            Some("require" | "true" | "1" | "no-verify") => (SslMode::Require, Verification::Nothing),
            // Anyone can get a certificate from a public authority, so one of those has to name the server.
            Some("verify-ca") if root.is_some() => (SslMode::Require, Verification::Chain),
            Some("verify-ca" | "verify-full") => (SslMode::Require, Verification::ChainAndName),
            Some(_) => return Err(invalid("sslmode must be disable, prefer, require, verify-ca or verify-full")),
        };

        let mut config = driver_config(&base, &parameters)?;
        config.ssl_mode(mode);
        if config.get_application_name().is_none() {
            config.application_name("turnkeep");
        }
        if !parameters.iter().any(|(name, _)| name == "keepalives_idle") {
            config.keepalives_idle(KEEPALIVE_IDLE);
        }
        let root_certificate = root.filter(|_| !trusts_system);
        Ok(Self { config, verification, root_certificate, client_certificate, client_key, schema })
    }

    /// For the whole handshake, with each host that is named.
    pub(super) fn connect_timeout(&self) -> Duration {
        let each = self.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        each.saturating_mul(self.config.get_hosts().len().max(1) as u32)
    }
}

fn driver_config(base: &str, parameters: &Parameters) -> Result<Config> {
    let malformed = || invalid("a parameter is malformed. Special characters in a password must be percent-encoded");
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    if !parameters.iter().all(|(name, _)| is_name(name)) {
        return Err(malformed());
    }
    let text = if base.is_empty() {
        let quote = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
        parameters.iter().map(|(name, value)| format!("{name}='{}' ", quote(value))).collect()
    } else {
        let pair =
            |(name, value): &(String, String)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC));
        format!("{base}?{}", parameters.iter().map(pair).collect::<Vec<_>>().join("&"))
    };
    // The driver quotes a name that it does not know, and what comes before an `@` may be the end of a password.
    let may_hold_password = !base.is_empty() && parameters.iter().any(|(_, value)| value.contains('@'));
    let mut config: Config = text.parse().map_err(|error: tokio_postgres::Error| {
        if may_hold_password { malformed() } else { invalid(error.source().unwrap_or(&error)) }
    })?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(invalid("it names no host"));
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    Ok(config)
}

/// Splits what follows the scheme into a URL with no query, and the query's parameters.
fn split_url(url: &str) -> Result<(String, Parameters)> {
    let authority = &url[..url.find('/').unwrap_or(url.len())];
    // Only the last `@` ends the credentials: some providers put one in the user's name.
    let (credentials, rest) = match authority.rfind('@') {
        Some(at) => (url[..at].replace('@', "%40") + "@", &url[at + 1..]),
        None => (String::new(), url),
    };
    let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
    let decode =
        |text: &str| percent_decode_str(text).decode_utf8().map(String::from).map_err(|_| invalid("it is not UTF-8"));
    let parameter = |pair: &str| {
        let (name, value) = pair.split_once('=').ok_or_else(|| invalid("a parameter has no value"))?;
        Ok((decode(name)?, decode(value)?))
    };
    let parameters = query.split('&').filter(|pair| !pair.is_empty()).map(parameter).collect::<Result<_>>()?;
    Ok((format!("postgres://{credentials}{location}"), parameters))
}

/// Reads libpq's `key=value key='a \' value'`.
fn split_pairs(mut rest: &str) -> Option<Parameters> {
    let mut parameters = Vec::new();
    while !rest.is_empty() {
        let (name, after) = rest.split_once('=')?;
        let after = after.trim_start();
        let is_quoted = after.starts_with('\'');
        let mut characters = after[usize::from(is_quoted)..].chars();
        let mut value = String::new();
        loop {
            match characters.next() {
                Some('\\') => value.push(characters.next()?),
                Some('\'') if is_quoted => break,
                Some(character) if is_quoted || !character.is_whitespace() => value.push(character),
                None if is_quoted => return None,
                _ => break,
            }
        }
        parameters.push((name.trim().into(), value));
        rest = characters.as_str().trim_start();
    }
    Some(parameters)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_strings_as_providers_write_them() {
        use Verification::{Chain, ChainAndName, Nothing};
        for (query, mode, verification) in [
            ("", SslMode::Prefer, Nothing),
            ("?sslmode=require&channel_binding=require&options=endpoint%3Dep-1", SslMode::Require, Nothing),
            ("?sslmode=require&supa=base-pooler.x&pgbouncer=true&connection_limit=1", SslMode::Require, Nothing),
            ("?ssl=true", SslMode::Require, Nothing),
            ("?sslmode=require&sslrootcert=/ca.pem", SslMode::Require, Chain),
            ("?sslmode=verify-ca", SslMode::Require, ChainAndName),
            ("?sslmode=verify-full&sslrootcert=system&sslnegotiation=direct", SslMode::Require, ChainAndName),
            ("?sslmode=disable&schema=chat\r\n", SslMode::Disable, Nothing),
        ] {
            let settings =
                Settings::parse(&format!("postgresql://me@site:p%2Fa?s@db.example:6543/app{query}")).unwrap();
            assert_eq!((settings.config.get_ssl_mode(), settings.verification), (mode, verification), "{query}");
            assert_eq!(settings.config.get_user(), Some("me@site"));
            assert_eq!(settings.config.get_password(), Some(&b"p/a?s"[..]));
            assert_eq!((settings.config.get_ports(), settings.config.get_dbname()), (&[6543][..], Some("app")));
        }
    }

    #[test]
    fn reads_key_value_pairs() {
        let settings = Settings::parse(r"host=db.example password = 'it\'s \\ x' sslmode=verify-full").unwrap();
        assert_eq!(settings.config.get_password(), Some(&br"it's \ x"[..]));
        assert_eq!(settings.verification, Verification::ChainAndName);
    }

    #[test]
    fn a_refusal_names_the_cause_and_not_the_password() {
        for (text, cause) in [
            ("postgres://me:hunter2@db.example/app?sslmod=require", "sslmod"),
            ("postgres://me:hunter2@db.example/app?sslmode=on", "sslmode must be"),
            ("mysql://me:hunter2@db.example/app?ssl=true", "malformed"),
            ("postgres://me:hunter2@/app", "no host"),
            ("postgres://me:1/b?hunter=2@db.example/app", "malformed"),
            ("password='hunter2", "expected"),
        ] {
            let message = Settings::parse(text).err().unwrap().to_string();
            assert!(message.contains(cause) && !message.contains("hunter"), "{message}");
        }
    }
}

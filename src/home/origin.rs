//! Names a repository's `origin`, in the same way for each spelling of its address.

use std::path::Path;

use super::environment::Environment;
use super::paths::UserHome;
use super::{read_start_as_text, without_dots};
use crate::{platform, text};

/// The ports at which forges take ssh beside their web address. Any other may be another server.
const USUAL_PORTS: &str = "22 80 443 2222 7999 9418 29418";
const MOST_CONFIG_BYTES: u64 = 1 << 20;

/// The name of the address as it is written, and as git and ssh would rewrite it. Both count, since a
/// short name means nothing on another machine, and a mirror may be known only on this one.
pub fn names(git_config: &str, checkout: &Path, env: &Environment) -> Vec<String> {
    let Some(written) = values(git_config, "url")
        .find_map(|(section, url)| (section == "remoteorigin").then_some(url))
    else {
        return Vec::new();
    };
    let rewritten = with_host_name(&with_instead_of(written, git_config, env), env);
    let mut names: Vec<_> = [&*rewritten, written]
        .into_iter()
        .filter_map(|url| name_of(url, checkout, &env.user_home))
        .collect();
    names.dedup();
    names
}

/// Each value of a key in a git config, with its section's heading without spaces and quotes.
fn values<'a>(config: &'a str, key: &'a str) -> impl Iterator<Item = (String, &'a str)> {
    let mut heading = "";
    config.lines().map(str::trim).filter_map(move |line| {
        heading = line
            .strip_prefix('[')
            .and_then(|rest| rest.rsplit_once(']'))
            .map_or(heading, |(inside, _)| inside);
        let (_, value) =
            line.split_once('=').filter(|(name, _)| name.trim().eq_ignore_ascii_case(key))?;
        let value = value.trim();
        let value = value
            .strip_prefix('"')
            .map_or_else(|| value.split([';', '#']).next(), |quoted| quoted.split('"').next())?;
        let (kind, name) = heading.split_once('"')?;
        Some((kind.trim().to_ascii_lowercase() + name.trim_end_matches(['"', ' ']), value.trim()))
    })
}

/// Applies the longest `url.BASE.insteadOf` that fits.
fn with_instead_of(url: &str, own_config: &str, env: &Environment) -> String {
    let shared =
        env.path_variable("XDG_CONFIG_HOME").unwrap_or_else(|| env.user_home.0.join(".config"));
    let global = env
        .path_variable("GIT_CONFIG_GLOBAL")
        .unwrap_or_else(|| env.user_home.0.join(".gitconfig"));
    let configs = [global, shared.join("git/config")]
        .map(|path| read_start_as_text(&path, MOST_CONFIG_BYTES).unwrap_or_default());
    let rules = configs
        .iter()
        .map(String::as_str)
        .chain([own_config])
        .flat_map(|config| values(config, "insteadOf"));
    let fitting = rules.filter_map(|(section, start)| {
        Some((section.strip_prefix("url")?.to_owned(), url.strip_prefix(start)?))
    });
    fitting
        .min_by_key(|(_, rest)| rest.len())
        .map_or_else(|| url.to_owned(), |(base, rest)| base + rest)
}

/// Puts the `HostName` of `~/.ssh/config` in the place of an alias.
fn with_host_name(url: &str, env: &Environment) -> String {
    let is_ssh = local_path(url).is_none()
        && url.split_once("://").is_none_or(|(scheme, _)| scheme.contains("ssh"));
    let address = if is_ssh { Address::parse(url) } else { None };
    let Some(Address { host: alias, path, .. }) = address else {
        return url.to_owned();
    };
    let config = read_start_as_text(&env.user_home.0.join(".ssh/config"), MOST_CONFIG_BYTES)
        .unwrap_or_default();
    let mut is_its_block = false;
    for line in config.lines() {
        let mut words = line.split([' ', '\t', '=']).filter(|word| !word.is_empty());
        match words.next().map(str::to_ascii_lowercase).as_deref() {
            Some("host" | "match") => {
                is_its_block = words.any(|name| name.eq_ignore_ascii_case(alias))
            }
            Some("hostname") if is_its_block => {
                return format!(
                    "ssh://{}/{path}",
                    words.next().unwrap_or(alias).trim_matches('"').replace("%h", alias)
                );
            }
            _ => {}
        }
    }
    url.to_owned()
}

/// A path on this machine, by git's rule: a colon before any slash makes it a host's name.
pub fn local_path(url: &str) -> Option<&str> {
    let has_host = url
        .split_once(':')
        .is_some_and(|(before, _)| before.len() > 1 && !before.contains(['/', '\\']));
    url.strip_prefix("file://").or((!has_host).then_some(url))
}

/// A URL, or ssh's short `user@host:path`, without its credentials.
struct Address<'a> {
    host: &'a str,
    port: Option<&'a str>,
    path: &'a str,
}

impl<'a> Address<'a> {
    fn parse(url: &'a str) -> Option<Self> {
        let Some((_, rest)) = url.split_once("://") else {
            let rest = url
                .split_once('@')
                .filter(|(user, _)| !user.contains([':', '/']))
                .map_or(url, |(_, rest)| rest);
            let (host, path) = Self::split_host(rest)?;
            return Some(Self { host, port: None, path: path? });
        };
        let (authority, path) = rest.split_once('/')?;
        let (host, port) = Self::split_host(authority.rsplit('@').next()?)?;
        // A password of digits and a slash looks like a port, but a path seldom has `@` inside a name.
        let has_credentials =
            !authority.contains('@') && path.split('/').any(|name| name.rfind('@') > Some(0));
        if port.is_some_and(|port| port.parse::<u16>().is_err() || has_credentials) {
            // That is no port, but the start of a password with a slash in it.
            let (host, path) = rest.rsplit_once('@')?.1.split_once('/')?;
            return Self::split_host(host).map(|(host, port)| Self { host, port, path });
        }
        Some(Self { host, port, path })
    }

    /// The host, and what follows its colon. An IPv6 address has colons of its own, inside brackets.
    fn split_host(text: &str) -> Option<(&str, Option<&str>)> {
        let end = if text.starts_with('[') {
            text.find(']')? + 1
        } else {
            text.find(':').unwrap_or(text.len())
        };
        Some((&text[..end], text[end..].strip_prefix(':')))
    }
}

/// Such as `github.com/acme/app`.
fn name_of(url: &str, checkout: &Path, user_home: &UserHome) -> Option<String> {
    let bare = |name: &str| {
        name.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/').to_owned()
    };
    if let Some(path) = local_path(url) {
        let path = checkout.join(user_home.expand(path));
        let name = user_home
            .abbreviate(&platform::real_path(&path).unwrap_or_else(|_| without_dots(&path)));
        return (!url.is_empty()).then(|| bare(&name));
    }
    let url = url.to_lowercase();
    let Address { host, port, path } = Address::parse(&url)?;
    // Some forges have another host, or another start of the path, for one of the two protocols.
    let host = ["ssh.", "altssh.", "www."]
        .iter()
        .find_map(|lead| host.strip_prefix(lead).filter(|rest| rest.contains('.')))
        .unwrap_or(host);
    let port =
        port.filter(|port| !text::is_among(port, USUAL_PORTS)).map(|port| format!(":{port}"));
    let path = path.split(['?', '#']).next()?.trim_start_matches('/').replace("/_git/", "/");
    let path = ["v3/", "scm/"]
        .iter()
        .find_map(|lead| path.strip_prefix(lead).filter(|rest| rest.contains('/')))
        .unwrap_or(&path);
    Some(bare(&format!("{host}{}/{path}", port.unwrap_or_default())))
}

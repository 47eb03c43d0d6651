//! Names a repository's `origin`, in the same way for each spelling of its address.

use std::path::Path;

use gix_url::{Scheme, Url};
use ssh2_config::{ParseRule, SshConfig};

use super::{Environment, GitFolder, UserHome, read_start_as_text, without_dots};
use crate::platform;
use crate::trace::OrTrace;

/// The ports at which forges take ssh beside their web address. Any other may be another server.
const USUAL_PORTS: [u16; 7] = [22, 80, 443, 2222, 7999, 9418, 29418];

/// The name of the address as git and ssh would rewrite it, and as it is written. Both count, since a
/// short name means nothing on another machine, and a mirror may be known only on this one.
pub fn names(git: &GitFolder, checkout: &Path, env: &Environment) -> Vec<String> {
    let Some(config) = git.config(env) else { return Vec::new() };
    let Some(written) = config.strings("remote.origin.url").into_iter().flatten().next() else {
        return Vec::new();
    };
    let written = written.to_string();
    let rewritten = with_host_name(with_instead_of(&written, git, config, env), env);
    let mut names: Vec<_> = [rewritten, written]
        .iter()
        .filter_map(|address| name_of(address, checkout, &env.user_home))
        .collect();
    names.dedup();
    names
}

/// Applies the longest `url.BASE.insteadOf` that fits.
fn with_instead_of(
    address: &str,
    git: &GitFolder,
    own: gix_config::File,
    env: &Environment,
) -> String {
    let in_home =
        |variable, usual| env.path_variable(variable).unwrap_or(env.user_home.0.join(usual));
    let global = [
        in_home("GIT_CONFIG_GLOBAL", ".gitconfig"),
        in_home("XDG_CONFIG_HOME", ".config").join("git/config"),
    ];
    let mut fitting = Vec::new();
    for config in global.iter().filter_map(|path| git.read_config(path, env)).chain([own]) {
        for section in config.sections_by_name("url").into_iter().flatten() {
            let base = section.header().subsection_name().unwrap_or_default().to_string();
            for start in section.values("insteadOf") {
                let rest = address.strip_prefix(&start.to_string());
                fitting.extend(rest.map(|rest| (rest.len(), format!("{base}{rest}"))));
            }
        }
    }
    let longest = fitting.into_iter().min_by_key(|(rest, _)| *rest);
    longest.map_or_else(|| address.to_owned(), |(_, rewritten)| rewritten)
}

/// Puts the `HostName` of `~/.ssh/config` in the place of an alias.
fn with_host_name(address: String, env: &Environment) -> String {
    let rewritten = || {
        let url = parse(&address).filter(|url| url.scheme == Scheme::Ssh)?;
        let text = read_start_as_text(&env.user_home.0.join(".ssh/config"), 1 << 20).ok()?;
        let lenient = ParseRule::ALLOW_UNKNOWN_FIELDS | ParseRule::ALLOW_UNSUPPORTED_FIELDS;
        let config = SshConfig::default().home_dir(&env.user_home.0);
        let config = config.parse(&mut text.as_bytes(), lenient).or_trace()?;
        let host = config.query(url.host()?).host_name?.replace("%h", url.host()?);
        Some(format!("ssh://{host}/{}", url.original_path()))
    };
    rewritten().unwrap_or(address)
}

/// A path on this machine, by git's rule: a colon before any slash makes it a host's name.
pub fn local_path(address: &str) -> Option<&str> {
    let has_host = address
        .split_once(':')
        .is_some_and(|(before, _)| before.len() > 1 && !before.contains(['/', '\\']));
    address.strip_prefix("file://").or((!has_host).then_some(address))
}

/// A password with a slash in it makes the address invalid, but what follows it still names the remote.
fn parse(address: &str) -> Option<Url> {
    gix_url::parse(address).ok().or_else(|| {
        let (scheme, rest) = address.split_once("://")?;
        gix_url::parse(format!("{scheme}://{}", rest.rsplit_once('@')?.1).as_str()).ok()
    })
}

/// Such as `github.com/acme/app`. It has no credentials.
pub fn name_of(address: &str, checkout: &Path, user_home: &UserHome) -> Option<String> {
    let bare = |name: &str| {
        name.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/').to_owned()
    };
    if let Some(path) = local_path(address) {
        let path = checkout.join(user_home.expand(path));
        let name = user_home
            .abbreviate(&platform::real_path(&path).unwrap_or_else(|_| without_dots(&path)));
        return (!address.is_empty()).then(|| bare(&name));
    }
    let url = parse(&address.to_lowercase())?;
    // Some forges have another host, or another start of the path, for one of the two protocols.
    let host = url.host()?;
    let host = ["ssh.", "altssh.", "www."]
        .iter()
        .find_map(|lead| host.strip_prefix(lead).filter(|rest| rest.contains('.')))
        .unwrap_or(host);
    let is_bare_ipv6 = host.contains(':') && !host.starts_with('[');
    let host = if is_bare_ipv6 { &format!("[{host}]") } else { host };
    let port = url.port.filter(|port| !USUAL_PORTS.contains(port)).map(|port| format!(":{port}"));
    let path = url.original_path().to_string();
    let path = path.split(['?', '#']).next()?.trim_start_matches('/').replace("/_git/", "/");
    let path = ["v3/", "scm/"]
        .iter()
        .find_map(|lead| path.strip_prefix(lead).filter(|rest| rest.contains('/')))
        .unwrap_or(&path);
    Some(bare(&format!("{host}{}/{path}", port.unwrap_or_default())))
}

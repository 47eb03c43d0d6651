//! Secrets that are known by what stands around them.

use memchr::memmem::find_iter;

use super::looks::{is_placeholder, is_random};
use super::{Finds, is_among, line_before, place_of, run};

const LONGEST_ADDRESS: usize = 1_000;

/// Addresses whose path is the credential.
const WEBHOOKS: [&str; 8] = [
    "hooks.slack.com/services/",
    "hooks.slack.com/workflows/",
    "hooks.slack.com/triggers/",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    "api.telegram.org/bot",
    ".webhook.office.com/webhookb2/",
    "hooks.zapier.com/hooks/catch/",
];

/// A run of base64 this long is a line of a key, and no word.
const KEY_LINE: usize = 16;

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

pub fn private_keys(text: &str, found: &mut Vec<Finds>) {
    const BEGIN: &str = "-----BEGIN ";
    let mut covered = 0;
    for start in find_iter(text.as_bytes(), BEGIN) {
        let rest = &text[start + BEGIN.len()..];
        let label = &rest[..run(rest.as_bytes(), |byte| {
            byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' '
        })];
        let Some(body) = rest[label.len()..].strip_prefix("-----") else { continue };
        if start < covered || !label.contains("PRIVATE KEY") {
            continue;
        }
        let footer = format!("-----END {label}-----");
        let (inside, after) = body.split_at(body.find("-----").unwrap_or(body.len()));
        let is_sentence = !inside.contains('\n')
            && inside.contains(' ')
            && inside.split(' ').all(|word| word.len() < KEY_LINE);
        let length = if after.starts_with(&footer) && !is_sentence {
            inside.len() + footer.len()
        } else {
            unfinished_key(inside)
        };
        if length > 0 {
            covered = text.len() - body.len() + length;
            found.push((start..covered, "private-key"));
        }
    }
}

/// The length of a key whose paste stopped short of its footer. It is 0 where prose only names the
/// header.
fn unfinished_key(body: &str) -> usize {
    let mut length = 0;
    let mut read = 0;
    for line in body.split_inclusive('\n') {
        let content = line.trim_start_matches([' ', '\t', '>']);
        let encoded = run(content.as_bytes(), |byte| is_base64(byte) || byte == b'\\');
        let is_short_last_line = length > 0 && encoded > 0 && encoded == content.trim_end().len();
        let is_header = ["Proc-Type:", "DEK-Info:", "Version:", "Comment:"]
            .iter()
            .any(|name| content.starts_with(name));
        if encoded >= KEY_LINE || is_short_last_line {
            length = read + line.len() - content.len() + encoded;
        } else if length > 0 || !content.trim().is_empty() && !is_header {
            break;
        }
        read += line.len();
    }
    length
}

pub fn url_passwords(text: &str, found: &mut Vec<Finds>) {
    for start in find_iter(text.as_bytes(), "://").map(|at| at + 3) {
        let bytes = &text.as_bytes()[start..text.len().min(start + LONGEST_ADDRESS)];
        let Some(address) = text.get(
            start
                ..start + run(bytes, |byte| !byte.is_ascii_whitespace() && !b"\"`".contains(&byte)),
        ) else {
            continue;
        };
        found.extend(credential_in(address).map(|secret| (place_of(secret, text), "url-password")));
        found.extend(webhook_in(address).map(|secret| (place_of(secret, text), "webhook")));
    }
}

fn credential_in(address: &str) -> Option<&str> {
    // A password may hold both `/` and `@`, and so may a path.
    let first_sign = address.find('@')?;
    let host_end =
        address[first_sign..].find('/').map_or(address.len(), |slash| first_sign + slash);
    let is_host =
        address[first_sign..host_end].contains(['.', ':']) || !address[host_end..].contains('@');
    let (credentials, host) =
        address[..if is_host { host_end } else { address.len() }].rsplit_once('@')?;
    let Some((user, password)) = credentials.split_once(':') else {
        return (credentials.len() >= 20 && !credentials.contains('/') && is_random(credentials))
            .then_some(credentials);
    };
    let after_port = password.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port = after_port.len() < password.len() && after_port.starts_with(['/', '?'])
        || password.starts_with("port/");
    let is_image = host.starts_with("sha256:");
    if is_port || is_image || user.contains(['?', '#', '/', '[']) {
        None
    } else if is_among(password, " x-oauth-basic x") {
        is_random(user).then_some(user)
    } else {
        (!is_placeholder(password) && !is_among(password, "password pass")).then_some(password)
    }
}

fn webhook_in(address: &str) -> Option<&str> {
    let path = WEBHOOKS.iter().find_map(|start| Some(address.split_once(start)?.1))?;
    Some(
        &path[..run(path.as_bytes(), |byte| {
            byte.is_ascii_alphanumeric() || b"/:_-@".contains(&byte)
        })],
    )
    .filter(|path| path.len() >= 24 && !is_placeholder(path))
}

/// Secrets that have neither a name nor a prefix: in Go's address of a MySQL server, a line of
/// `.pgpass`, a Telegram bot's token and a PuTTY key.
pub fn by_layout(text: &str, found: &mut Vec<Finds>) {
    let word_before = |at: usize| {
        line_before(text, at).rsplit([' ', '"', '\'', '=', '`']).next().unwrap_or_default()
    };
    for colon in memchr::memchr_iter(b':', text.as_bytes()) {
        let rest = &text[colon + 1..];
        let word = |allowed: fn(u8) -> bool| {
            &rest[..run(&rest.as_bytes()[..rest.len().min(LONGEST_ADDRESS)], allowed)]
        };
        let secret = if rest.starts_with("AA") && word_before(colon).ends_with(char::is_numeric) {
            Some(word(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)))
                .filter(|token| token.len() >= 33)
        } else if rest.starts_with("5432:") {
            word(|byte| byte.is_ascii_graphic()).splitn(4, ':').nth(3)
        } else if text[..colon].ends_with("Private-Lines") {
            rest.split_once('\n').map(|(_, key)| {
                key[..run(key.as_bytes(), |byte| is_base64(byte) || b"\r\n".contains(&byte))]
                    .trim_end_matches("Private")
                    .trim_end()
            })
        } else {
            None
        };
        found.extend(
            secret
                .filter(|secret| !is_placeholder(secret))
                .map(|secret| (place_of(secret, text), "secret")),
        );
    }
    for at in find_iter(text.as_bytes(), "@tcp(") {
        let password = word_before(at).split_once(':').map(|(_, password)| password);
        found.extend(
            password
                .filter(|password| {
                    !is_placeholder(password) && !is_among(password, "password pass")
                })
                .map(|password| (place_of(password, text), "url-password")),
        );
    }
}

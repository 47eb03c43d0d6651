//! Secrets among the arguments of a command that the model ran. Prose is not searched like this, since it
//! has the same words beside all kinds of harmless names.

use super::looks::{is_password_like, is_place, is_placeholder, is_random};
use super::{Finds, is_among, place_of};

/// Commands that are given a credential, each by words that it has all of.
const TAKING_CREDENTIALS: &str = "login, sudo -S, secret put, secret set, secrets set, create secret, create-secret, \
    put-secret-value, put-parameter, configure set, config set, vault kv, add-authtoken, passwd, chpasswd, htpasswd, \
    smbclient, twine, keytool, jarsigner, ssh-keygen, openssl enc, zip -P, unzip -P, unlock-keychain, create-keychain, \
    add-generic-password, wifi connect, curl -b, curl --cookie, net use, cmdkey, ConvertTo-SecureString";

/// Their arguments are prose, code or names.
const NEVER: &str = "git grep rg find sed cat ls";

pub fn find(command: &str, found: &mut Vec<Finds>) {
    for step in command.split(['\n', ';']).flat_map(|step| step.split("&&")) {
        let words: Vec<_> = step.split_whitespace().collect();
        let takes_one = TAKING_CREDENTIALS
            .split(", ")
            .any(|signs| signs.split(' ').all(|sign| words.contains(&sign)));
        if !takes_one
            || is_among(words[0], NEVER)
            || words[0] == "gh" && words.get(1).is_some_and(|topic| is_among(topic, "pr issue"))
        {
            continue;
        }
        let values = step.split(|c: char| c.is_whitespace() || "'\"=:%".contains(c));
        for value in values.filter(|value| {
            !value.starts_with(['-', '$', '/']) && !is_placeholder(value) && !is_place(value)
        }) {
            if is_password_like(value) || is_random(value) {
                found.push((place_of(value, command), "password"));
            }
        }
    }
}

//! Passwords in the short flags of well-known programs, where no name gives them away.

use super::looks::{is_placeholder, is_random};
use super::values::Value;
use super::{Finds, is_among, line_before, place_of};

/// A flag, and the words of a command in which it takes a password.
const FLAGS: [(&str, &str); 4] = [
    ("-p", "sshpass login mongo mongosh mongodump mongorestore cqlsh"),
    ("-P", "sqlcmd mosquitto_pub mosquitto_sub ipmitool"),
    ("-a", "redis-cli valkey-cli"),
    ("-w", "ldapsearch ldapadd ldapmodify"),
];
/// These take it with no space after `-p`.
const MYSQL: &str = "mysql mysqldump mysqladmin mariadb 7z";

pub fn find(text: &str, found: &mut Vec<Finds>) {
    let mut covered = 0;
    for at in memchr::memmem::find_iter(text.as_bytes(), " -").map(|at| at + 1) {
        let rest = &text[at..];
        let runs = |programs| {
            line_before(text, at).split([' ', '/', '`', '(']).any(|word| is_among(word, programs))
        };
        let argument =
            |flag: &str| Some(Value::at(rest.strip_prefix(flag)?.strip_prefix([' ', '='])?).text);
        if at < covered {
            continue;
        }
        let password = if let Some(pair) =
            ["-u", "--user", "--proxy-user", "--auth"].into_iter().find_map(argument)
        {
            // `docker run -u 1000:1000` names a user and a group.
            let is_http = runs("curl http https wget xh")
                || line_before(text, at).trim().is_empty() && !pair.ends_with(char::is_numeric);
            pair.split_once(':')
                .map(
                    |(user, password)| {
                        if password.is_empty() && is_random(user) { user } else { password }
                    },
                )
                .filter(|password| is_http || is_random(password))
        } else if ["--password-stdin", "--with-token"].iter().any(|flag| rest.starts_with(flag)) {
            line_before(text, at)
                .rsplit_once("echo ")
                .map(|(_, piped)| Value::at(piped.trim_start_matches("-n ")).text)
        } else if let Some(joined) =
            rest.strip_prefix("-p").filter(|joined| !joined.starts_with(' '))
        {
            runs(MYSQL).then(|| Value::at(joined).text)
        } else {
            let value = FLAGS.iter().find_map(|(flag, programs)| {
                let value = argument(flag)?;
                runs(programs).then_some(value)
            });
            let may_be_port = rest.starts_with("-p") && !text[..at].ends_with("sshpass ");
            let is_port =
                |value: &str| value.bytes().all(|byte| byte.is_ascii_digit() || byte == b':');
            value.filter(|value| !(value.starts_with('-') || may_be_port && is_port(value)))
        };
        if let Some(password) = password.filter(|password| {
            password.len() >= 3 && !is_placeholder(password) && !is_among(password, "pass password")
        }) {
            covered = covered.max(place_of(password, text).end);
            found.push((place_of(password, text), "password"));
        }
    }
}

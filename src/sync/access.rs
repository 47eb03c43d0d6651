//! Decides with which key a branch is read, and how it is pushed to. Only this machine's own files and
//! its person decide on plain text, and never anything on the remote.

use anyhow::{Context, Result, bail};

use super::branch::{Branch, Layout};
use super::git::BRANCH;
use super::key::Key;
use super::{PASSPHRASE_VARIABLE, SyncOptions, stored};
use crate::home::Home;

pub enum PassphraseFor {
    /// The key that the remote has.
    Opening,
    NewKey,
    /// A new key, with which a plain remote is encrypted.
    Converting,
}

#[derive(Clone)]
pub enum Access {
    Plain,
    /// The remote has this key.
    Encrypted(Key),
    /// The remote lacks this key, or has it under another passphrase.
    NewKey(Key),
    /// It is only received from, for this reason.
    ReadOnly(String),
}

impl Access {
    pub fn key(&self) -> Option<&Key> {
        match self {
            Self::Encrypted(key) | Self::NewKey(key) => Some(key),
            Self::Plain | Self::ReadOnly(_) => None,
        }
    }
}

/// `earlier` is what an earlier round of this sync decided, so that the person is asked only once.
pub fn decide(
    home: &Home,
    options: &SyncOptions,
    remote: &str,
    branch: &mut Branch,
    earlier: Option<Access>,
) -> Result<Access> {
    let is_joined = stored::remote(home)?.as_deref() == Some(remote);
    let own_key = Key::load(home)?.filter(|_| is_joined);
    let keeps_plain = is_joined && stored::is_plain(home) && !options.sets_passphrase;
    let how = format!("run `klaus-hook sync` in a terminal, or set {PASSPHRASE_VARIABLE}");
    let new_passphrase = |purpose| {
        if home.is_dry_run() {
            Ok(Some("unused".to_owned()))
        } else {
            (options.passphrase)(purpose)
        }
    };

    let key = match (branch.layout, own_key) {
        (Layout::Encrypted, _) if options.is_plain => {
            bail!("it is encrypted, and stays so; leave out --plain, or name an empty remote")
        }
        (Layout::Encrypted, own_key) => {
            let known = earlier.as_ref().and_then(Access::key).cloned();
            open(options, branch, own_key.into_iter().chain(known), &how)?
        }
        _ if remote.starts_with("gcrypt::") => {
            return Ok(Access::ReadOnly("gcrypt is no longer pushed to; name an empty remote, which is then encrypted with a passphrase".into()));
        }
        _ if options.is_plain => return Ok(Access::Plain),
        (Layout::Plain, Some(_)) => bail!(
            "it holds plain text, though it was encrypted, so nothing was taken or sent; delete its branch {BRANCH} and sync again, or give --plain if you meant that"
        ),
        _ if keeps_plain => return Ok(Access::Plain),
        (Layout::Empty, Some(key)) => key,
        (layout, None) => {
            let is_plain = layout == Layout::Plain;
            if let Some(made @ Access::NewKey(_)) = earlier {
                return Ok(made);
            }
            let purpose = if is_plain { PassphraseFor::Converting } else { PassphraseFor::NewKey };
            let choice = format!("to encrypt it, {how}; to push plain text, give --plain");
            return match new_passphrase(purpose)? {
                Some(passphrase) => Ok(Access::NewKey(Key::generate(home, &passphrase)?)),
                None if is_plain => Ok(Access::ReadOnly(format!("it holds plain text; {choice}"))),
                None => bail!("a new remote needs a passphrase; {choice}"),
            };
        }
    };
    if !options.sets_passphrase {
        return Ok(Access::Encrypted(key));
    }
    let passphrase = new_passphrase(PassphraseFor::NewKey)?;
    let passphrase = passphrase.with_context(|| format!("no new passphrase was given; {how}"))?;
    Ok(Access::NewKey(key.with_passphrase(home, &passphrase)?))
}

/// Returns the key that vouches for the whole branch.
fn open(
    options: &SyncOptions,
    branch: &mut Branch,
    known: impl Iterator<Item = Key>,
    how: &str,
) -> Result<Key> {
    let wrapped = branch.wrapped_key()?;
    let mut had_key = false;
    for mut key in known {
        if branch.is_sealed_by(&key)? {
            // Another machine may have set a new passphrase.
            key.wrapped = wrapped;
            return Ok(key);
        } else if key.wrapped == wrapped {
            return Err(branch.altered());
        }
        had_key = true;
    }
    // The remote may have been begun anew, with another key.
    let or_altered = if had_key {
        "this machine's key no longer fits it, so its key was altered or replaced, and "
    } else {
        ""
    };
    let passphrase = (options.passphrase)(PassphraseFor::Opening)?;
    let passphrase =
        passphrase.with_context(|| format!("{or_altered}it needs its passphrase; {how}"))?;
    let key = Key::unwrap(&wrapped, &passphrase).with_context(|| format!(
        "{or_altered}the passphrase is wrong, or its key.age was altered; try again, or set a new one with `klaus-hook sync --new-passphrase` on a machine that has joined"
    ))?;
    if branch.is_sealed_by(&key)? { Ok(key) } else { Err(branch.altered()) }
}

//! The key of an encrypted remote: an `age` identity, and a copy of it that the passphrase opens.
//!
//! The identity's public half is as secret as the rest. Nobody without the key can then make a file
//! that it opens, so a file that opens was made by one of the person's machines.

use std::path::PathBuf;

use age::secrecy::ExposeSecret;
use age::{scrypt, x25519};
use anyhow::{Result, anyhow};

use crate::home::{Home, Lock};
use crate::text;

/// That of the standard `age` tool: about a second and 256 MB for each guess. The crate would choose by
/// this machine's speed, and a slower machine would then refuse the key.
const WORK_FACTOR: u8 = 18;
/// A remote that asks for more could use up the memory.
const MOST_WORK: u8 = 20;
/// Lets the tests set up thousands of machines.
const TEST_WORK_VARIABLE: &str = "KLAUS_TEST_WORK_FACTOR";

#[derive(Clone)]
pub struct Key {
    identity: x25519::Identity,
    /// The remote's `key.age`.
    pub wrapped: Vec<u8>,
}

fn paths(home: &Home) -> [PathBuf; 2] {
    ["key", "key.age"].map(|name| home.sync_folder().join(name))
}

impl Key {
    /// Only `age` 1.3 and later can read the crate's newer kind of key. That guards against a quantum
    /// computer, which would need the public half to attack this one.
    #[expect(deprecated)]
    pub fn generate(home: &Home, passphrase: &str) -> Result<Self> {
        Self { identity: x25519::Identity::generate(), wrapped: Vec::new() }
            .with_passphrase(home, passphrase)
    }

    pub fn with_passphrase(self, home: &Home, passphrase: &str) -> Result<Self> {
        let for_test = home.env.variable(TEST_WORK_VARIABLE).and_then(|it| it.parse().ok());
        let mut recipient = scrypt::Recipient::new(passphrase.into());
        recipient.set_work_factor(for_test.unwrap_or(WORK_FACTOR).clamp(1, MOST_WORK));
        Ok(Self { wrapped: age::encrypt(&recipient, self.as_text().as_bytes())?, ..self })
    }

    /// `None` for a wrong passphrase, which cannot be told from a file that was altered.
    pub fn unwrap(wrapped: &[u8], passphrase: &str) -> Option<Self> {
        let mut opener = scrypt::Identity::new(passphrase.into());
        opener.set_max_work_factor(MOST_WORK);
        let identity = text::decode(&age::decrypt(&opener, wrapped).ok()?).trim().parse().ok()?;
        Some(Self { identity, wrapped: wrapped.to_vec() })
    }

    pub fn encrypt(&self, plain: &[u8]) -> Result<Vec<u8>> {
        Ok(age::encrypt(&self.identity.to_public(), plain)?)
    }

    pub fn decrypt(&self, encrypted: &[u8]) -> Result<Vec<u8>> {
        age::decrypt(&self.identity, encrypted).map_err(|error| anyhow!("{error}"))
    }

    /// `None` if this machine has none, or has lost it. The passphrase then gives it again.
    pub fn load(home: &Home) -> Result<Option<Self>> {
        let [own, wrapped] = paths(home);
        let identity = home.read_text(&own)?.and_then(|line| line.trim().parse().ok());
        Ok(identity.zip(home.read(&wrapped)?).map(|(identity, wrapped)| Self { identity, wrapped }))
    }

    pub fn save(&self, lock: &Lock) -> Result<()> {
        for (path, bytes) in paths(lock).iter().zip([self.as_text().as_bytes(), &self.wrapped]) {
            if lock.read(path)?.as_deref() != Some(bytes) {
                lock.replace(path, bytes)?;
            }
        }
        Ok(())
    }

    pub fn remove(lock: &Lock) -> Result<()> {
        for path in paths(lock).iter() {
            lock.remove(path)?;
        }
        Ok(())
    }

    fn as_text(&self) -> String {
        format!("{}\n", self.identity.to_string().expose_secret())
    }
}

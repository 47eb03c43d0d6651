//! Remembers the pins that were replaced lately, so that a replacement can be undone.

use anyhow::{Result, bail};

use super::file::PinFile;
use super::pin::Pin;
use super::{NewPin, find};
use crate::home::{Lock, state};
use crate::list::push_within;

const MOST_REMEMBERED: usize = 100;

pub fn remember(lock: &Lock, new: &[NewPin]) -> Result<()> {
    let replacements = Vec::from_iter(new.iter().filter(|new| new.replaced.is_some()));
    if replacements.is_empty() {
        return Ok(());
    }
    state::update_list(lock, &state::replaced_pins_path(lock), |all| {
        for replacement in replacements {
            push_within(all, replacement.clone(), MOST_REMEMBERED);
        }
    })
}

/// Removes a pin, and puts back the one that it replaced. Returns both.
pub fn restore(lock: &Lock, typed: &str) -> Result<(Pin, Pin)> {
    let mut file = PinFile::load(lock)?;
    let pin = find(file.pins().iter(), typed)?.clone();
    let path = state::replaced_pins_path(lock);
    let mut all: Vec<NewPin> = state::load(lock, &path).unwrap_or_default();
    let replacement = all.iter().rposition(|new| new.pin.id == pin.id).map(|at| all.remove(at));
    let Some(old) = replacement.and_then(|new| new.replaced) else {
        bail!(
            "this machine knows of no pin that {0} replaced; `klaus-hook pin --replace {0} TEXT` gives it other words",
            pin.id
        );
    };
    file.remove(|other| other.id == pin.id || other.id == old.id);
    file.add(std::slice::from_ref(&old));
    file.save(lock)?;
    state::save(lock, &path, &all).map(|()| (pin, old))
}

//! Decides what each request does to the pins: it adds one, replaces one, or repeats one.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;

use super::pin::Pin;
use super::{Meaning, NewPin, PinRequest, Pinned, find, marker, meaning};
use crate::home::{Home, Scope, Unwanted};
use crate::id::Id;
use crate::log::{Logs, Role};

pub struct Adding<'a> {
    stored: Vec<Pin>,
    /// The pins as they stand after the requests so far.
    current: HashMap<Meaning, Pin>,
    forgotten: Logs<'a>,
    today: Date,
    now: Timestamp,
    pub pinned: Pinned,
    /// The ids of the stored pins that go.
    pub removed: HashSet<String>,
}

impl<'a> Adding<'a> {
    pub fn to(stored: Vec<Pin>, home: &'a Home) -> Result<Self> {
        let forgotten = Logs::for_model(home)?;
        let visible = stored.iter().filter(|pin| !pin.is_among(&forgotten));
        let current = visible.map(|pin| (meaning(pin), pin.clone())).collect();
        Ok(Self {
            stored,
            current,
            forgotten,
            today: home.today(),
            now: home.now(),
            pinned: Pinned::default(),
            removed: HashSet::new(),
        })
    }

    pub fn take(&mut self, request: &PinRequest, scope: Option<&Scope>) {
        let mut pin = request.pin.clone();
        let own_scope = Scope::Only(pin.project.iter().cloned().collect());
        let scope = scope.unwrap_or(&own_scope);
        // Another clone of the project has its pins under its own name.
        let names = match scope {
            Scope::Only(names) if pin.project.is_some() => &names[..],
            _ => &[],
        };
        let in_clones = names.iter().map(|name| (Some(name.clone()), marker::gist(&pin.text)));
        let same: Vec<_> =
            request.repeats().chain(in_clones).filter_map(|said| self.current.get(&said)).collect();
        // Saying a pin again changes nothing, unless it gives the pin a new end.
        let is_repeat = same.iter().any(|same| {
            !same.has_expired(self.today) && (pin.until.is_none() || pin.until == same.until)
        });

        let all = self.stored.iter().chain(self.pinned.new.iter().map(|new| &new.pin));
        let reachable = all
            .filter(|old| scope.admits(old.project.as_deref()) && !self.removed.contains(&old.id));
        let is_beyond_model = |old: &Pin| {
            pin.role == Some(Role::Assistant)
                && pin.project.as_ref().is_none_or(|project| !old.belongs_to(project, scope))
        };
        let replaced = match request
            .candidate
            .replaces
            .as_deref()
            .map(|typed| find(reachable, typed))
        {
            // A replay finds the old pin gone and the new one there.
            None | Some(Err(_)) if is_repeat => return,
            // Words that are pinned for one project leave the same words for everywhere alone.
            None => same
                .into_iter()
                .find(|same| same.project.is_some() == pin.project.is_some())
                .cloned(),
            Some(Ok(old)) if is_beyond_model(old) => {
                let id = &old.id;
                self.pinned.refusals.push(format!("pin {id} holds beyond this project, so a reply cannot replace it; you can, with: klaus-hook pin --replace {id} TEXT"));
                if is_repeat {
                    return;
                }
                None
            }
            Some(Ok(old)) => Some(old.clone()),
            Some(Err(error)) => {
                return self.pinned.refusals.push(format!("nothing was pinned, because {error}"));
            }
        };
        if let Some(old) = &replaced {
            self.current.remove(&meaning(old));
            self.removed.insert(old.id.clone());
            self.pinned.new.retain(|new| new.pin.id != old.id);
            pin.take_place_of(old);
        }
        let mut ids =
            std::iter::successors(Some(pin.id.clone()), |id| Some(Id::of(id).short(8))).take(100);
        pin.id = ids.find(|id| !self.forgotten.has_pin(id)).unwrap_or(pin.id);
        // Its day alone would not show that it came after the rest was forgotten.
        if self.forgotten.cutoff(pin.project.as_deref()).is_some_and(|cutoff| pin.is_before(cutoff))
        {
            pin.at = Some(self.now);
        }
        // A prompt that was blocked may have asked for the same, and its pin is still withheld.
        if self.stored.iter().any(|old| old.id == pin.id && old.is_among(&self.forgotten)) {
            self.removed.insert(pin.id.clone());
        }
        if self
            .current
            .insert(meaning(&pin), pin.clone())
            .is_some_and(|twin| self.removed.insert(twin.id))
        {
            self.pinned.new.retain(|new| new.pin.id != pin.id);
        }
        self.pinned.new.push(NewPin { pin, replaced });
    }
}

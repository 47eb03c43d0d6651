//! What a subagent gets: the rules that hold for its work. It has a task of its own, so the persona and
//! the conversation would only distract it.

use anyhow::Result;

use super::budget::{self, Files};
use super::pins::{self, PinList};
use super::{Cap, Context, Held, held, identity, within};
use crate::home::{Caches, Home, Place};
use crate::id::Id;
use crate::text::units;

const HOW_TO_SEARCH: &str = "This block is from the person's memory. `klaus-hook search WORDS` finds what was said and decided in this project before.\n";

pub fn for_subagent(home: &Home, place: &Place, cap: Cap) -> Result<Context> {
    let mut files = crate::identity::resolve(home, &mut Caches::open(home), place, &[]);
    files.retain(|file| file.skipped.is_none() && file.name().eq_ignore_ascii_case("user.md"));
    let list = crate::pins::current(home, &place.project.scope, None)?;
    let pins = PinList { version: Id::default(), list, shared: Vec::new() };
    let pins_file = home.pins();
    let nothing = Held::default();
    let mut parts = vec![pins::part(&pins, &pins_file, &nothing)];
    parts.extend(files.iter().filter_map(|file| {
        identity::part(file, &home.identity(), home.config.profile_budget, &nothing)
    }));
    let frame = units(&held::wrap(None, HOW_TO_SEARCH));
    Ok(within(cap, |room| {
        let filled = budget::fill(&parts, room.saturating_sub(frame), Files::ShareRoom);
        Context {
            text: held::wrap(None, &(filled.text + HOW_TO_SEARCH)),
            shares: filled.shares,
            names: filled.names,
        }
    }))
}

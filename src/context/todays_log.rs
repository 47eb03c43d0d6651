//! Reads the entries of today that the model lacks.

use std::cell::OnceCell;

use anyhow::Result;
use jiff::SignedDuration;
use jiff::civil::Date;

use super::today::Today;
use super::{Audience, Delivery, held};
use crate::home::{Home, Mark, Place};
use crate::id::Id;
use crate::log::{self, Entry, Logs, Unconfirmed};
use crate::recall::InContext;

/// How much of the end of a log is read for a new session, if that has enough to show.
const MOST_READ: u64 = 256 << 10;

/// So soon after midnight, the end of yesterday is still the same sitting.
const SAME_SITTING: SignedDuration = SignedDuration::from_hours(3);

/// What the model lacks of today, and whether another session of the project has a part in
/// that.
pub fn lacking_today(home: &Home, place: &Place, audience: &Audience) -> Result<(Today, bool)> {
    if let Some(told) = audience.held.today() {
        return today_from(home, place, audience, told);
    }
    // Only the newest entries can be shown, and the end of the log mostly has enough of them.
    let path = home.log(home.today());
    for bytes in [32 << 10, MOST_READ] {
        let Some(from) = log::tail(&path, bytes) else { break };
        let (mut today, others_spoke) = today_from(home, place, audience, from)?;
        if today.is_full(bytes == MOST_READ) && (others_spoke || audience.restored.is_some()) {
            today.has_earlier = true;
            return Ok((today, others_spoke));
        }
    }
    today_from(home, place, audience, Mark::default())
}

fn today_from(
    home: &Home,
    place: &Place,
    audience: &Audience,
    from: Mark,
) -> Result<(Today, bool)> {
    let day = home.today();
    let mut today = Today::default();
    let mut others_spoke = false;
    let own_branch = OnceCell::new();
    let is_first = audience.held.today().is_none();
    let has_no_transcript = matches!(audience.delivery, Delivery::SystemPrompt { .. });
    let unconfirmed = Unconfirmed::load(home)?;
    let mut take = |day: Date, entry: Entry| {
        if !place.project.scope.admits(entry.project()) {
            return;
        }
        let is_own = entry.session().is_some()
            && entry.session() == audience.session
            && entry.origin.author.is_none();
        if unconfirmed.has_entry(home, &entry) {
            today.skipped.extend(entry.id().filter(|_| !is_own));
            return;
        }
        others_spoke |= entry.session().is_some() && !is_own;
        let is_cleared = |session| audience.cleared.iter().any(|cleared| cleared == session);
        if is_first
            && entry.session().is_some_and(is_cleared)
            && !(is_own && audience.restored.is_some())
        {
            return;
        }
        let is_held = entry
            .id()
            .is_some_and(|id| audience.prompt == Some(id) || audience.held.has_message(id))
            || is_own
                && has_no_transcript
                && Some(day.to_datetime(entry.time)) > audience.has_own_since;
        if !is_held {
            let own_branch = || own_branch.get_or_init(|| home.branch_at(place)).as_deref();
            let other_branch =
                entry.origin.branch.as_deref().filter(|&branch| {
                    !is_own && place.git.is_some() && Some(branch) != own_branch()
                });
            if other_branch.is_some_and(|branch| audience.held.lists(held::NAMED, Id::of(branch))) {
                return;
            }
            today.add(entry.id_on(day), &entry, is_own, other_branch);
        }
    };
    let logs = Logs::as_stored(home)?;
    let read = |day, from, visit: &mut dyn FnMut(Entry)| {
        log::read_clipped(&home.log(day), from, logs.for_entries(day, visit))
    };
    let since = home.env.now.datetime().saturating_sub(SAME_SITTING);
    if is_first && from.offset == 0 && since.date() < day {
        let tail = log::tail(&home.log(since.date()), MOST_READ).unwrap_or_default();
        read(since.date(), tail, &mut |entry| {
            if entry.time >= since.time() {
                take(since.date(), entry);
            }
        })?;
    }
    let was_skipped = |id: &Id| audience.held.lists(held::SKIPPED, *id);
    let mut still_skipped: Vec<_> = unconfirmed.0.iter().copied().filter(was_skipped).collect();
    let mut late = Vec::new();
    // The mark has moved past a prompt that has been confirmed since.
    if !is_first
        && held::id_list(still_skipped.iter().copied()).len()
            < audience.held.version(held::SKIPPED).map_or(0, str::len)
    {
        read(day, Mark::default(), &mut |entry| {
            if let Some(id) = entry.id().filter(|id| was_skipped(id) && !still_skipped.contains(id))
            {
                late.push(id);
                take(day, entry);
            }
        })?;
    }
    let covered = read(day, from, &mut |entry| {
        if entry.id().is_none_or(|id| !late.contains(&id) && !still_skipped.contains(&id)) {
            take(day, entry);
        }
    })?;
    today.end = covered.end;
    today.skipped.append(&mut still_skipped);
    Ok((today, others_spoke))
}

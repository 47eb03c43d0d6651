//! Keeps how the last sync went, for `doctor`, and for the next hook to tell if it ran by itself.

use anyhow::Result;

use super::{LastSync, Report, stored};
use crate::home::{Home, Lock};
use crate::id::Id;
use crate::trace::OrTrace;
use crate::{log, text};

pub fn is_automatic(home: &Home) -> bool {
    home.config.syncs_by_itself
        && !home.is_dry_run()
        && stored::remote(home).is_ok_and(|remote| remote.is_some())
}

pub fn note_outcome(
    home: &Home,
    result: Result<&Report, &anyhow::Error>,
    is_unattended: bool,
) -> Result<()> {
    let lock = log::lock(home)?;
    let mut outcome = LastSync::load(home);
    let failure =
        result.map_or_else(|error| Some(text::one_line(&format!("{error:#}"))), Report::shortfall);
    let failure = failure.map(|cause| (home.now(), home.filter.apply(cause)));
    // One warning is enough until a sync has worked again.
    let is_news = outcome.failure.is_none();
    if !is_unattended {
        outcome.untold.clear();
    } else if is_news && let Some((_, cause)) = &failure {
        outcome
            .untold
            .push(format!("the last sync failed: {cause}. `klaus-hook sync` tries again"));
    } else if failure.is_none() {
        outcome.untold.retain(|line| !line.starts_with("the last sync failed"));
    }
    if let Ok(report) = result {
        let remarks: Vec<_> = report.remarks().into_iter().chain(report.question()).collect();
        let told = std::mem::replace(&mut outcome.remarks, remarks.iter().map(Id::of).collect());
        let news = remarks.iter().filter(|it| is_unattended && !told.contains(&Id::of(it)));
        outcome.untold.extend(news.map(|remark| format!("sync: {remark}")));
    }
    outcome.untold.dedup();
    outcome.succeeded = if result.is_ok() { Some(home.now()) } else { outcome.succeeded };
    LastSync { failure, ..outcome }.save(&lock)
}

pub fn take_news(lock: &Lock) -> Vec<String> {
    let mut outcome =
        if lock.config.syncs_by_itself { LastSync::load(lock) } else { LastSync::default() };
    let news = std::mem::take(&mut outcome.untold);
    if !news.is_empty() {
        outcome.save(lock).or_trace();
    }
    news
}

//! Every merge ends in a purge, so that nothing forgotten or redacted comes back from another machine,
//! a backup or a conflict copy.

use anyhow::Result;

use super::files::SyncedFile;
use super::removed;
use crate::home::owners::{Claim, Owners};
use crate::home::{Caches, Cutoff, Home, LoggedMessage, Unwanted, purge_file};
use crate::id::Id;
use crate::ingest;
use crate::log::{self, Forgotten, ForgottenList, LogFormat, Logs, forgotten};
use crate::trace::OrTrace;

/// All that must not be stored or travel.
pub struct Purge<'a> {
    home: &'a Home,
    logs: Logs<'a>,
    /// The home with its config as it is now, since another machine's may just have arrived.
    pub current: Home,
    has_redacted_secrets: bool,
}

impl<'a> Purge<'a> {
    pub fn open(home: &'a Home) -> Result<Self> {
        let logs = Logs::as_stored(home)?;
        let has_redacted_secrets = logs.has_redacted_secrets();
        Ok(Self { home, logs, current: Home::open(home.env.clone(), false), has_redacted_secrets })
    }

    pub fn is_current(&self) -> bool {
        self.logs.is_current()
    }

    /// `forget` may run at any moment at which we do not hold the lock.
    pub fn keep_current(&mut self) -> Result<()> {
        if !self.logs.is_current() {
            *self = Self::open(self.home)?;
        }
        Ok(())
    }

    /// Empty if all of the file must go.
    pub fn apply(&self, file: &SyncedFile, text: String) -> String {
        if self.logs.hides_nothing() || text.is_empty() {
            return text;
        }
        file.format().purge(self.home, &file.path(&self.home.root), &text, self).unwrap_or_default()
    }

    /// For when something was forgotten elsewhere: purges all but the files that travel.
    pub fn apply_to_rest(&self) -> Result<()> {
        ingest::purge_state(self.home, self)?;
        for (_, path) in log::set_aside(self.home) {
            purge_file(self.home, &LogFormat, &path, self)?;
        }
        removed::purge_removed(self.home, self)
    }
}

impl Unwanted for Purge<'_> {
    fn has_id(&self, id: Id) -> bool {
        self.logs.has_id(id)
    }

    fn has_pin(&self, id: &str) -> bool {
        self.logs.has_pin(id)
    }

    fn has_session(&self, session: &str) -> bool {
        self.logs.has_session(session)
    }

    fn cutoff(&self, label: Option<&str>) -> Option<Cutoff> {
        self.logs.cutoff(label)
    }

    /// The lines are the last to tell which labels were a forgotten remote's, so those are listed first.
    fn strike_claims(&self, owners: &Owners) -> Vec<Claim> {
        let cutoffs = || ForgottenList::open(self.home).and_then(|list| list.cutoffs()).or_trace();
        let more = cutoffs().unwrap_or_default().extended_to(owners);
        forgotten::append(self.home, &Vec::from_iter(more.into_iter().map(Into::into))).or_trace();
        let cutoffs = cutoffs().unwrap_or_default();
        owners.claims().filter(|claim| cutoffs.has_claim(claim)).cloned().collect()
    }

    fn has_branch(&self, branch: &str) -> bool {
        self.logs.has_branch(branch)
    }

    fn has_twin_of(&self, message: &LoggedMessage) -> bool {
        self.logs.has_twin_of(message)
    }

    /// Checkpoints and pins know the twin only by its own id, so that is listed too.
    fn record_twin(&self, id: Id) {
        forgotten::append(self.home, &[Forgotten::Message { id, pending: None }]).or_trace();
    }

    fn has_quote(&self, quote: Id) -> bool {
        self.logs.lists_quote(quote)
    }

    fn redacts(&self) -> bool {
        self.has_redacted_secrets
    }

    fn redact(&self, text: &str) -> Option<String> {
        if self.has_redacted_secrets { self.current.filter.redact(text) } else { None }
    }

    fn redact_command(&self, command: &str) -> Option<String> {
        if self.has_redacted_secrets { self.current.filter.redact_command(command) } else { None }
    }
}

/// The last step of such a purge. The index and half-made rewrites hold copies of text.
pub fn clear_copies(home: &Home) -> Result<()> {
    Caches::clear(&home.lock()?)?;
    home.remove_leftovers()
}

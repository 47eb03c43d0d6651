//! `--project` and `--before`: all that was said up to a moment, in one project or in all.

use jiff::Timestamp;

use crate::home::owners::Claim;
use crate::home::{Cutoff, Home, Place, label};
use crate::log::Forgotten;
use crate::log::forgotten::Past;

pub struct PastOf {
    /// `None` for every project.
    project: Option<Place>,
    /// `None` for all of it, and the project itself.
    before: Option<Timestamp>,
    cutoff: Cutoff,
}

impl PastOf {
    pub fn whole(project: Place) -> Self {
        Self { project: Some(project), before: None, cutoff: Cutoff::EVERYTHING }
    }

    pub fn before(home: &Home, project: Option<Place>, moment: Timestamp) -> Self {
        Self { project, before: Some(moment), cutoff: Cutoff::new(home, moment) }
    }

    pub(super) fn cutoff(&self, label: Option<&str>) -> Option<Cutoff> {
        let has_label = |place: &Place| place.project.own.iter().any(|own| Some(&**own) == label);
        self.project.as_ref().is_none_or(has_label).then_some(self.cutoff)
    }

    pub(super) fn has_claim(&self, claim: &Claim) -> bool {
        self.before.is_none() && self.cutoff(Some(&claim.label)).is_some()
    }

    /// Another machine has the project under labels that are not known here, but which show its remote.
    pub(super) fn lines(&self, home: &Home) -> Vec<Forgotten> {
        let before = self.before.unwrap_or(home.now());
        let line = |of| Past { before, of, with_name: self.before.is_none() }.into();
        let Some(place) = &self.project else { return vec![line(None)] };
        let labels = place.project.own.iter().map(|label| Past::key_of_label(label));
        let remotes = place.remotes.iter().map(|remote| label::hash_of(remote));
        labels.chain(remotes).map(Some).map(line).collect()
    }
}

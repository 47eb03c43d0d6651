//! What `doctor` reports. Each host adds its own findings.

use serde::Serialize;

#[derive(Serialize)]
pub struct Check {
    pub topic: &'static str,
    pub ok: bool,
    pub finding: String,
    pub fix: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Checks(pub Vec<Check>);

impl Checks {
    pub fn fine(&mut self, topic: &'static str, finding: impl Into<String>) {
        self.0.push(Check { topic, ok: true, finding: finding.into(), fix: None });
    }

    pub fn fault(
        &mut self,
        topic: &'static str,
        finding: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.0.push(Check { topic, ok: false, finding: finding.into(), fix: Some(fix.into()) });
    }

    /// Says that all is well with the topic, unless a fault was found in it.
    pub fn otherwise_fine(&mut self, topic: &'static str, finding: impl Into<String>) {
        if self.0.iter().all(|check| check.topic != topic || check.ok) {
            self.fine(topic, finding);
        }
    }

    pub fn faults(&self) -> usize {
        self.0.iter().filter(|check| !check.ok).count()
    }
}

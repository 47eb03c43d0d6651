//! What a search asks for, and what its filters admit.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use jiff::civil::Date;

use super::{DocumentId, Exchange, WantedFile};
use crate::home::Scope;
use crate::log::ShownEntry;

pub struct SearchRequest<'a> {
    pub query: &'a str,
    /// Only exchanges that edited this file or name it.
    pub file: Option<WantedFile>,
    pub scope: &'a Scope,
    pub days: RangeInclusive<Date>,
    pub host: Option<HostFilter<'a>>,
    /// Only these, which are those of a branch.
    pub sessions: Option<BTreeSet<String>>,
    pub only_commands: bool,
    /// Ranks by meaning too, if `embed` has been run. No hook may ask for that.
    pub uses_meaning: bool,
    pub limit: usize,
}

impl<'a> SearchRequest<'a> {
    /// With no filter but the scope.
    pub fn new(query: &'a str, scope: &'a Scope, limit: usize) -> Self {
        Self {
            query,
            file: None,
            scope,
            days: Date::MIN..=Date::MAX,
            host: None,
            sessions: None,
            only_commands: false,
            uses_meaning: false,
            limit,
        }
    }

    pub fn admits(&self, exchange: &Exchange) -> bool {
        let ShownEntry { date, host, session, .. } = &exchange.entries[0];
        self.days.contains(date)
            && self
                .host
                .as_ref()
                .is_none_or(|wanted| host.as_deref().unwrap_or(wanted.default) == wanted.name)
            && self.sessions.as_ref().is_none_or(|wanted| {
                session.as_ref().is_some_and(|session| wanted.contains(session))
            })
    }

    pub fn admits_document(&self, document: DocumentId) -> bool {
        document.day().map_or(self.host.is_none(), |day| self.admits_day(day))
    }

    pub fn admits_day(&self, day: Date) -> bool {
        self.days.contains(&day) && self.host.as_ref().is_none_or(|host| host.days.contains(&day))
    }
}

/// Keeps the exchanges of one host.
pub struct HostFilter<'a> {
    pub name: &'a str,
    /// The host of the entries that name none.
    pub default: &'a str,
    /// The days on which it spoke. The index knows no hosts, so these spare reading the others.
    pub days: BTreeSet<Date>,
}

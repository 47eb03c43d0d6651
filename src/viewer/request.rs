//! What a page is asked, and what it can answer.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::MutexGuard;

use anyhow::{Error, Result, anyhow};
use axum::http::StatusCode;
use derive_more::Display;
use itertools::Itertools;
use jiff::civil::Date;
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::overview::{Overview, ProjectSummary};
use super::{Site, layout, outcome};
use crate::home::{Busy, Environment, Home, Place, Scope};
use crate::sessions::UnknownId;
use crate::sync::Thoroughness;
use crate::{opening, projects};

const UNSAFE_IN_ADDRESS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'~');

pub struct Request<'a> {
    pub site: &'a Site,
    /// The path of the home page.
    pub root: &'a str,
    /// For a GET it holds back every write.
    pub home: Home,
    /// Of the query, or of the form that was posted.
    fields: HashMap<String, String>,
    /// A refresh looks at every log, so a page makes only one.
    has_refreshed_overview: Cell<bool>,
}

impl<'a> Request<'a> {
    pub fn open(site: &'a Site, root: &'a str, fields: &[u8], may_write: bool) -> Result<Self> {
        let fit = opening::for_command(Environment::read()?, false, Thoroughness::Changed);
        let mut home = if may_write { fit } else { Home::open(fit.env, true) };
        // A project that the person picks means that project.
        home.config.all_projects = false;
        home.is_read_by_person = true;
        Ok(Self {
            site,
            root,
            home,
            fields: serde_urlencoded::from_bytes(fields).map_err(Trouble::bad_request)?,
            has_refreshed_overview: Cell::new(false),
        })
    }

    /// `None` if it is absent or blank.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn number(&self, name: &str) -> Result<Option<usize>> {
        let parse = |value: &str| {
            value.parse::<u32>().map_err(|_| {
                Trouble::bad_request(format!("`{name}` in the address must be a number."))
            })
        };
        self.field(name).map(|value| Ok(parse(value)? as usize)).transpose()
    }

    pub fn day(&self, name: &str) -> Result<Option<Date>> {
        self.field(name)
            .map(|day| self.home.day_named(day).map_err(Trouble::bad_request))
            .transpose()
    }

    /// The days from `since` to `until`.
    pub fn days(&self) -> Result<RangeInclusive<Date>> {
        let days =
            self.day("since")?.unwrap_or(Date::MIN)..=self.day("until")?.unwrap_or(Date::MAX);
        if days.is_empty() {
            Err(Trouble::bad_request(
                "The From day is after the To day. Swap them, or leave one out.",
            ))
        } else {
            Ok(days)
        }
    }

    /// Every project with a conversation or a pin. Fails if the address names another.
    pub fn projects(&self) -> Result<Vec<ProjectSummary>> {
        let projects = self.overview()?.projects(&self.home);
        let scope = self.scope();
        let is_known = |name: &&str| {
            projects.iter().any(|project| scope.admits(Some(&project.name)))
                || self.place_named(name).is_ok()
        };
        match self.field("project").filter(|name| !is_known(name)) {
            Some(name) => Err(Trouble::not_found(format!(
                "There is no project named {name}. The home page lists them all."
            ))),
            None => Ok(projects),
        }
    }

    pub fn place_named(&self, project: &str) -> Result<Place> {
        projects::named(&self.home, project.as_ref()).map_err(Trouble::not_found)
    }

    /// The project that the address names, or all.
    pub fn scope(&self) -> Scope {
        let Some(label) = self.field("project") else { return Scope::All };
        let mut labels = self.place_named(label).map(|place| place.project.own).unwrap_or_default();
        labels.push(label.to_owned());
        Scope::Only(labels)
    }

    pub fn overview(&self) -> Result<MutexGuard<'a, Overview>> {
        let mut overview = self
            .site
            .overview
            .lock()
            .map_err(|_| anyhow!("an earlier page failed; start the viewer again"))?;
        if !self.has_refreshed_overview.replace(true) {
            overview.refresh(&self.home)?;
        }
        Ok(overview)
    }

    /// An address with these fields. Those that are `None` are left out.
    pub fn link(&self, path: &[&str], fields: &[(&str, Option<&str>)]) -> String {
        let encode = |text| utf8_percent_encode(text, UNSAFE_IN_ADDRESS).to_string();
        let query: Vec<_> = fields
            .iter()
            .filter_map(|&(name, value)| Some(format!("{name}={}", encode(value?))))
            .collect();
        let path = path.iter().map(|part| encode(part)).join("/");
        format!("{}{path}{}{}", self.root, if query.is_empty() { "" } else { "?" }, query.join("&"))
    }

    /// One that stays in the project which this page is about.
    pub fn link_in_project(&self, path: &[&str], fields: &[(&str, Option<&str>)]) -> String {
        self.link(path, &[&[("project", self.field("project"))], fields].concat())
    }

    /// To an entry among those of its day.
    pub fn link_to_entry(&self, day: Date, id: &str) -> String {
        format!(
            "{}#{}",
            self.link(&["day", &day.to_string()], &[("entry", Some(id))]),
            utf8_percent_encode(id, UNSAFE_IN_ADDRESS)
        )
    }

    /// `section` is the link of the top bar to mark.
    pub fn page(&self, section: &str, title: &str, content: Markup) -> Result<Reply> {
        Ok(Reply::Page(
            StatusCode::OK,
            layout::page(
                self.root,
                section,
                title,
                &self.home.problems,
                html! { (outcome::line(self)) (content) },
            ),
        ))
    }
}

pub enum Reply {
    Page(StatusCode, Markup),
    Style(&'static str),
    SeeOther(String),
}

impl Reply {
    pub fn of_error(root: &str, error: &Error) -> Self {
        let (status, title) = match error.downcast_ref::<Trouble>() {
            Some(Trouble(StatusCode::NOT_FOUND, _)) => (StatusCode::NOT_FOUND, "Nothing here"),
            Some(Trouble(status, _)) => (*status, "That did not work"),
            None if error.is::<UnknownId>() => (StatusCode::NOT_FOUND, "Nothing here"),
            None if error.is::<Busy>() => (StatusCode::SERVICE_UNAVAILABLE, "The memory is busy"),
            None => (StatusCode::INTERNAL_SERVER_ERROR, "That did not work"),
        };
        let content = html! {
            section.notice {
                h1 { (title) }
                p { (layout::sentence(&format!("{error:#}"))) }
                p { "Go back and try again, or start from " a href=(root) { "home" } "." }
            }
        };
        Self::Page(status, layout::page(root, "", title, &[], content))
    }
}

/// A fault in what was asked.
#[derive(Debug, Display)]
#[display("{_1}")]
pub struct Trouble(StatusCode, String);

impl Trouble {
    pub fn bad_request(cause: impl fmt::Display) -> Error {
        Self(StatusCode::BAD_REQUEST, format!("{cause:#}")).into()
    }

    pub fn not_found(cause: impl fmt::Display) -> Error {
        Self(StatusCode::NOT_FOUND, format!("{cause:#}")).into()
    }
}

impl std::error::Error for Trouble {}

//! `projects.txt`: whose words each label stands for. An owner is a git remote, one checkout, or a
//! folder outside git.
//!
//! A repository sees the labels that its remote or its checkout owns, and no others. So the clones
//! of a remote are one project, and sharing a path joins nothing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Home, Place, label};
use crate::text;

const TITLE: &str = "# klaus v=1: a git remote or a checkout, and a project whose words it owns.\n";

/// How the name of a checkout starts.
pub const CHECKOUT: &str = "checkout:";
/// How the name of a folder outside git starts.
pub const FOLDER: &str = "folder:";

/// One line of the file.
#[derive(Clone, Debug)]
pub struct Claim {
    pub owner: String,
    pub label: String,
    /// When the line was written, in Unix milliseconds. A project that is used again after it was
    /// forgotten keeps its newer lines.
    pub at: i64,
}

impl PartialEq for Claim {
    fn eq(&self, other: &Self) -> bool {
        self.owner == other.owner && self.label == other.label
    }
}

impl Claim {
    pub fn new(owner: &str, label: &str) -> Self {
        Self { owner: owner.to_owned(), label: label.to_owned(), at: 0 }
    }

    pub fn parse(line: &str) -> Option<Self> {
        let (owner, rest) = line.trim().split_once(char::is_whitespace)?;
        let at = rest.rsplit_once(" at=").and_then(|(_, at)| at.parse().ok()).unwrap_or(0);
        let claim = Self::new(&text::percent_decode(owner), &label::decode(rest.trim_start()));
        (!owner.starts_with('#')).then_some(Self { at, ..claim })
    }

    pub fn is_by_repository(&self) -> bool {
        !self.owner.starts_with(FOLDER)
    }

    pub fn is_by_remote(&self) -> bool {
        self.is_by_repository() && !self.owner.starts_with(CHECKOUT)
    }

    /// Its label is a path alone: it is from before labels had ids, from outside git, or typed by hand.
    pub fn is_bare(&self) -> bool {
        label::split(&self.label).1.is_none()
    }
}

/// The claims, by the path of their label and then in the file's order.
#[derive(Default)]
pub struct Owners(BTreeMap<String, Vec<Claim>>);

/// The labels that a repository sees.
#[derive(Default)]
pub struct Holdings {
    pub own: Vec<String>,
    /// Bare labels that another repository may own as well.
    pub disputed: Vec<String>,
}

impl Owners {
    pub fn load(home: &Home) -> Result<Self> {
        Ok(Self::parse(&home.read_text(&home.projects())?.unwrap_or_default()))
    }

    pub fn parse(file: &str) -> Self {
        let mut owners = Self::default();
        for claim in file.lines().filter_map(Claim::parse) {
            owners.0.entry(label::path(&claim.label).to_owned()).or_default().push(claim);
        }
        owners
    }

    /// Returns whether it is new.
    pub fn add(&mut self, claim: &Claim) -> bool {
        let at_path = self.0.entry(label::path(&claim.label).to_owned()).or_default();
        let is_new = !at_path.contains(claim);
        at_path.extend(is_new.then(|| claim.clone()));
        is_new
    }

    pub fn claims(&self) -> impl DoubleEndedIterator<Item = &Claim> {
        self.0.values().flatten()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn at(&self, path: &str) -> &[Claim] {
        self.0.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn on(&self, label: &str) -> impl Iterator<Item = &Claim> {
        self.at(label::path(label)).iter().filter(move |claim| claim.label == label)
    }

    /// Who owns the bare label. If no line says, it is whichever repositories were at that path.
    fn on_bare(&self, path: &str) -> Vec<&Claim> {
        let explicit: Vec<_> = self.on(path).collect();
        if explicit.is_empty() { self.at(path).iter().collect() } else { explicit }
    }

    /// What the repository with these names sees. `paths` are those of its own folder, which is the
    /// only place where a disputed label is seen.
    pub fn held_by(&self, names: &[String], paths: &[String]) -> Holdings {
        let claims = || self.claims().filter(|claim| names.contains(&claim.owner));
        let labels: BTreeSet<_> =
            claims().filter(|claim| !claim.is_bare()).map(|claim| &*claim.label).collect();
        // Another name that owns one of the same labels is another spelling or checkout of ours.
        let kin: BTreeSet<_> = self
            .claims()
            .filter(|claim| labels.contains(&*claim.label))
            .map(|claim| &claim.owner)
            .chain(names)
            .collect();
        let mut held = Holdings::default();
        held.own.extend(labels.iter().map(|label| (*label).to_owned()));
        let bare: BTreeSet<_> = claims()
            .map(|claim| label::path(&claim.label))
            .chain(paths.iter().map(String::as_str))
            .collect();
        for path in bare {
            let owners = self.on_bare(path);
            if !owners.is_empty() && owners.iter().all(|claim| !names.contains(&claim.owner)) {
                continue;
            }
            if owners.iter().all(|claim| !claim.is_by_repository() || kin.contains(&claim.owner)) {
                held.own.push(path.to_owned());
            } else if paths.iter().any(|own| own == path) {
                held.disputed.push(path.to_owned());
            }
        }
        held
    }

    /// The latest claim of each repository that was at this path.
    pub fn repositories_at(&self, path: &str) -> Vec<&Claim> {
        let claims = self.at(path);
        let mut latest = Vec::new();
        let mut met = BTreeSet::new();
        let (bare, with_id): (Vec<_>, Vec<_>) = claims
            .iter()
            .rev()
            .filter(|claim| claim.is_by_repository())
            .partition(|it| it.is_bare());
        for claim in with_id.into_iter().chain(bare) {
            let names: Vec<_> = if claim.is_bare() {
                vec![&claim.owner]
            } else {
                self.on(&claim.label).map(|same| &same.owner).collect()
            };
            if names.iter().all(|name| !met.contains(name)) {
                let by_remote = self.on(&claim.label).find(|same| same.is_by_remote());
                latest.push(by_remote.filter(|_| !claim.is_bare()).unwrap_or(claim));
            }
            met.extend(names);
        }
        latest
    }

    /// The repositories that may own the bare label, if there are several.
    pub fn rivals_for(&self, path: &str) -> Vec<&Claim> {
        let owners = self.on_bare(path);
        let mut rivals = self.repositories_at(path);
        rivals.retain(|rival| owners.iter().any(|claim| claim.owner == rival.owner));
        if rivals.len() > 1 { rivals } else { Vec::new() }
    }
}

/// Keeps what finding the project found out. It does not wait for the lock, since a line that is
/// lost is written again.
pub fn record(home: &Home, place: &Place) -> Result<()> {
    if place.unrecorded.is_empty() || home.config.privacy_unreadable {
        return Ok(());
    }
    add_claims(home, &place.unrecorded)
}

/// Adds those that the file lacks.
pub fn add_claims(home: &Home, claims: &[Claim]) -> Result<()> {
    let mut known = Owners::load(home)?;
    let line = |claim: &Claim| {
        let (owner, label) = (text::encode_field(&claim.owner), label::encode(&claim.label));
        format!("{owner} {label} at={}\n", home.now().as_millisecond())
    };
    let new = claims.iter().filter(|claim| known.add(claim));
    home.disk.append(&home.projects(), TITLE, &new.map(line).collect::<String>())
}

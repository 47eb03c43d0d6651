//! Stands in for the encoder in a build without the `semantic` feature.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::home::Environment;
use crate::id::Id;

pub enum Encoder {}

const ABSENT: &str = "this klaus-hook was built without search by meaning; take a released binary, or add `--features semantic` to `cargo install`";

pub fn ensure_built_in() -> Result<()> {
    bail!(ABSENT)
}

pub fn fetch(_: &str, _: &Environment, _: &dyn Fn(usize, usize)) -> Result<PathBuf> {
    bail!(ABSENT)
}

pub fn version_of(_: &Path) -> Id {
    Id::default()
}

impl Encoder {
    pub fn load(_: &Path) -> Result<Self> {
        bail!(ABSENT)
    }

    pub fn query(&self, _: &str) -> Result<Vec<f32>> {
        match *self {}
    }

    pub fn passages(&self, _: &[&str]) -> Result<Vec<Vec<f32>>> {
        match *self {}
    }
}

//! Search by meaning: a vector for each exchange, made by a local model. No hook comes here.

mod blend;
mod vectors;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow, ensure};

use serde::{Deserialize, Serialize};

pub use self::blend::blend;
pub use self::vectors::exchange_versions;
use self::vectors::{ExchangeVersion, Vector, Vectors};
use super::{ExchangeKey, ExchangeReader, Index, with_whole_index};
use crate::encoder::{self, Encoder};
use crate::home::{Caches, Home, Lock, Scope, state};
use crate::id::Id;
use crate::log::Role;
use crate::text;
use crate::trace::OrTrace;

pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// How many new exchanges a search embeds before it answers.
const MOST_BEFORE_SEARCH: usize = 24;
/// How many `embed` does between two saves, and so may lose when it is stopped.
const SLICE: usize = 256;

/// What is embedded of an exchange, in characters.
const OF_PROMPT: usize = 250;
const OF_REPLY: usize = 600;

/// The model that `embed` was given.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub name: String,
    folder: PathBuf,
    version: Id,
}

/// How much is embedded.
pub struct Coverage {
    pub embedded: usize,
    pub all: usize,
}

/// A process that stays keeps its model and its vectors.
static LOADED: Mutex<Option<(Model, Encoder, Vectors)>> = Mutex::new(None);

fn model_path(home: &Home) -> PathBuf {
    home.local_folder().join("model")
}

impl Model {
    /// `None` while search by meaning is off.
    pub fn in_use(home: &Home) -> Option<Self> {
        state::load(home, &model_path(home))
    }

    /// Takes a folder, or fetches a model by its name. It is tried before it takes another's place.
    pub fn choose(home: &Home, name: &str, progress: &dyn Fn(usize, usize)) -> Result<Self> {
        encoder::ensure_built_in()?;
        let attempt = || {
            let local = home.env.resolve(name);
            let (name, folder) = if local.is_dir() {
                (local.to_string_lossy().into_owned(), local)
            } else {
                (name.to_owned(), encoder::fetch(name, &home.env, progress)?)
            };
            let vector = Encoder::load(&folder)?.query("a first try")?;
            ensure!(vector.iter().all(|value| value.is_finite()), "its weights are damaged");
            Ok(Self { name, version: encoder::version_of(&folder), folder })
        };
        let model = attempt()
            .with_context(|| format!("cannot use the model {}", text::excerpt(name, 200)))?;
        let lock = home.lock()?;
        if Self::in_use(home).is_none_or(|old| old.version != model.version) {
            switch_off(&lock)?;
        }
        state::save(&lock, &model_path(home), &model)?;
        Ok(model)
    }

    /// Fails if its vectors could not be compared with those that are kept.
    pub fn ensure_unchanged(&self) -> Result<()> {
        encoder::ensure_built_in()?;
        ensure!(
            encoder::version_of(&self.folder) == self.version,
            "the model {} is missing or has changed; run `klaus-hook embed`",
            self.name
        );
        Ok(())
    }

    fn with_loaded<T>(&self, work: impl FnOnce(&Encoder, &mut Vectors) -> Result<T>) -> Result<T> {
        self.ensure_unchanged()?;
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let (_, encoder, vectors) = match loaded.take().filter(|(model, ..)| model == self) {
            Some(same) => loaded.insert(same),
            None => {
                let damaged = |error| {
                    anyhow!(
                        "the model {} is damaged ({error:#}); run `klaus-hook embed`",
                        self.name
                    )
                };
                loaded.insert((
                    self.clone(),
                    Encoder::load(&self.folder).map_err(damaged)?,
                    Vectors::new(self.version),
                ))
            }
        };
        work(encoder, vectors)
    }

    /// Embeds all that is left, newest first. Returns how many that were.
    pub fn embed_all(&self, home: &Home, progress: &dyn Fn(usize, usize)) -> Result<usize> {
        let caches = Caches::open(home);
        let exchanges =
            with_whole_index(home, &|_| {}, |index| exchange_versions(index, |_| true, &|_| true))?;
        self.with_loaded(|encoder, vectors| {
            let missing = vectors.load_for(home, &exchanges);
            for (number, slice) in missing.chunks(SLICE).enumerate() {
                progress(number * SLICE, missing.len());
                let texts = with_whole_index(home, &|_| {}, |index| texts_of(home, index, slice))?;
                vectors.add(embed(encoder, texts)?);
                vectors
                    .save(&caches, slice, &exchanges)
                    .context("cannot save the vectors; those so far are kept, so run this again")?;
            }
            Ok(missing.len())
        })
    }

    pub fn coverage(&self, home: &Home) -> Result<Coverage> {
        let exchanges =
            with_whole_index(home, &|_| {}, |index| exchange_versions(index, |_| true, &|_| true))?;
        let missing = Vectors::new(self.version).load_for(home, &exchanges).len();
        Ok(Coverage { embedded: exchanges.len() - missing, all: exchanges.len() })
    }

    /// The cosine of the query with each wanted exchange that has a vector, in their order.
    pub fn similarities(
        &self,
        home: &Home,
        index: &Index,
        query: &str,
        wanted: &[ExchangeVersion],
    ) -> Result<Vec<(ExchangeKey, f32)>> {
        let caches = Caches::open(home);
        self.with_loaded(|encoder, vectors| {
            let mut new = vectors.load_for(home, wanted);
            new.truncate(MOST_BEFORE_SEARCH);
            if !new.is_empty() {
                vectors.add(embed(encoder, texts_of(home, index, &new)?)?);
                let is_new =
                    |document| new.iter().any(|exchange| exchange.key.document == document);
                vectors
                    .save(&caches, &new, &exchange_versions(index, is_new, &|_| true)?)
                    .or_trace();
            }
            let query = Vector::of(&encoder.query(query)?);
            Ok(wanted
                .iter()
                .filter_map(|exchange| {
                    Some((exchange.key, vectors.get(exchange.content)?.cosine(&query)))
                })
                .collect())
        })
    }
}

/// Removes the vectors. The model stays in the cache, which other programs share.
pub fn switch_off(lock: &Lock) -> Result<()> {
    lock.remove(&model_path(lock))?;
    lock.remove_folder(&state::vectors_folder(lock))
}

/// The start of each one's prompt and of its last reply, by its content's hash.
fn texts_of(
    home: &Home,
    index: &Index,
    exchanges: &[ExchangeVersion],
) -> Result<Vec<(Id, String)>> {
    let mut reader = ExchangeReader::new(home, index, &Scope::All)?;
    let mut texts = Vec::new();
    for wanted in exchanges {
        // The log may have been edited since the exchange was listed.
        if vectors::content_of(reader.rows_of_exchange(wanted.key)?) != wanted.content {
            continue;
        }
        let Some(exchange) = reader.read(wanted.key)? else { continue };
        let reply = exchange.entries[1..].iter().rfind(|entry| entry.role == Role::Assistant);
        let reply = reply.map(|reply| text::excerpt(&reply.text, OF_REPLY)).unwrap_or_default();
        let room = if reply.is_empty() { OF_PROMPT + OF_REPLY } else { OF_PROMPT };
        texts.push((
            wanted.content,
            format!("{}\n{reply}", text::excerpt(&exchange.entries[0].text, room)),
        ));
    }
    Ok(texts)
}

fn embed(
    encoder: &Encoder,
    texts: Vec<(Id, String)>,
) -> Result<impl Iterator<Item = (Id, Vector)>> {
    let vectors =
        encoder.passages(&texts.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>())?;
    Ok(texts.into_iter().zip(vectors).map(|((content, _), vector)| (content, Vector::of(&vector))))
}

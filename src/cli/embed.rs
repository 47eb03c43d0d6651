//! `embed`

use anyhow::Result;

use super::terminal::{self, harmless, say};
use crate::search::meaning::{self, DEFAULT_MODEL, Model};
use crate::text::count;

/// Have search go by meaning too, with a model on this machine
///
/// It fetches the model once, and embeds the history, newest first. It can be stopped, and goes on where it was. No text leaves the machine.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook embed\n  klaus-hook embed sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2\n  klaus-hook embed --off"
)]
pub struct Embed {
    /// A name on Hugging Face, or a folder [default: the one in use, or else sentence-transformers/all-MiniLM-L6-v2]
    model: Option<String>,
    /// Remove the vectors, and search by words alone
    #[arg(long, conflicts_with = "model")]
    off: bool,
}

impl Embed {
    pub fn run(self) -> Result<()> {
        let home = super::open(false)?;
        if self.off {
            meaning::switch_off(&home.lock()?)?;
            return Ok(say!("The vectors are removed, and search goes by words alone.")?);
        }
        let name = self.model.or_else(|| Some(Model::in_use(&home)?.name));
        let steps = terminal::Steps::default();
        let model =
            Model::choose(&home, name.as_deref().unwrap_or(DEFAULT_MODEL), &|done, size| {
                steps.show("Fetching, in MB", done >> 20, size >> 20)
            })?;
        let new = model.embed_all(&home, &|done, all| steps.show("Embedding", done, all))?;
        drop(steps);
        Ok(say!(
            "Embedded {} with {}. Search now goes by meaning too.",
            count(new, "new exchange"),
            harmless(&model.name)
        )?)
    }
}

//! A local sentence encoder, which turns a text into a vector that stands for its meaning. It reads
//! the folders that sentence-transformers saves, and knows nothing of the memory.

mod bert;
mod hub;
mod hub_settings;
mod settings;
mod weights;

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;
use tokenizers::{EncodeOptions, Tokenizer, TruncationParams};

use self::bert::Bert;
pub use self::hub::fetch;
use self::settings::ModelSettings;
use crate::home::file_version;
use crate::id::Id;

const WEIGHTS: &str = "model.safetensors";
const TOKENIZER: &str = "tokenizer.json";
const CONFIG: &str = "config.json";
const MODULES: &str = "modules.json";
const POOLING: &str = "1_Pooling/config.json";
/// Only some models have these.
const PROMPTS: &str = "config_sentence_transformers.json";
const LIMITS: &str = "sentence_bert_config.json";

/// An exchange says what it is about at its start, and longer texts ranked no better.
const MOST_TOKENS: usize = 128;
/// Enough rows to make the matrix products efficient, and few enough to stay in a core's cache.
const TEXTS_IN_BATCH: usize = 4;

pub struct Encoder {
    tokenizer: Tokenizer,
    bert: Bert,
    settings: ModelSettings,
}

/// Fails only in `absent.rs`, which stands in for this module in a build without it.
pub fn ensure_built_in() -> Result<()> {
    Ok(())
}

/// Changes with any of the model's files, without reading them.
pub fn version_of(folder: &Path) -> Id {
    let versions =
        [WEIGHTS, TOKENIZER, CONFIG, POOLING].map(|name| file_version(&folder.join(name)));
    Id::of(format!("{versions:?}"))
}

impl Encoder {
    pub fn load(folder: &Path) -> Result<Self> {
        let settings = ModelSettings::read(folder)?;
        let bert = Bert::load(&folder.join(WEIGHTS), &settings.shape)
            .with_context(|| format!("cannot use {WEIGHTS}"))?;
        let tokenizer = tokenizers::from_file(folder.join(TOKENIZER))
            .map_err(|error| anyhow!("cannot use {TOKENIZER}: {error}"))?;
        Ok(Self { tokenizer, bert, settings })
    }

    /// Each vector has the length 1.
    pub fn query(&self, text: &str) -> Result<Vec<f32>> {
        Ok(self.encode(&self.settings.query_prefix, &[text])?.remove(0))
    }

    /// On all cores.
    pub fn passages(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let batches = texts
            .par_chunks(TEXTS_IN_BATCH)
            .map(|batch| self.encode(&self.settings.passage_prefix, batch));
        Ok(batches.collect::<Result<Vec<_>>>()?.concat())
    }

    fn encode(&self, prefix: &str, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let mut limit = TruncationParams::default();
        limit.max_length = self.settings.most_tokens.min(MOST_TOKENS);
        let options = EncodeOptions::default().without_padding().with_truncation(limit);
        let tokens_of = |text: &&str| {
            let encodings = self.tokenizer.encode(format!("{prefix}{text}"), &options).wait();
            Ok(encodings
                .map_err(|error| anyhow!(error))?
                .iter()
                .flat_map(|encoding| encoding.ids().to_vec())
                .collect())
        };
        let sequences: Vec<Vec<u32>> = texts.iter().map(tokens_of).collect::<Result<_>>()?;
        let states = self.bert.run(&sequences)?;
        let width = self.settings.shape.hidden_size;
        let mut tokens = states.chunks(width);
        let pool = |sequence: &Vec<u32>| {
            let own: Vec<_> = tokens.by_ref().take(sequence.len()).collect();
            let pooled =
                if self.settings.pools_first_token { &own[..own.len().min(1)] } else { &own[..] };
            let sum: Vec<f32> =
                (0..width).map(|at| pooled.iter().map(|token| token[at]).sum()).collect();
            let length =
                sum.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            sum.into_iter().map(|value| value / length).collect()
        };
        Ok(sequences.iter().map(pool).collect())
    }
}

#[test]
#[ignore = "fetches models"]
fn the_vectors_are_those_of_sentence_transformers() {
    let reference: serde_json::Value =
        serde_json::from_str(include_str!("../../tests/fixtures/vectors.json")).unwrap();
    let home =
        crate::home::Home::for_test(&Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tmp"));
    for (model, vectors) in reference["vectors"].as_object().unwrap() {
        let encoder = Encoder::load(&fetch(model, &home.env, &|_, _| {}).unwrap()).unwrap();
        let texts: Vec<_> = reference["texts"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|text| text.as_str())
            .collect();
        let ours = [vec![encoder.query(texts[0]).unwrap()], encoder.passages(&texts[1..]).unwrap()]
            .concat();
        for (number, ours) in ours.iter().enumerate() {
            let hex = vectors[number].as_str().unwrap();
            let theirs: Vec<_> = (0..ours.len())
                .map(
                    |at| f32::from(u8::from_str_radix(&hex[2 * at..2 * at + 2], 16).unwrap() as i8),
                )
                .collect();
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let cosine = dot(ours, &theirs) / dot(&theirs, &theirs).sqrt();
            assert!(cosine > 0.999, "{model}, text {number}: {cosine}");
        }
    }
}

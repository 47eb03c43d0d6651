//! What a model's small files say: its shape, its pooling, and the prefixes that it was trained with.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{CONFIG, LIMITS, MODULES, POOLING, PROMPTS};

pub struct ModelSettings {
    pub shape: Dimensions,
    /// Otherwise it takes the mean of all tokens.
    pub pools_first_token: bool,
    pub most_tokens: usize,
    pub query_prefix: String,
    pub passage_prefix: String,
}

#[derive(Clone, Deserialize)]
pub struct Dimensions {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub layer_norm_eps: f32,
    /// RoBERTa numbers its tokens from after its padding token.
    #[serde(skip)]
    pub first_position: usize,
}

impl ModelSettings {
    pub fn read(folder: &Path) -> Result<Self> {
        let config: Value = read(folder, CONFIG)?;
        ensure!(
            folder.join(MODULES).exists(),
            "it is no sentence encoder, since it has no {MODULES}"
        );
        let first_position = match config["model_type"].as_str().unwrap_or("unknown") {
            "bert" => 0,
            "roberta" | "xlm-roberta" => config["pad_token_id"].as_u64().unwrap_or(1) as usize + 1,
            other => bail!("its architecture is {other}, and only BERT and RoBERTa are supported"),
        };
        let is_plain = config["hidden_act"] == "gelu"
            && config["position_embedding_type"].as_str().is_none_or(|kind| kind == "absolute");
        ensure!(is_plain, "it is a variant of BERT that is not supported");
        for module in read::<Vec<Value>>(folder, MODULES)? {
            let kind =
                module["type"].as_str().unwrap_or_default().rsplit('.').next().unwrap_or_default();
            ensure!(
                ["Transformer", "Pooling", "Normalize"].contains(&kind),
                "it has a {kind} layer, which is not supported"
            );
        }
        let pooling: Value = read(folder, POOLING)?;
        let pools_by = |old_name: &str, name: &str| {
            pooling[old_name] == true || pooling["pooling_mode"] == name
        };
        let pools_first_token = pools_by("pooling_mode_cls_token", "cls");
        ensure!(
            pools_first_token != pools_by("pooling_mode_mean_tokens", "mean"),
            "its kind of pooling is not supported"
        );

        let shape = Dimensions {
            first_position,
            ..Dimensions::deserialize(&config).with_context(|| format!("{CONFIG} is damaged"))?
        };
        ensure!(
            shape.hidden_size > 0 && shape.hidden_size.is_multiple_of(shape.num_attention_heads),
            "{CONFIG} is damaged"
        );
        let most_tokens = read::<Value>(folder, LIMITS).unwrap_or_default()["max_seq_length"]
            .as_u64()
            .map_or(usize::MAX, |most| most as usize);
        let [query_prefix, passage_prefix] = prefixes(folder);
        Ok(Self { shape, pools_first_token, most_tokens, query_prefix, passage_prefix })
    }
}

/// The E5 models need theirs, but name them only in their model cards.
fn prefixes(folder: &Path) -> [String; 2] {
    let prompts = read::<Value>(folder, PROMPTS).unwrap_or_default()["prompts"].take();
    let prompts: HashMap<String, String> = serde_json::from_value(prompts).unwrap_or_default();
    // In the cache the name is two folders up, above `snapshots` and the commit.
    let name = folder.ancestors().nth(
        if folder.parent().is_some_and(|parent| parent.ends_with("snapshots")) { 2 } else { 0 },
    );
    let name = name.and_then(Path::file_name).unwrap_or_default().to_string_lossy().to_lowercase();
    let is_e5 = name.split(['-', '_']).any(|word| word == "e5");
    [(&["query"][..], "query: "), (&["passage", "document"], "passage: ")].map(|(names, of_e5)| {
        let named =
            names.iter().filter_map(|name| prompts.get(*name)).find(|prefix| !prefix.is_empty());
        named.map_or(if is_e5 { of_e5 } else { "" }, String::as_str).to_owned()
    })
}

fn read<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let bytes = std::fs::read(folder.join(name)).with_context(|| format!("cannot read {name}"))?;
    serde_json::from_slice(&bytes).with_context(|| format!("{name} is damaged"))
}

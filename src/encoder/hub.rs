//! Fetches a model from Hugging Face into the cache that its other clients use. Nothing else in
//! klaus-hook uses the network, but for git in `sync`.
//!
//! The Hub's own crate would bring 200 more into a program that starts before every prompt.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use sha2::{Digest, Sha256};
use ureq::typestate::WithoutBody;
use ureq::{Agent, RequestBuilder};

use super::hub_settings::HubSettings;
use super::settings::ModelSettings;
use super::weights::Weights;
use super::{CONFIG, LIMITS, MODULES, POOLING, PROMPTS, TOKENIZER, WEIGHTS};
use crate::home::{Environment, disk};
use crate::{platform, text};

const MOST_REDIRECTS: usize = 5;

/// A model on the Hub, and its folder in the cache.
struct HubModel<'a> {
    agent: Agent,
    settings: HubSettings,
    name: &'a str,
    folder: PathBuf,
    progress: &'a dyn Fn(usize, usize),
}

/// What the Hub says of a file.
struct HubFile {
    /// Where it is, after the redirects for a model that was renamed.
    address: String,
    commit: String,
    hash: String,
}

/// Returns the model's folder. What the cache has whole is not fetched again, so this works offline
/// the second time. `progress` is told the bytes of a file that have come, and its size.
pub fn fetch(name: &str, env: &Environment, progress: &dyn Fn(usize, usize)) -> Result<PathBuf> {
    ensure!(
        name.split('/').count() <= 2 && name.split('/').all(is_plain),
        "it is neither a folder nor a name on Hugging Face"
    );
    let settings = HubSettings::read(env);
    let folder = settings.cache.join(format!("models--{}", name.replace('/', "--")));
    let snapshot = |commit: &str| folder.join("snapshots").join(commit.trim());
    if let Ok(cached) = fs::read_to_string(folder.join("refs/main")).map(|commit| snapshot(&commit))
        && [CONFIG, MODULES, POOLING, TOKENIZER, WEIGHTS]
            .iter()
            .all(|file| keep_if_sound(&cached.join(file)))
    {
        return Ok(cached);
    }
    ensure!(
        !settings.is_offline,
        "it is not in {}, and HF_HUB_OFFLINE forbids fetching it",
        settings.cache.display()
    );
    let repository =
        HubModel { agent: settings.agent()?, settings, name, folder: folder.clone(), progress };

    let commit = repository
        .list(CONFIG)?
        .context("Hugging Face has no such model, or it needs a token in HF_TOKEN")?
        .commit;
    let model = snapshot(&commit);
    for file in [CONFIG, MODULES, POOLING, PROMPTS, LIMITS] {
        repository.get(file, &model)?;
    }
    // A model that would not do is refused before its large files are fetched.
    ModelSettings::read(&model)?;
    repository.get(TOKENIZER, &model)?;
    repository.get(WEIGHTS, &model)?;
    disk::in_folder(&folder.join("refs"), || fs::write(folder.join("refs/main"), &commit))
        .map_err(cannot_save)?;
    Ok(model)
}

impl HubModel<'_> {
    /// The token goes to the endpoint's own server, and to no other.
    fn authorised(
        &self,
        request: RequestBuilder<WithoutBody>,
        address: &str,
    ) -> RequestBuilder<WithoutBody> {
        match &self.settings.token {
            Some(token) if origin_of(address) == origin_of(&self.settings.endpoint) => {
                request.header("authorization", format!("Bearer {}", token.trim()))
            }
            _ => request,
        }
    }

    /// `None` if there is no such file. A large one lies on another server, which knows no commits, so
    /// redirects are followed only as far as the answer.
    fn list(&self, file: &str) -> Result<Option<HubFile>> {
        let mut address = format!("{}/{}/resolve/main/{file}", self.settings.endpoint, self.name);
        for _ in 0..MOST_REDIRECTS {
            let request = self
                .authorised(self.agent.head(&address), &address)
                .config()
                .max_redirects(0)
                .timeout_global(Some(self.settings.listing_timeout))
                .build();
            let response = request.call().map_err(cannot_fetch)?;
            let header =
                |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
            let plain = |name| {
                Some(header(name)?.trim_start_matches("W/").trim_matches('"').to_owned())
                    .filter(|value| is_plain(value))
            };
            let listing =
                plain("x-repo-commit").zip(plain("x-linked-etag").or_else(|| plain("etag")));
            match (response.status().as_u16(), listing, header("location")) {
                (401 | 403 | 404, ..) => return Ok(None),
                (..=399, Some((commit, hash)), _) => {
                    return Ok(Some(HubFile { address, commit, hash }));
                }
                (300..=399, None, Some(path)) if path.starts_with('/') => {
                    address = format!("{}{path}", origin_of(&address))
                }
                (300..=399, None, Some(other)) if other.starts_with("http") => {
                    address = other.to_owned()
                }
                _ => return Err(cannot_fetch(response.status())),
            }
        }
        Err(cannot_fetch("too many redirects"))
    }

    /// Puts the file into the model's folder, if the Hub has it.
    fn get(&self, file: &str, model: &Path) -> Result<()> {
        let path = model.join(file);
        if keep_if_sound(&path) {
            return Ok(());
        }
        let Some(HubFile { address, hash, .. }) = self.list(file)? else { return Ok(()) };
        let blob = self.folder.join("blobs").join(&hash);
        let partial = blob.with_extension("incomplete");
        self.download(
            &address,
            disk::create(&partial, File::options().append(true)).map_err(cannot_save)?,
        )?;
        fs::rename(partial, &blob).map_err(cannot_save)?;
        // The link is relative, so that the cache can be moved.
        let target = format!("{}blobs/{hash}", "../".repeat(file.split('/').count() + 1));
        disk::in_folder(path.parent().unwrap_or(model), || {
            platform::link_or_move(target.as_ref(), &path)
        })
        .map_err(cannot_save)?;
        ensure!(keep_if_sound(&path), "{file} arrived damaged; run this again");
        Ok(())
    }

    /// Goes on after what `partial` has.
    fn download(&self, address: &str, mut partial: File) -> Result<()> {
        // The last byte is fetched again, since a range may not be empty.
        let from = partial.metadata()?.len().saturating_sub(1);
        let mut response = self
            .authorised(self.agent.get(address), address)
            .header("range", format!("bytes={from}-"))
            .call()
            .map_err(cannot_fetch)?;
        let mut done = match response.status().as_u16() {
            206 => from as usize,
            200 => 0,
            _ => bail!(cannot_fetch(response.status())),
        };
        partial.set_len(done as u64).map_err(cannot_save)?;
        let size = done + response.body().content_length().unwrap_or(0) as usize;
        let mut body = response.body_mut().as_reader();
        let mut chunk = vec![0; 64 << 10];
        while let length @ 1.. = body.read(&mut chunk).map_err(cannot_fetch)? {
            partial.write_all(&chunk[..length]).map_err(cannot_save)?;
            done += length;
            (self.progress)(done, size);
        }
        Ok(())
    }
}

/// The scheme, the host and the port.
fn origin_of(address: &str) -> &str {
    address.match_indices('/').nth(2).map_or(address, |(end, _)| &address[..end])
}

/// Whether it is safe as a part of a path or an address.
fn is_plain(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// The cache names a large file by its hash, and a small one is JSON. One that is damaged is removed.
fn keep_if_sound(path: &Path) -> bool {
    let blob = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let name = blob.file_name().unwrap_or_default().to_string_lossy();
    let is_sound = if name.len() == 64 {
        let mut hash = Sha256::new();
        let read =
            File::open(&blob).and_then(|file| disk::each_chunk(file, |chunk| hash.update(chunk)));
        read.is_ok() && text::hex(&hash.finalize()) == name
    } else if path.ends_with(WEIGHTS) {
        Weights::open(path).is_ok()
    } else {
        fs::read(path)
            .is_ok_and(|bytes| serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok())
    };
    if !is_sound {
        let _ = [&blob, path].map(fs::remove_file);
    }
    is_sound
}

fn cannot_fetch(cause: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("the download failed ({cause}); check the network, and run this again")
}

fn cannot_save(cause: std::io::Error) -> anyhow::Error {
    anyhow!("cannot write the Hugging Face cache ({cause}); make room there, or set HF_HOME")
}

//! The environment variables of Hugging Face's own client, which mean the same here.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use crate::home::{Environment, is_switched_on};

const HUB: &str = "https://huggingface.co";
const USUAL_TIMEOUT_SECONDS: u64 = 10;
/// A longer time would overflow the clock.
const LONGEST_TIMEOUT_SECONDS: u64 = 86_400;

pub struct HubSettings {
    pub endpoint: String,
    pub cache: PathBuf,
    pub is_offline: bool,
    pub token: Option<String>,
    /// For the whole of a question about a file.
    pub listing_timeout: Duration,
    /// For each silence during a download.
    download_timeout: Duration,
    proxy: Option<String>,
    no_proxy: String,
}

impl HubSettings {
    pub fn read(env: &Environment) -> Self {
        let first_of = |names: &[&str]| names.iter().find_map(|name| env.variable(name));
        let under = |variable, folder: &str| Some(env.path_variable(variable)?.join(folder));
        let timeout = |name| {
            let seconds = env.variable(name).and_then(|seconds| seconds.trim().parse().ok());
            let seconds = seconds.filter(|seconds| *seconds > 0).unwrap_or(USUAL_TIMEOUT_SECONDS);
            Duration::from_secs(seconds.min(LONGEST_TIMEOUT_SECONDS))
        };
        let endpoint = env.variable("HF_ENDPOINT").unwrap_or(HUB.into());
        let for_scheme = match endpoint.starts_with("http:") {
            true => ["http_proxy", "HTTP_PROXY"],
            false => ["https_proxy", "HTTPS_PROXY"],
        };
        Self {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            cache: under("HF_HUB_CACHE", "")
                .or_else(|| under("HUGGINGFACE_HUB_CACHE", ""))
                .or_else(|| under("HF_HOME", "hub"))
                .or_else(|| under("XDG_CACHE_HOME", "huggingface/hub"))
                .unwrap_or_else(|| env.resolve("~/.cache/huggingface/hub")),
            is_offline: first_of(&["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"])
                .is_some_and(|value| is_switched_on(&value)),
            token: env.variable("HF_TOKEN"),
            listing_timeout: timeout("HF_HUB_ETAG_TIMEOUT"),
            download_timeout: timeout("HF_HUB_DOWNLOAD_TIMEOUT"),
            proxy: first_of(&for_scheme).or_else(|| first_of(&["all_proxy", "ALL_PROXY"])),
            no_proxy: first_of(&["no_proxy", "NO_PROXY"]).unwrap_or_default(),
        }
    }

    pub fn agent(&self) -> Result<Agent> {
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, and these files are public"
        )]
        let ring = rustls::crypto::ring::default_provider();
        // The system's certificates count, as a company's proxy needs.
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(ring.into());
        let proxy = self.proxy.as_deref().map(|address| self.proxy_at(address)).transpose();
        let config =
            Agent::config_builder()
                .tls_config(tls.build())
                .proxy(proxy.context(
                    "the proxy in https_proxy, http_proxy or all_proxy is no valid address",
                )?)
                .timeout_connect(Some(self.download_timeout))
                .timeout_per_read(Some(self.download_timeout))
                .http_status_as_error(false);
        Ok(config.build().into())
    }

    /// ureq's own reading of the environment would put `all_proxy` before `https_proxy`.
    fn proxy_at(&self, address: &str) -> Result<Proxy, ureq::Error> {
        let parsed = Proxy::new(address)?;
        let mut proxy = Proxy::builder(parsed.protocol()).host(parsed.host()).port(parsed.port());
        if let Some(name) = parsed.username() {
            proxy = proxy.username(name).password(parsed.password().unwrap_or_default());
        }
        self.no_proxy.split(',').fold(proxy, |proxy, host| proxy.no_proxy(host.trim())).build()
    }
}

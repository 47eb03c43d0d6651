//! The viewer: pages that are made on the server, with no script, for a browser on this machine.

mod browsing;
mod conversation;
mod forgetting;
mod guard;
mod inspecting;
mod layout;
mod markdown;
mod overview;
mod pinning;
mod request;
mod searching;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;

use self::overview::{Overview, fill_caches};
use self::request::{Reply, Request, Trouble};
use crate::context::Surroundings;
use crate::home::{Environment, Home};
use crate::trace::OrTrace;

/// Requests block, so each runs on a thread of its own. A few at a time bound the memory.
const MOST_AT_ONCE: usize = 4;

pub struct Viewer {
    listener: TcpListener,
    site: Arc<Site>,
}

struct Site {
    port: u16,
    /// Leads every path. A cookie would also go to every other port of this machine.
    secret: String,
    overview: Mutex<Overview>,
    /// The host of the entries that name none, and what its sessions are like.
    default_host: &'static str,
    surroundings: fn(&Environment) -> Surroundings,
}

impl Viewer {
    /// Port 0 takes any that is free.
    pub fn bind(
        port: u16,
        default_host: &'static str,
        surroundings: fn(&Environment) -> Surroundings,
    ) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = listener.with_context(|| format!("cannot use port {port}; name another with --port, or leave that out for any free one"))?;
        let port = listener.local_addr()?.port();
        let secret = uuid::Uuid::new_v4().simple().to_string();
        Ok(Self {
            listener,
            site: Arc::new(Site {
                port,
                secret,
                overview: Mutex::default(),
                default_host,
                surroundings,
            }),
        })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.site.port, self.site.secret)
    }

    /// Does the slow work once, since a page may write nothing, not even a cache.
    pub fn prepare(&self, home: &Home, progress: &dyn Fn(usize)) {
        self.site.prepare(home, progress);
    }

    pub fn run(self) -> Result<()> {
        self.listener.set_nonblocking(true)?;
        let router = axum::Router::new().fallback(answer).with_state(self.site);
        tokio::runtime::Builder::new_current_thread()
            .max_blocking_threads(MOST_AT_ONCE)
            .enable_all()
            .build()?
            .block_on(async {
                Ok(axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await?)
            })
    }
}

impl Site {
    fn prepare(&self, home: &Home, progress: &dyn Fn(usize)) {
        if let Ok(mut overview) = self.overview.lock() {
            overview.refresh(home).or_trace();
            fill_caches(home, &overview.projects(home), progress);
        }
    }
}

async fn answer(
    State(site): State<Arc<Site>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let path = match guard::admit(&site, &method, &uri, &headers) {
        Ok(path) => path,
        Err(refusal) => return guard::refuse(refusal),
    };
    let is_post = method == Method::POST;
    let fields =
        if is_post { body } else { Bytes::from(uri.query().unwrap_or_default().to_owned()) };
    let reply = tokio::task::spawn_blocking(move || {
        let root = format!("/{}/", site.secret);
        Request::open(&site, &root, &fields, is_post)
            .and_then(|request| route(&request, &path, is_post))
            .unwrap_or_else(|error| Reply::of_error(&root, &error))
    });
    guard::respond(reply.await.unwrap_or_else(|error| Reply::of_error("/", &error.into())))
}

fn route(request: &Request, path: &[String], is_post: bool) -> Result<Reply> {
    match (is_post, &path.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
        (false, []) => browsing::home(request),
        (false, ["style.css"]) => Ok(Reply::Style(include_str!("style.css"))),
        (false, ["sessions"]) => browsing::sessions(request),
        (false, ["day", day]) => conversation::day(request, day),
        (false, ["session", id]) => conversation::session(request, id),
        (false, ["entry", id]) => conversation::entry(request, id),
        (false, ["search"]) => searching::search(request),
        (false, ["pins"]) => pinning::list(request),
        (false, ["pins", id]) => pinning::editor(request, id),
        (false, ["context"]) => inspecting::context(request),
        (false, ["forget"]) => forgetting::preview(request),
        (true, ["pins"]) => pinning::add(request),
        (true, ["pins", id]) => pinning::change(request, id),
        (true, ["forget"]) => forgetting::forget(request),
        _ => Err(Trouble::not_found("There is no page at this address.")),
    }
}

//! The viewer: pages that are made on the server, with no script, for a browser on this machine.

mod calendar;
mod context_page;
mod conversation;
mod costs;
mod forget_page;
mod guard;
mod home_page;
mod layout;
mod markdown;
mod outcome;
mod overview;
mod pins_page;
mod request;
mod search_page;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;

use self::overview::{Overview, fill_caches};
use self::request::{Reply, Request, Trouble};
use crate::home::Home;
use crate::id::Id;
use crate::trace::OrTrace;

/// Requests block, so each runs on a thread of its own. A few at a time bound the memory.
const MOST_AT_ONCE: usize = 4;

const DOUBLE_CLICK: Duration = Duration::from_secs(5);

pub struct Viewer {
    listener: TcpListener,
    site: Arc<Site>,
}

struct Site {
    port: u16,
    /// Leads every path. A cookie would also go to every other port of this machine.
    secret: String,
    overview: Mutex<Overview>,
    last_form: Mutex<Option<HandledForm>>,
}

struct HandledForm {
    form: Id,
    at: Instant,
    led_to: String,
}

impl Viewer {
    /// Port 0 takes any that is free.
    pub fn bind(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = listener.with_context(|| format!("cannot use port {port}; name another with --port, or leave that out for any free one"))?;
        let port = listener.local_addr()?.port();
        let secret = uuid::Uuid::new_v4().simple().to_string();
        let site = Site { port, secret, overview: Mutex::default(), last_form: Mutex::default() };
        Ok(Self { listener, site: Arc::new(site) })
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
    /// A double click sends a form twice, and the browser shows the second answer. That must be the first's.
    fn once(&self, form: Id, handle: impl FnOnce() -> Result<Reply>) -> Result<Reply> {
        let mut last = self.last_form.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(last) =
            last.as_ref().filter(|last| last.form == form && last.at.elapsed() < DOUBLE_CLICK)
        {
            return Ok(Reply::SeeOther(last.led_to.clone()));
        }
        let reply = handle()?;
        if let Reply::SeeOther(address) = &reply {
            *last = Some(HandledForm { form, at: Instant::now(), led_to: address.clone() });
        }
        Ok(reply)
    }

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
        let handle = || route(&Request::open(&site, &root, &fields, is_post)?, &path, is_post);
        if is_post { site.once(Id::of(path.join("/")).and(&fields), handle) } else { handle() }
            .unwrap_or_else(|error| Reply::of_error(&root, &error))
    });
    guard::respond(reply.await.unwrap_or_else(|error| Reply::of_error("/", &error.into())))
}

fn route(request: &Request, path: &[String], is_post: bool) -> Result<Reply> {
    match (is_post, &path.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
        (false, []) => home_page::home(request),
        (false, ["style.css"]) => Ok(Reply::Style(include_str!("style.css"))),
        (false, ["sessions"]) => home_page::sessions(request),
        (false, ["day", day]) => conversation::day(request, day),
        (false, ["session", id]) => conversation::session(request, id),
        (false, ["entry", id]) => conversation::entry(request, id),
        (false, ["search"]) => search_page::search(request),
        (false, ["pins"]) => pins_page::list(request),
        (false, ["pins", id]) => pins_page::editor(request, id),
        (false, ["context"]) => context_page::context(request),
        (false, ["forget"]) => forget_page::preview(request),
        (false, ["stats"]) => costs::page(request),
        (true, ["mute"]) => conversation::mute(request),
        (true, ["pins"]) => pins_page::add(request),
        (true, ["pins", id]) => pins_page::change(request, id),
        (true, ["forget"]) => forget_page::forget(request),
        _ => Err(Trouble::not_found("There is no page at this address.")),
    }
}

//! Keeps out other sites and other users of this machine, and keeps logged text from acting.

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use axum::response::Response;

use super::Site;
use super::request::Reply;
use crate::text;

const POLICY: &str = "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Returns the parts of the path after the secret.
pub fn admit(
    site: &Site,
    method: &Method,
    uri: &Uri,
    headers: &HeaderMap,
) -> Result<Vec<String>, &'static str> {
    // A name that another site points at this machine would make that site the page's origin.
    let own_hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}:{}", site.port));
    let host =
        own_hosts.iter().find(|own| headers.get(header::HOST).is_some_and(|host| host == *own));
    let host =
        host.ok_or("This viewer answers only at the address that `klaus-hook view` printed.")?;
    if headers.get(header::ORIGIN).is_some_and(|origin| *origin != format!("http://{host}"))
        || ![Method::GET, Method::HEAD, Method::POST].contains(method)
    {
        return Err("This viewer answers only its own pages.");
    }
    let mut parts = uri.path().split('/').filter(|part| !part.is_empty());
    let given = parts.next().unwrap_or_default();
    // Every byte is compared, so that the time says nothing of how many were right.
    let difference =
        given.bytes().zip(site.secret.bytes()).fold(0, |difference, (a, b)| difference | (a ^ b));
    if difference != 0 || given.len() != site.secret.len() {
        return Err(
            "This address lacks the secret of this run. Open the one that `klaus-hook view` printed.",
        );
    }
    Ok(parts.map(|part| text::percent_decode(part).into_owned()).collect())
}

pub fn refuse(why: &'static str) -> Response {
    response(StatusCode::FORBIDDEN, "text/plain; charset=utf-8", why.into())
}

pub fn respond(reply: Reply) -> Response {
    match reply {
        Reply::Page(status, page) => {
            response(status, "text/html; charset=utf-8", page.into_string().into())
        }
        Reply::Style(css) => response(StatusCode::OK, "text/css; charset=utf-8", css.into()),
        Reply::SeeOther(address) => {
            let mut response = response(StatusCode::SEE_OTHER, "text/plain", Body::empty());
            response
                .headers_mut()
                .extend(HeaderValue::try_from(address).map(|address| (header::LOCATION, address)));
            response
        }
    }
}

fn response(status: StatusCode, content_type: &'static str, body: Body) -> Response {
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        // A link in logged text must not carry the secret away. With `no-referrer`, our own forms
        // would have no origin either.
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_DNS_PREFETCH_CONTROL, "off"),
        // The browser's cache would keep what is later forgotten.
        (header::CACHE_CONTROL, "no-store"),
    ];
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

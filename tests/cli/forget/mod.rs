#[cfg(unix)]
mod previews;
mod selections;

#[cfg(unix)]
mod clones;
#[cfg(unix)]
mod model;

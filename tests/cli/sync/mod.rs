#[cfg(unix)]
mod conflicts;
#[cfg(unix)]
mod damage;
#[cfg(unix)]
mod deletions;
#[cfg(unix)]
mod encryption;
#[cfg(unix)]
mod forgetting;
#[cfg(unix)]
pub mod merges;
#[cfg(unix)]
mod model;

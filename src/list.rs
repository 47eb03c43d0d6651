//! Keeps lists short.

/// Drops a list's oldest items, so that what a session remembers stays small.
pub fn keep_last<T>(list: &mut Vec<T>, most: usize) {
    list.drain(..list.len().saturating_sub(most));
}

//! What the standard library lacks for lists.

use std::{io, thread};

use crate::platform;

/// Drops a list's oldest items, so that what a session remembers stays small.
pub fn keep_last<T>(list: &mut Vec<T>, most: usize) {
    list.drain(..list.len().saturating_sub(most));
}

/// Does the work for each item on two threads, and keeps the order.
pub fn map_in_halves<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> io::Result<Vec<R>> {
    let all_of = |items: &[T]| items.iter().map(&work).collect::<Vec<_>>();
    // glibc sets aside 128 MB of addresses for a second thread's heap.
    if platform::has_address_space_limit() {
        return Ok(all_of(items));
    }
    let (first, second) = items.split_at(items.len() / 2);
    thread::scope(|scope| {
        let other = thread::Builder::new().spawn_scoped(scope, || all_of(second))?;
        let mut results = all_of(first);
        results.extend(other.join().map_err(|_| io::Error::other("a thread failed"))?);
        Ok(results)
    })
}

//! What the standard library lacks for lists.

use std::{io, thread};

use crate::platform;

/// Drops a list's oldest items, so that what a session remembers stays small.
pub fn keep_last<T>(list: &mut Vec<T>, most: usize) {
    list.drain(..list.len().saturating_sub(most));
}

/// Does the work for each item on at most this many threads, of which the caller's is one, and keeps
/// the order.
pub fn map_on_threads<T: Sync, R: Send>(
    threads: usize,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> io::Result<Vec<R>> {
    let all_of = |items: &[T]| items.iter().map(&work).collect::<Vec<_>>();
    // glibc sets aside 128 MB of addresses for each further thread's heap.
    if platform::has_address_space_limit() {
        return Ok(all_of(items));
    }
    let mut shares = items.chunks(items.len().div_ceil(threads).max(1));
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let others =
            shares.map(|share| thread::Builder::new().spawn_scoped(scope, || all_of(share)));
        let others = others.collect::<io::Result<Vec<_>>>()?;
        let mut results = all_of(own);
        for other in others {
            results.extend(other.join().map_err(|_| io::Error::other("a thread failed"))?);
        }
        Ok(results)
    })
}

#[test]
fn work_on_threads_keeps_every_item_in_its_place() {
    for (threads, count) in [(2, 0), (2, 1), (2, 5), (8, 3), (8, 17)] {
        let items = Vec::from_iter(0..count);
        assert_eq!(map_on_threads(threads, &items, |item| *item).unwrap(), items);
    }
}

/// Adds an item, and drops the oldest beyond `most`.
pub fn push_within<T>(list: &mut Vec<T>, item: T, most: usize) {
    list.push(item);
    keep_last(list, most);
}

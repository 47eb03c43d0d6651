//! Turns the index's list of entries for each term into a list of terms for each exchange.
//!
//! The lists are thousands long and already in order, so they are merged as they are read. To sort
//! or hash them would need fresh memory, which costs a short process more than the work does.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::terms::Terms;
use crate::search::{ExchangeKey, Posting};

/// An exchange that has some of the terms, as far as the index tells without reading it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mention {
    pub key: ExchangeKey,
    pub terms: Terms,
    pub in_prompt: Terms,
    /// The terms of its entries that have a word such as "replaced" or "now".
    pub in_revision: Terms,
    /// One of the entries has a word such as "because".
    pub decides: bool,
}

/// Takes the postings of each term, in the order of the terms. The oldest exchange comes first.
pub fn mentions(mut unread: Vec<&[Posting]>) -> impl Iterator<Item = Mention> {
    let starts = unread.iter().enumerate();
    let mut next: BinaryHeap<_> = starts
        .filter_map(|(number, list)| Some(Reverse((list.first()?.exchange, number))))
        .collect();
    std::iter::from_fn(move || {
        let Reverse((key, _)) = *next.peek()?;
        let mut mention = Mention { key, ..Mention::default() };
        while let Some(mut oldest) = next.peek_mut().filter(|oldest| oldest.0.0 == key) {
            let Reverse((_, number)) = *oldest;
            let traits = unread[number].split_off_first()?.traits;
            mention.terms |= 1 << number;
            mention.in_prompt |= Terms::from(traits.is_prompt) << number;
            mention.in_revision |= Terms::from(traits.revises) << number;
            mention.decides |= traits.decides;
            match unread[number].first() {
                Some(posting) => *oldest = Reverse((posting.exchange, number)),
                None => _ = PeekMut::pop(oldest),
            }
        }
        Some(mention)
    })
}

#[test]
fn each_exchange_comes_once_with_the_terms_of_all_its_entries() {
    use crate::search::{DocumentId, Traits};
    let key = |day, number| ExchangeKey { document: DocumentId(day), number };
    let asked = Traits { is_prompt: true, ..Traits::default() };
    let revised = Traits { revises: true, ..Traits::default() };
    let posting = |(exchange, traits)| Posting { exchange, count: 1, traits };
    let first = [(key(1, 7), asked), (key(1, 7), revised), (key(3, 0), asked)].map(posting);
    let third = [(key(1, 7), revised), (key(2, 9), revised)].map(posting);

    let found = mentions(vec![&first, &[], &third]);
    let found: Vec<_> = found.map(|it| (it.key, it.terms, it.in_prompt, it.in_revision)).collect();
    let wanted = [
        (key(1, 7), 0b101, 0b001, 0b101),
        (key(2, 9), 0b100, 0b000, 0b100),
        (key(3, 0), 0b001, 0b001, 0b000),
    ];
    assert_eq!(found, wanted);
}

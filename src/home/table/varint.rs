//! Numbers in as few bytes as they need: seven bits to a byte, lowest first, with the top bit set
//! where more follow.

use std::io;

use super::damaged;

pub fn write(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Takes one number off the front.
#[inline]
pub fn read(bytes: &mut &[u8]) -> io::Result<u64> {
    let mut number = 0;
    let mut shift = 0;
    while let Some((&byte, rest)) = bytes.split_first()
        && shift < 64
    {
        *bytes = rest;
        number |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
        shift += 7;
    }
    Err(damaged())
}

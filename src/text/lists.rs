//! Lists of words and phrases, which stand in data files beside the code that uses them.
//!
//! In such a file, a list starts with a line `[name]` and ends at the next blank line. Words are
//! parted by white space, and phrases by commas or line ends.

/// The list of this name. Used for a constant, it turns a misspelt name into a compile error.
pub const fn list_named(file: &'static str, name: &str) -> &'static str {
    let (bytes, name) = (file.as_bytes(), name.as_bytes());
    let mut start = 0;
    loop {
        let mut same = 0;
        while bytes[start] == b'[' && same < name.len() && bytes[start + 1 + same] == name[same] {
            same += 1;
        }
        start += same + 1;
        if same == name.len() && bytes[start] == b']' {
            break;
        }
    }
    start += "]\n".len();
    let mut end = start;
    while end + 1 < bytes.len() && (bytes[end] != b'\n' || bytes[end + 1] != b'\n') {
        end += 1;
    }
    file.split_at(end).0.split_at(start).1
}

pub fn phrases(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', '\n']).map(str::trim_ascii).filter(|phrase| !phrase.is_empty())
}

/// Whether the word is in a list of words, in any letter case.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

#[test]
fn a_list_runs_from_its_name_to_the_blank_line() {
    let file = "# Why.\n[no way]\nx\n\n[no]\nnever mind, nah,\nnope\n\n[last]\nz\n";
    assert_eq!(Vec::from_iter(phrases(list_named(file, "no"))), ["never mind", "nah", "nope"]);
    assert_eq!(list_named(file, "last"), "z");
}

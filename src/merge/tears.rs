//! Tells a file that a crash has torn or zeroed from one that a person has edited, by comparing it
//! with a version that is whole.

use std::collections::HashSet;

/// No editor writes this, and a file system leaves it where data never reached the disk.
const ZEROS: &str = "\0\0\0\0";

pub fn has_zeros(text: &str, whole: &str) -> bool {
    text.contains(ZEROS) && text.lines().any(|line| line.contains(ZEROS) && !whole.contains(line))
}

pub fn without_zeros(text: &str) -> String {
    let pieces: Vec<_> = text.split('\0').filter(|piece| !piece.is_empty()).collect();
    pieces.join("\n")
}

/// A line that stops short is a tear if the file stops there too, or if the line was one of ours.
/// Any other is a sentence that someone has shortened.
///
/// The file may have been added to since it was torn. So a heading that stops inside a word or before
/// its number is a tear too, if nothing that once stood under a heading comes after it.
pub fn is_torn(file: &str, whole: &str) -> bool {
    let known: HashSet<_> = whole.lines().collect();
    let is_known = |line: &str| known.contains(line.trim_end_matches(['\r', '\n']));
    let lines: Vec<_> = file.split_inclusive('\n').collect();
    let last_old_text = lines.iter().rposition(|line| {
        is_known(line) && !line.starts_with('#') && line.contains(char::is_alphanumeric)
    });
    let is_cut = |(number, line): (usize, &&str)| {
        let kept = line.trim_end();
        let mut rests = known.iter().filter_map(|known| Some((*known, known.strip_prefix(kept)?)));
        let is_tear = |known: &str, rest: &str| {
            // A person may well take the comment off a pin.
            let is_remark = rest.starts_with(" <!--") || rest.starts_with(" (");
            let is_cut_heading = known.starts_with('#')
                && (!rest.starts_with(' ') || rest.ends_with(|c: char| c.is_ascii_digit()));
            !line.ends_with('\n')
                || known.contains("<!-- klaus") && !is_remark
                || is_cut_heading && last_old_text < Some(number)
        };
        !kept.is_empty()
            && !is_known(line)
            && rests.any(|(known, rest)| !rest.trim().is_empty() && is_tear(known, rest))
    };
    has_zeros(file, whole) || lines.iter().enumerate().any(is_cut)
}

/// Without the zeros, and without the lines that are only a piece of one that `whole` has.
pub fn without_fragments(file: &str, whole: &str) -> String {
    let known: HashSet<_> = whole.lines().collect();
    let is_fragment = |line: &str| !known.contains(line) && whole.contains(line);
    without_zeros(file)
        .lines()
        .filter(|line| !is_fragment(line))
        .flat_map(|line| [line, "\n"])
        .collect()
}

#[test]
fn a_shortened_sentence_is_an_edit_and_a_file_that_stops_in_it_is_torn() {
    let whole = "one\ntwo and more\nthree\n";
    assert!(!is_torn("one\ntwo\nthree\n", whole) && !is_torn("one\ntwo and more", whole));
    for torn in ["one\ntwo a", "one\ntwo a\0\0\0\0\0", "one\nt\0\0\0\0ree\n"] {
        assert!(is_torn(torn, whole));
        assert_eq!(without_fragments(torn, whole), "one\n");
    }
}

#[test]
fn a_shortened_heading_is_an_edit_while_its_lines_follow() {
    let whole = "# Plans for 2026\nrest\n## ~/code/app\nmore\n";
    assert!(!is_torn("# Plans\nrest\n## ~/code\nmore\n", whole));
    assert!(is_torn("# Plans\nnew\n", whole));
    assert!(is_torn("# Plans for 2026\nrest\n## ~/co\n## ~/code/app\nnew\n", whole));
}

//! Takes apart a file in which git, or a tool like it, has left conflict markers.

fn is_marker(line: &str, sign: u8) -> bool {
    let Some(rest) = line.as_bytes().strip_prefix(&[sign; 7]) else { return false };
    if sign == b'=' {
        rest.trim_ascii().is_empty()
    } else {
        rest.first().is_some_and(u8::is_ascii_whitespace)
    }
}

/// The lines of one conflict, by their numbers.
pub struct Hunk {
    pub opening: usize,
    /// Where ours ends, which is before the base's version if that is shown.
    ours_end: usize,
    middle: usize,
    pub closing: usize,
}

/// A conflict that was pasted into a message can lie inside another.
fn hunk_at(lines: &[&str], opening: usize) -> Option<Hunk> {
    let mut ours_end = None;
    let mut middle = None;
    let mut depth = 0;
    for (at, line) in lines.iter().enumerate().skip(opening + 1) {
        match line.as_bytes().first().filter(|sign| is_marker(line, **sign)) {
            Some(b'<') => depth += 1,
            Some(b'>') if depth > 0 => depth -= 1,
            Some(b'>') => {
                return Some(Hunk {
                    opening,
                    ours_end: ours_end.or(middle)?,
                    middle: middle?,
                    closing: at,
                });
            }
            Some(b'|') if depth == 0 && middle.is_none() => ours_end = Some(at),
            Some(b'=') if depth == 0 => middle = middle.or(Some(at)),
            _ => {}
        }
    }
    None
}

/// The file's two versions, or `None` if it has no conflict. `keep_real` drops the conflicts that
/// the file only quotes.
pub fn sides(file: &str, keep_real: impl FnOnce(&[&str], &mut Vec<Hunk>)) -> Option<[String; 2]> {
    memchr::memmem::find(file.as_bytes(), b"<<<<<<<")?;
    let lines: Vec<_> = file.split_inclusive('\n').collect();
    let mut hunks = Vec::<Hunk>::new();
    for (at, line) in lines.iter().enumerate() {
        if is_marker(line, b'<') && hunks.last().is_none_or(|last| last.closing < at) {
            hunks.extend(hunk_at(&lines, at));
        }
    }
    keep_real(&lines, &mut hunks);
    let side = |own: fn(&Hunk) -> std::ops::Range<usize>| {
        let mut kept = String::new();
        let mut from = 0;
        for hunk in &hunks {
            kept.extend([lines[from..hunk.opening].concat(), lines[own(hunk)].concat()]);
            from = hunk.closing + 1;
        }
        kept + &lines[from..].concat()
    };
    (!hunks.is_empty()).then(|| {
        [side(|hunk| hunk.opening + 1..hunk.ours_end), side(|hunk| hunk.middle + 1..hunk.closing)]
    })
}

#[test]
fn each_side_has_the_shared_lines_and_its_own_but_not_the_bases() {
    let file = "a\n<<<<<<< x\nours\n||||||| base\nold\n=======\ntheirs\n>>>>>>> y\nb\n";
    assert_eq!(sides(file, |_, _| {}), Some(["a\nours\nb\n", "a\ntheirs\nb\n"].map(String::from)));
}

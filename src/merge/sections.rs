//! Merges markdown one section at a time, so that a line keeps its heading when the sections move.

use super::{Merged, PartHash, content_hash, lines};
use crate::id::Id;
use crate::text::Fences;

/// The text up to the first heading, and each heading with what stands under it.
struct Headed<'a> {
    /// The hash of its heading's line, and how many earlier headings are the same.
    key: (Id, usize),
    text: &'a str,
}

fn split(file: &str) -> Vec<Headed<'_>> {
    let mut starts = vec![(Id::default(), 0)];
    let mut fences = Fences::default();
    let mut at = 0;
    for line in file.split_inclusive('\n') {
        if !fences.is_code(line)
            && line.starts_with('#')
            && line.trim_start_matches('#').starts_with(' ')
        {
            starts.push((content_hash(line), at));
        }
        at += line.len();
    }
    let section = |(number, &(heading, start)): (usize, &(Id, usize))| Headed {
        key: (heading, starts[..number].iter().filter(|(other, _)| *other == heading).count()),
        text: &file[start..starts.get(number + 1).map_or(file.len(), |(_, next)| *next)],
    };
    starts.iter().enumerate().map(section).collect()
}

/// The base has only hashes, so its headings are known by those of the two sides.
fn split_base<'a>(
    base: &'a [PartHash],
    sides: &[Vec<Headed>; 2],
) -> Vec<((Id, usize), &'a [PartHash])> {
    let is_heading =
        |part: &PartHash| sides.iter().flatten().any(|section| section.key.0 == part.hash);
    let mut sections = Vec::<((Id, usize), _)>::new();
    for parts in base.chunk_by(|_, next| !is_heading(next)) {
        let heading = if is_heading(&parts[0]) { parts[0].hash } else { Id::default() };
        sections
            .push(((heading, sections.iter().filter(|(key, _)| key.0 == heading).count()), parts));
    }
    sections
}

pub fn merge(base: Option<&[PartHash]>, ours: &str, theirs: &str) -> Merged {
    let sides = [split(ours), split(theirs)];
    let known = split_base(base.unwrap_or_default(), &sides);
    let order_of = |side: &[Headed]| side.iter().map(|section| section.key).collect::<Vec<_>>();
    let [our_order, their_order] = [order_of(&sides[0]), order_of(&sides[1])];
    let kept_by_us = known.iter().map(|(key, _)| key).filter(|key| our_order.contains(key));
    let have_we_moved =
        !kept_by_us.eq(our_order.iter().filter(|key| known.iter().any(|(other, _)| other == *key)));
    let (mut order, other) =
        if have_we_moved { (our_order, their_order) } else { (their_order, our_order) };
    // A section that only the other side has follows the one that it follows there.
    let mut next = 0;
    for key in other {
        next = 1 + order.iter().position(|placed| *placed == key).unwrap_or_else(|| {
            order.insert(next, key);
            next
        });
    }

    let mut merged = Merged::default();
    for key in order {
        let [left, right] = sides.each_ref().map(|side| {
            side.iter().find(|section| section.key == key).map_or("", |section| section.text)
        });
        let known = base.map(|_| {
            known.iter().find(|(other, _)| *other == key).map_or(&[][..], |(_, parts)| parts)
        });
        let section = lines::merge(known, left, right);
        merged.has_clash |= section.has_clash;
        // One side has deleted the section, and the other has added to it.
        let heading = [left, right].into_iter().find_map(|text| text.split_inclusive('\n').next());
        if let Some(heading) = heading
            && key.0 != Id::default()
            && !section.text.trim().is_empty()
            && section.text.lines().next().map(content_hash) != Some(key.0)
        {
            merged.text += heading;
        }
        merged.text += &section.text;
    }
    merged
}

#[test]
fn a_line_keeps_its_heading_when_its_section_moves_or_goes() {
    let base: Vec<_> = lines::outline(Id::default(), "# A\na\n# B\nb\n").collect();
    let added = "# A\na\nnew\n# B\nb\n";
    for (ours, theirs) in [("# B\nb\n# A\na\n", added), (added, "# B\nb\n# A\na\n")] {
        assert_eq!(merge(Some(&base), ours, theirs).text, "# B\nb\n# A\na\nnew\n");
    }
    assert_eq!(merge(Some(&base), "# B\nb\n", added).text, "# A\nnew\n# B\nb\n");
}

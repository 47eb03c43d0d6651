//! Shares the room among the parts. Each is guaranteed a share by its weight, and what one leaves
//! goes to the others in their order.

use std::path::{Path, PathBuf};

use crate::text::{count, units};

/// More files than this in one call would leave each too little to be worth its tags. The rest wait
/// for the next.
const MOST_FILES: usize = 12;

/// Kept back for the line that names what had to wait.
const WAITING_NOTICE_ROOM: usize = 160;

pub struct Part<'a> {
    pub name: String,
    pub path: &'a Path,
    pub weight: usize,
    pub is_file: bool,
    /// As much of the part as fits the room, or `None` if nothing useful does.
    pub render: Box<dyn Fn(usize) -> Option<Rendered> + 'a>,
}

impl<'a> Part<'a> {
    pub fn new(
        name: &str,
        path: &'a Path,
        weight: usize,
        render: impl Fn(usize) -> Option<Rendered> + 'a,
    ) -> Self {
        Self { name: name.to_owned(), path, weight, is_file: false, render: Box::new(render) }
    }
}

#[derive(Default)]
pub struct Rendered {
    pub text: String,
    /// `name=value ` for each thing that the model holds once it has the text.
    pub names: String,
    /// What the person is told was sent, such as `3 pins`.
    pub summary: String,
    /// What was left out.
    pub cut: Option<String>,
}

impl Rendered {
    pub fn cost(&self) -> usize {
        units(&self.text) + units(&self.names)
    }
}

/// What one part got.
pub struct Share {
    pub name: String,
    pub path: PathBuf,
    pub summary: String,
    /// In UTF-16 units, tags included.
    pub wanted: usize,
    pub sent: usize,
    pub cut: Option<String>,
}

#[derive(Default)]
pub struct Filled {
    pub text: String,
    pub names: String,
    pub shares: Vec<Share>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Files {
    ShareRoom,
    /// Each is sent whole, and only the other parts share the room.
    ComeWhole,
}

pub fn fill(parts: &[Part], room: usize, files: Files) -> Filled {
    let is_whole = |part: &Part| part.is_file && files == Files::ComeWhole;
    let must_wait = |at: usize| {
        parts[at].is_file && parts[..at].iter().filter(|it| it.is_file).count() >= MOST_FILES
    };
    let mut left = room.saturating_sub(WAITING_NOTICE_ROOM);
    let whole: Vec<_> =
        parts.iter().map(|part| (part.render)(usize::MAX).unwrap_or_default()).collect();
    let weight = |at| if is_whole(&parts[at]) || must_wait(at) { 0 } else { parts[at].weight };
    let all_weight = (0..parts.len()).map(weight).sum::<usize>().max(1);
    let guaranteed: Vec<_> = whole
        .iter()
        .enumerate()
        .map(|(position, whole)| whole.cost().min(left * weight(position) / all_weight))
        .collect();

    let mut filled = Filled::default();
    let mut waiting = 0;
    for (position, (part, whole)) in parts.iter().zip(whole).enumerate() {
        let room = left - guaranteed[position + 1..].iter().sum::<usize>();
        let wanted = units(&whole.text);
        let rendered = if is_whole(part) {
            Some(whole)
        } else if must_wait(position) {
            None
        } else {
            let fitted = if whole.cost() <= room { Some(whole) } else { (part.render)(room) };
            fitted.filter(|fitted| fitted.cost() <= room).inspect(|fitted| left -= fitted.cost())
        };
        waiting += usize::from(rendered.is_none());
        let Rendered { text, names, summary, cut } = rendered.unwrap_or_else(|| Rendered {
            cut: Some("all of it".to_owned()),
            ..Rendered::default()
        });
        filled.shares.push(Share {
            name: part.name.clone(),
            path: part.path.to_owned(),
            summary,
            wanted,
            sent: units(&text),
            cut,
        });
        filled.text += &text;
        filled.names += &names;
    }
    if waiting > 0 {
        filled.text += &format!(
            "[cut: {} not shown yet; `klaus-hook context` prints everything]\n",
            count(waiting, "more part")
        );
    }
    filled
}

/// The items up to and with the one whose text takes them past `room`.
pub fn until_too_long<T>(
    items: impl Iterator<Item = T>,
    room: usize,
    text: impl Fn(&T) -> &String,
) -> Vec<T> {
    let mut size = 0;
    let could_fit = |item: &T| {
        let fits = size <= room;
        size += units(text(item));
        fits
    };
    items.take_while(could_fit).collect()
}

/// The rendering of the most items that fits. More items must never cost less, but for the last,
/// which needs no notice.
pub fn most_that_fit(
    items: usize,
    room: usize,
    render: impl Fn(usize) -> Rendered,
) -> Option<Rendered> {
    let all = render(items);
    if all.cost() <= room {
        return Some(all);
    }
    let counts: Vec<usize> = (1..items).collect();
    let fitting = counts.partition_point(|&count| render(count).cost() <= room);
    (fitting > 0).then(|| render(fitting))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A part that can be cut after any of its letters.
    fn part(weight: usize, letters: usize) -> Part<'static> {
        let render = move |room: usize| {
            Some(Rendered { text: "x".repeat(letters.min(room)), ..Rendered::default() })
        };
        Part::new("", Path::new(""), weight, render)
    }

    fn sent(parts: &[Part]) -> Vec<usize> {
        fill(parts, WAITING_NOTICE_ROOM + 100, Files::ShareRoom)
            .shares
            .iter()
            .map(|share| share.sent)
            .collect()
    }

    #[test]
    fn long_parts_share_by_weight_and_the_first_gets_what_a_short_one_leaves() {
        assert_eq!(sent(&[part(1, 500), part(3, 500)]), [25, 75]);
        assert_eq!(sent(&[part(1, 500), part(1, 500), part(2, 10)]), [65, 25, 10]);
    }
}

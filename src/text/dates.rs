//! Days as people name them, in a query or a flag.

use jiff::ToSpan;
use jiff::civil::{Date, Weekday};

const MONTHS: &str = "january february march april may june july august september october \
    november december";
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Before one of these, `may` and `march` are months.
const LEADS_A_DATE: [&str; 11] =
    ["in", "during", "since", "of", "last", "early", "late", "mid", "from", "on", "this"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Period {
    Between(Date, Date),
    /// Such as any March, or 8 May 2023.
    Calendar {
        year: Option<i16>,
        month: Option<i8>,
        day: Option<i8>,
    },
}

impl Period {
    pub fn holds(self, date: Date) -> bool {
        match self {
            Self::Between(first, last) => (first..=last).contains(&date),
            Self::Calendar { year, month, day } => {
                year.is_none_or(|year| year == date.year())
                    && month.is_none_or(|month| month == date.month())
                    && day.is_none_or(|day| day == date.day())
            }
        }
    }

    /// A day is also partly named by its month, since what happened is often told a few days later.
    pub fn widened(self) -> Self {
        match self {
            Self::Calendar { year, month, .. } => Self::Calendar { year, month, day: None },
            between @ Self::Between(..) => between,
        }
    }
}

/// `today`, `yesterday`, a weekday or a date.
pub fn parse_day(text: &str, today: Date) -> Option<Date> {
    match &*text.to_lowercase() {
        "today" => Some(today),
        "yesterday" => today.yesterday().ok(),
        word => match WEEKDAYS.iter().position(|name| *name == word) {
            Some(index) => {
                today.nth_weekday(-1, Weekday::from_monday_zero_offset(index as i8).ok()?).ok()
            }
            None if word.len() == 10 => word.parse().ok(),
            None => None,
        },
    }
}

/// The first and the last day of whatever a search could name, such as `last week` or `March`. Of
/// several that fit, the latest that has begun.
pub fn parse_days(text: &str, today: Date) -> Option<(Date, Date)> {
    let named = find(text, today);
    let leads_only = named.other_words.split_whitespace().all(|word| LEADS_A_DATE.contains(&word));
    match (leads_only, &named.periods[..]) {
        (true, &[Period::Between(first, last)]) => Some((first, last)),
        (true, &[period @ Period::Calendar { year, .. }]) => {
            let latest = year.map_or(Ok(today), |year| Date::new(year, 12, 31)).ok()?;
            let back = latest.series(-1.days()).take(9 * 366);
            let first = back
                .skip_while(|day| !period.holds(*day))
                .take_while(|day| period.holds(*day))
                .last()?;
            Some((first, first.series(1.days()).take_while(|day| period.holds(*day)).last()?))
        }
        _ => None,
    }
}

/// Like [`parse_day`], but it knows `tomorrow`, and a weekday is today or the next one.
pub fn parse_coming_day(text: &str, today: Date) -> Option<Date> {
    match &*text.to_lowercase() {
        "tomorrow" => today.tomorrow().ok(),
        word if WEEKDAYS.contains(&word) => parse_day(word, today)?.checked_add(7.days()).ok(),
        word => parse_day(word, today),
    }
}

/// The days that a text names, and its words in two heaps.
#[derive(Default)]
pub struct Named {
    pub periods: Vec<Period>,
    pub date_words: String,
    pub other_words: String,
}

pub fn find(text: &str, today: Date) -> Named {
    let written: Vec<&str> = text.split_whitespace().collect();
    let bare = |word: &&str| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        word.strip_suffix("'s").map_or_else(|| word.clone(), str::to_owned)
    };
    let words: Vec<String> = written.iter().map(bare).collect();
    let words: Vec<&str> = words.iter().map(|word| in_english(word)).collect();
    let mut named = Named::default();
    let mut at = 0;
    while at < words.len() {
        let found = period_at(&words, at, today);
        let (heap, length) = match found {
            Some((_, length)) => (&mut named.date_words, length),
            None => (&mut named.other_words, 1),
        };
        heap.extend(written[at..at + length].iter().flat_map(|word| [word, " "]));
        named.periods.extend(found.map(|(period, _)| period));
        at += length;
    }
    named
}

/// Knows "yesterday" in a few other languages.
fn in_english(word: &str) -> &str {
    match word {
        "вчера" | "gestern" | "ayer" | "ontem" | "ieri" => "yesterday",
        word => word,
    }
}

fn small_number(word: &str) -> Option<u8> {
    const NUMBERS: [&str; 10] =
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let spelt = NUMBERS.iter().position(|number| *number == word).map(|index| index as u8 + 1);
    if word == "a" { Some(1) } else { spelt.or_else(|| word.parse().ok()) }
}

/// The period that starts at `words[at]`, and how many words name it. The words are in lower case.
fn period_at(words: &[&str], at: usize, today: Date) -> Option<(Period, usize)> {
    let word = |ahead: usize| words.get(at + ahead).copied().unwrap_or_default();
    let before = at.checked_sub(1).map_or("", |before| words[before]);
    let is_weekday = WEEKDAYS.contains(&word(0));
    let could_be_a_day =
        !is_weekday || ["on", "last", "from", "since"].contains(&before) || words.len() == 1;
    if could_be_a_day && let Some(day) = parse_day(word(0), today) {
        return Some((Period::Between(day, day), 1));
    }
    relative(word(0), word(1), word(2), today)
        .or_else(|| calendar(before, [word(0), word(1), word(2)], words.len() == 1))
}

fn relative(first: &str, second: &str, third: &str, today: Date) -> Option<(Period, usize)> {
    let (back, length): (i32, _) = match (first, third) {
        ("this", _) => (0, 2),
        ("last", _) => (1, 2),
        (number, "ago") => (small_number(number)?.into(), 3),
        _ => return None,
    };
    let period = match second.trim_end_matches('s') {
        "day" if length == 3 => {
            today.checked_sub(back.days()).ok().map(|day| Period::Between(day, day))?
        }
        "week" => {
            let monday = today
                .checked_sub((i32::from(today.weekday().to_monday_zero_offset()) + 7 * back).days())
                .ok()?;
            Period::Between(monday, monday.checked_add(6.days()).ok()?)
        }
        "month" => today
            .checked_sub(back.months())
            .ok()
            .map(|day| Period::Between(day.first_of_month(), day.last_of_month()))?,
        "year" => today
            .checked_sub(back.years())
            .ok()
            .map(|day| Period::Between(day.first_of_year(), day.last_of_year()))?,
        _ => return None,
    };
    Some((period, length))
}

fn calendar(
    before: &str,
    [first, second, third]: [&str; 3],
    alone: bool,
) -> Option<(Period, usize)> {
    let month = |word: &str| {
        MONTHS
            .split(' ')
            .position(|name| name == word || word.len() == 3 && name.starts_with(word))
            .map(|index| index as i8 + 1)
    };
    let day = |word: &str| {
        ["st", "nd", "rd", "th", ""]
            .iter()
            .find_map(|end| word.strip_suffix(end)?.parse().ok())
            .filter(|day| (1..=31).contains(day))
    };
    let year = |word: &str| word.parse().ok().filter(|year| (1990..=2100).contains(year));
    let led = LEADS_A_DATE.contains(&before);

    let (month, day, year, length) = match (month(first), day(second), day(first), month(second)) {
        (Some(month), Some(day), ..) | (_, _, Some(day), Some(month)) => {
            (Some(month), Some(day), year(third), 2)
        }
        (Some(month), ..)
            if led || year(second).is_some() || first.len() > 3 && (first != "march" || alone) =>
        {
            (Some(month), None, year(second), 1)
        }
        _ => match first.split_once('-') {
            Some((named_year, named_month)) => (
                Some(named_month.parse().ok().filter(|month| (1..=12).contains(month))?),
                None,
                Some(year(named_year)?),
                0,
            ),
            None if led => (None, None, Some(year(first)?), 0),
            None => return None,
        },
    };
    Some((Period::Calendar { year, month, day }, length + usize::from(year.is_some())))
}

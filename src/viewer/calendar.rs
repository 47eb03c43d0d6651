//! A year of days, shaded by how much was said.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::Date;
use maud::{Markup, html};

use super::layout::{counted, long_date, short_date};
use super::request::Request;

const WEEKS: i32 = 53;
const SHADES: usize = 4;

/// A column a week, up to that of `until`. The shades part the active days into quarters.
pub fn calendar(request: &Request, activity: &BTreeMap<Date, usize>, until: Date) -> Markup {
    let start = until.saturating_sub(
        (7 * (WEEKS - 1) + i32::from(until.weekday().to_monday_zero_offset())).days(),
    );
    let mut amounts: Vec<_> =
        activity.range(start..=until).map(|(_, exchanges)| *exchanges).collect();
    amounts.sort_unstable();
    let shade = |exchanges: usize| {
        (SHADES * amounts.partition_point(|other| *other <= exchanges)).div_ceil(amounts.len())
    };
    html! {
        div.year {
            div.week.weekdays aria-hidden="true" {
                span.month {}
                @for name in ["Mon", "", "Wed", "", "Fri", "", "Sun"] { span { (name) } }
            }
            div.calendar { div.weeks {
                @for monday in start.series(1.week()).take_while(|monday| *monday <= until) {
                    div.week {
                        span.month {
                            @if monday.day() <= 7 && monday.saturating_add(10.days()) < until {
                                (monday.strftime(if monday.month() == 1 { "%b %Y" } else { "%b" }))
                            }
                        }
                        @for day in monday.series(1.day()).take(7).take_while(|day| *day <= until) {
                            @if let Some(&exchanges) = activity.get(&day) {
                                @let label = format!("{}: {}", long_date(day), counted(exchanges, "exchange"));
                                a class={ "day shade" (shade(exchanges)) } href=(request.link_in_project(&["day", &day.to_string()], &[])) title=(label) aria-label=(label) {}
                            } @else {
                                span.day {}
                            }
                        }
                    }
                }
            } }
        }
        p.legend {
            span.range { (short_date(start)) " to " (short_date(until)) }
            span { "Fewer " @for shade in 1..=SHADES { i class={ "swatch shade" (shade) } {} } " More exchanges" }
        }
    }
}

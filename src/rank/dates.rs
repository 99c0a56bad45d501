//! The time that a question names, such as `in March 2026` or `yesterday`.

use crate::time::{DAY, Time};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// People tell of a thing some days after it, and misremember. This far off, a date counts half.
const HALF_AT_DAYS: f64 = 4.0;

/// From the first moment to the one after the last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    start: i64,
    end: i64,
}

impl Period {
    /// The first one in `text`. A month without a year is the last such month.
    pub fn named_in(text: &str, now: Time) -> Option<Self> {
        let words: Vec<_> = text
            .split(|c: char| !c.is_alphanumeric() && c != '-')
            .filter(|word| !word.is_empty())
            .collect();
        (0..words.len())
            .find_map(|at| relative(&words[at..], now).or_else(|| by_calendar(&words, at, now)))
    }

    fn of_days(start: i64, days: i64) -> Self {
        Self {
            start,
            end: start + days * DAY,
        }
    }

    /// 1 inside the period, and falling towards 0 on both sides.
    pub fn nearness(self, time: Time) -> f64 {
        let days_off = (self.start - time.0).max(time.0 - self.end).max(0) as f64 / DAY as f64;
        1.0 / (1.0 + (days_off / HALF_AT_DAYS).powi(2))
    }
}

fn relative(words: &[&str], now: Time) -> Option<Period> {
    let today = now.0 - now.0.rem_euclid(DAY);
    let second = words.get(1).unwrap_or(&"").to_lowercase();
    let (days_ago, days) = match (words[0].to_lowercase().as_str(), second.as_str()) {
        ("today", _) => (0, 1),
        ("yesterday", _) => (1, 1),
        ("last", "week") => (13, 11),
        ("last", "month") => (60, 45),
        _ => return None,
    };
    Some(Period::of_days(today - days_ago * DAY, days))
}

/// `2026-03-07`, `7 March 2026`, `March 7th, 2026`, `March 2026` or `in March`.
fn by_calendar(words: &[&str], at: usize, now: Time) -> Option<Period> {
    if words[at].len() == "2026-03-07".len()
        && let Some(day) = Time::parse(words[at])
    {
        return Some(Period::of_days(day.0, 1));
    }
    let month = MONTHS
        .iter()
        .position(|name| name.eq_ignore_ascii_case(words[at]))? as i8
        + 1;
    let near = |offset: isize| words.get(at.checked_add_signed(offset)?).copied();
    let number = |offset| {
        near(offset)?
            .trim_end_matches(|c: char| c.is_ascii_alphabetic())
            .parse::<i16>()
            .ok()
    };
    let day = [-1, 1]
        .into_iter()
        .filter_map(number)
        .find(|day| (1..=31).contains(day));
    let year = [1, 2]
        .into_iter()
        .filter_map(number)
        .find(|year| (1970..=2200).contains(year));
    // "May" and "march" are other words too.
    if day.is_none()
        && year.is_none()
        && !near(-1).is_some_and(|word| word.eq_ignore_ascii_case("in"))
    {
        return None;
    }
    let year = year.unwrap_or(now.date().year() - i16::from(month > now.date().month()));
    let start = Time::parse(&format!("{year}-{month:02}-{:02}", day.unwrap_or(1)))?;
    Some(Period::of_days(
        start.0,
        if day.is_some() {
            1
        } else {
            start.date().days_in_month().into()
        },
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_as_people_write_them() {
        let day = |text| Time::parse(text).unwrap();
        let named = |text| Period::named_in(text, day("2026-04-10T12:00:00Z"));
        for (text, start, days) in [
            ("on 2026-03-07?", "2026-03-07", 1),
            ("on March 7th, 2025", "2025-03-07", 1),
            ("7 march", "2026-03-07", 1),
            ("what happened in June", "2025-06-01", 30),
            ("Yesterday's fix", "2026-04-09", 1),
        ] {
            assert_eq!(
                named(text),
                Some(Period::of_days(day(start).0, days)),
                "{text}"
            );
        }
        assert_eq!(named("it may fail on 31 February"), None);
    }
}

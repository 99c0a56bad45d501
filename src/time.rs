//! Points in time. They are stored and given to the model in UTC, and people see their own time zone.

use std::fmt;

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub const SECOND: i64 = 1000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// Milliseconds since the Unix epoch. Written as RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    pub fn now() -> Self {
        Self(Timestamp::now().as_millisecond())
    }

    pub fn of(time: std::time::SystemTime) -> Self {
        Self(
            Timestamp::try_from(time)
                .unwrap_or_default()
                .as_millisecond(),
        )
    }

    /// Reads RFC 3339. Without an offset a time is UTC, and a bare date is its first moment.
    pub fn parse(text: &str) -> Option<Self> {
        let in_utc = || TimeZone::UTC.to_timestamp(text.parse().ok()?).ok();
        let stamp = text.parse::<Timestamp>().ok().or_else(in_utc)?;
        Some(Self(stamp.as_millisecond()))
    }

    /// The day, as `2026-01-05`.
    pub fn date(self) -> Date {
        TimeZone::UTC.to_datetime(self.stamp()).date()
    }

    /// The day in the person's time zone.
    pub fn local_date(self) -> Date {
        TimeZone::system().to_datetime(self.stamp()).date()
    }

    /// `2026-01-05 09:30`, in the person's time zone.
    pub fn minute(self) -> String {
        let local = TimeZone::system().to_datetime(self.stamp());
        local.strftime("%Y-%m-%d %H:%M").to_string()
    }

    /// The first moment that a typed date or time covers, and the one after its last. Without an
    /// offset it is in the person's time zone.
    pub fn typed(text: &str) -> Option<std::ops::Range<Self>> {
        let local = |time| {
            Some(Self(
                TimeZone::system().to_timestamp(time).ok()?.as_millisecond(),
            ))
        };
        let text = text.trim();
        if !text.contains(':') {
            let day: Date = text.parse().ok()?;
            return Some(local(day.into())?..local(day.tomorrow().ok()?.into())?);
        }
        let exact = text
            .parse::<Timestamp>()
            .ok()
            .map(|it| Self(it.as_millisecond()));
        let time = exact.or_else(|| local(text.parse().ok()?))?;
        Some(time..Self(time.0 + 1))
    }

    /// How long before `now` this was, in round words.
    pub fn age(self, now: Self) -> String {
        let passed = now.0 - self.0;
        let units = [(DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")];
        match units.into_iter().find(|(length, _)| passed >= *length) {
            Some((length, unit)) => {
                format!("{} ago", crate::text::count((passed / length) as u64, unit))
            }
            None => "less than a minute ago".to_owned(),
        }
    }

    fn stamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::UNIX_EPOCH)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.3}", self.stamp())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::parse(&text).ok_or_else(|| {
            serde::de::Error::custom(format!(
                "{text:?} is not a time such as 2026-01-05T09:00:00Z"
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_bare_dates_are_read_as_utc() {
        let late = Time::parse("2026-01-05T23:30:00.250-02:00").unwrap();
        assert_eq!(late.to_string(), "2026-01-06T01:30:00.250Z");
        assert_eq!(Time::parse("1970-01-02"), Some(Time(DAY)));
        for nine in [
            "1970-01-01 09:00",
            "1970-01-01T09:00:00",
            "1970-01-01 10:00+01",
        ] {
            assert_eq!(Time::parse(nine), Some(Time(9 * HOUR)), "{nine}");
        }
        assert_eq!(Time::parse("01/02/2026"), None);
    }

    #[test]
    fn an_age_uses_the_largest_whole_unit() {
        assert_eq!(Time(0).age(Time(59 * SECOND)), "less than a minute ago");
        assert_eq!(Time(0).age(Time(HOUR + MINUTE)), "1 hour ago");
        assert_eq!(Time(0).age(Time(3 * DAY)), "3 days ago");
    }
}

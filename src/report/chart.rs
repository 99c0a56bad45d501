//! Lays out the chart of one conversation. Across, places are percents of the width, so that the
//! chart stretches while its words keep their size. Down, they are pixels.

use crate::ledger::{Point, PointKind};
use crate::window::meter;

/// The height of the plot, from a full window to an empty one.
pub const HEIGHT: u64 = 200;
/// The height of a line of words.
const LINE: u64 = 14;
const LANE: u64 = 20;
/// The line is cut into this many columns, and each keeps only its lowest and its highest reading.
const COLUMNS: u64 = 160;
/// Events of one kind share a mark when they fall into the same one of this many slots.
const SLOTS: u64 = 40;
/// The list under the chart names the newest events, this many at most.
const LISTED_EVENTS: usize = 30;
const MAX_TICKS: u64 = 5;
const EVENTS: [PointKind; 3] = [PointKind::Compaction, PointKind::Handoff, PointKind::Denial];

pub struct Threshold {
    pub name: &'static str,
    pub percent: u64,
}

pub struct Chart {
    /// Oldest first, and never empty.
    pub line: Vec<Vertex>,
    pub last: Vertex,
    pub peak: u64,
    pub rules: Vec<Rule>,
    /// Exchanges that the axis names, with their places.
    pub ticks: Vec<(u64, f64)>,
    pub lanes: Vec<Lane>,
    /// Newest first.
    pub events: Vec<Point>,
    pub event_count: u64,
    pub height: u64,
}

#[derive(Clone, Copy)]
pub struct Vertex {
    pub x: f64,
    pub y: u64,
    pub percent: u64,
}

/// A threshold's line. Its label gives way to its neighbours'.
pub struct Rule {
    pub threshold: Threshold,
    pub y: u64,
    pub label_y: u64,
}

/// A row under the plot for one kind of event.
pub struct Lane {
    pub kind: PointKind,
    pub count: u64,
    pub y: u64,
    pub marks: Vec<Mark>,
}

pub struct Mark {
    pub x: f64,
    pub title: String,
}

/// The exchanges that the chart spans.
#[derive(Clone, Copy)]
struct Axis {
    first: u64,
    span: u64,
}

impl Axis {
    fn place(self, exchange: u64) -> f64 {
        if self.span == 0 {
            50.0
        } else {
            (exchange - self.first) as f64 * 100.0 / self.span as f64
        }
    }

    /// Splits points, which are in order, by which of `parts` equal parts of the axis they fall
    /// into.
    fn split(self, points: &[Point], parts: u64) -> impl Iterator<Item = &[Point]> {
        let part =
            move |point: &Point| (u64::from(point.exchange) - self.first) * parts / (self.span + 1);
        points.chunk_by(move |a, b| part(a) == part(b))
    }

    /// Multiples of a round step.
    fn ticks(self) -> Vec<(u64, f64)> {
        let mut steps = (0..10).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        let step = steps
            .find(|step| self.span / step < MAX_TICKS)
            .unwrap_or(self.span);
        let multiples = self.first.div_ceil(step)..=(self.first + self.span) / step;
        multiples
            .map(|multiple| (multiple * step, self.place(multiple * step)))
            .collect()
    }
}

impl Chart {
    /// `points` are in the order of their exchanges. Without a reading among them there is no
    /// chart.
    pub fn of(points: &[Point], usable: u64, thresholds: Vec<Threshold>) -> Option<Self> {
        let those = |wanted: &dyn Fn(&Point) -> bool| {
            points.iter().copied().filter(wanted).collect::<Vec<_>>()
        };
        // A compaction carries the fill just before it, which the end of its exchange no longer
        // shows.
        let readings = those(&|point| {
            matches!(point.kind, PointKind::Fill | PointKind::Compaction) && point.tokens.is_some()
        });
        let events = those(&|point| EVENTS.contains(&point.kind));
        let exchanges = || {
            readings
                .iter()
                .chain(&events)
                .map(|point| u64::from(point.exchange))
        };
        let first = exchanges().min()?;
        let axis = Axis {
            first,
            span: exchanges().max()? - first,
        };

        let vertex = |point: &Point| {
            let tokens = point.tokens.unwrap_or(0).min(usable);
            let y = HEIGHT - (tokens as f64 / usable.max(1) as f64 * HEIGHT as f64).round() as u64;
            Vertex {
                x: axis.place(point.exchange.into()),
                y,
                percent: meter::percent(tokens, usable),
            }
        };
        let last = vertex(readings.last()?);
        let line: Vec<_> = axis
            .split(&readings, COLUMNS)
            .flat_map(extremes)
            .map(vertex)
            .chain([last])
            .collect();

        let mut lanes = Vec::new();
        let mut height = HEIGHT + LANE;
        for kind in EVENTS {
            let own = those(&|point| point.kind == kind);
            if !own.is_empty() {
                let marks = axis
                    .split(&own, SLOTS)
                    .map(|shared| mark(shared, axis))
                    .collect();
                lanes.push(Lane {
                    kind,
                    count: own.len() as u64,
                    y: height + LANE / 2 + 2,
                    marks,
                });
                height += LANE;
            }
        }
        Some(Self {
            peak: line.iter().map(|vertex| vertex.percent).max()?,
            line,
            last,
            rules: rules(thresholds),
            ticks: axis.ticks(),
            lanes,
            event_count: events.len() as u64,
            events: events.into_iter().rev().take(LISTED_EVENTS).collect(),
            height,
        })
    }

    /// The `points` of the line in SVG.
    pub fn outline(&self) -> String {
        self.line
            .iter()
            .map(|Vertex { x, y, .. }| format!("{x:.1},{y}"))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// The lowest and the highest reading of a column, in their order, so that no peak and no drop is
/// lost.
fn extremes(column: &[Point]) -> impl Iterator<Item = &Point> {
    let places = || 0..column.len();
    let tokens = |&place: &usize| column[place].tokens;
    let kept = [places().min_by_key(tokens), places().max_by_key(tokens)];
    places()
        .filter(move |&place| kept.contains(&Some(place)))
        .map(|place| &column[place])
}

/// `shared` is not empty.
fn mark(shared: &[Point], axis: Axis) -> Mark {
    let (Point { kind, exchange, .. }, count) = (shared[0], shared.len());
    let title = match count {
        1 => format!("{kind} in exchange {exchange}"),
        _ => format!(
            "{count} {kind}s in exchanges {exchange} to {}",
            shared[count - 1].exchange
        ),
    };
    Mark {
        x: axis.place(exchange.into()),
        title,
    }
}

fn rules(mut thresholds: Vec<Threshold>) -> Vec<Rule> {
    thresholds.sort_by_key(|threshold| std::cmp::Reverse(threshold.percent));
    let mut free = 0;
    let mut below = thresholds.len() as u64;
    let rule = |threshold: Threshold| {
        let y = HEIGHT - threshold.percent.min(100) * HEIGHT / 100;
        below -= 1;
        let label_y = y.min(HEIGHT - below * LINE).max(free);
        free = label_y + LINE;
        Rule {
            threshold,
            y,
            label_y,
        }
    };
    thresholds.into_iter().map(rule).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::Time;

    fn point(exchange: u32, kind: PointKind, tokens: u64) -> Point {
        Point {
            exchange,
            kind,
            time: Time(exchange.into()),
            tokens: Some(tokens),
        }
    }

    #[test]
    fn a_long_conversation_stays_small_and_keeps_its_one_peak_and_its_one_drop() {
        let fill = |exchange| match exchange {
            7_001 => 970,
            9_002 => 30,
            _ => 500,
        };
        let both = |exchange| {
            [
                point(exchange, PointKind::Fill, fill(exchange)),
                point(exchange, PointKind::Denial, 1),
            ]
        };
        let chart = Chart::of(
            &(1..=20_000).flat_map(both).collect::<Vec<_>>(),
            1000,
            Vec::new(),
        )
        .unwrap();
        assert!(chart.line.len() as u64 <= 2 * COLUMNS + 1 && chart.events.len() == LISTED_EVENTS);
        assert_eq!(
            (
                chart.peak,
                chart.line.iter().map(|vertex| vertex.percent).min()
            ),
            (97, Some(3))
        );
        assert_eq!(
            (chart.lanes[0].count, chart.lanes[0].marks.len() as u64),
            (20_000, SLOTS)
        );
        assert_eq!(
            chart.ticks.iter().map(|tick| tick.0).collect::<Vec<_>>(),
            [5_000, 10_000, 15_000, 20_000]
        );
    }

    #[test]
    fn one_reading_is_a_dot_in_the_middle_and_none_is_no_chart() {
        let chart = Chart::of(&[point(3, PointKind::Fill, u64::MAX)], 1000, Vec::new()).unwrap();
        assert_eq!(
            (chart.last.x, chart.last.y, chart.peak, chart.ticks),
            (50.0, 0, 100, vec![(3, 50.0)])
        );
        assert!(
            Chart::of(
                &[
                    point(0, PointKind::Digest, 9),
                    point(1, PointKind::Denial, 9)
                ],
                1000,
                Vec::new()
            )
            .is_none()
        );
    }

    #[test]
    fn labels_of_close_thresholds_keep_apart_and_inside_the_plot() {
        for percents in [
            [30, 50, 53, 70, 79],
            [1, 1, 2, 3, 5],
            [100, 95, 98, 99, 100],
        ] {
            let rules = rules(
                percents
                    .map(|percent| Threshold { name: "", percent })
                    .into(),
            );
            assert!(
                rules
                    .windows(2)
                    .all(|pair| pair[0].label_y + LINE <= pair[1].label_y),
                "{percents:?}"
            );
            assert!(
                rules.iter().all(|rule| rule.label_y <= HEIGHT),
                "{percents:?}"
            );
        }
    }
}

//! When the maintenance loop stops: at rest, or at one of three caps.

use serde::Serialize;

const MAX_ERRORS: usize = 3;

/// How one round ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Unchanged,
    /// With a hash of the state that it left.
    Changed(i64),
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    Rounds,
    Oscillation,
    Errors,
}

/// How the loop ends after these rounds, or `None` if it goes on.
pub fn ending(rounds: &[Outcome], max_rounds: usize) -> Option<Ending> {
    let (last, before) = rounds.split_last()?;
    match last {
        Outcome::Unchanged => Some(Ending::Done),
        Outcome::Changed(_) if before.contains(last) => Some(Ending::Oscillation),
        Outcome::Failed
            if rounds.iter().filter(|&round| round == last).count()
                >= MAX_ERRORS.min(max_rounds) =>
        {
            Some(Ending::Errors)
        }
        _ => (rounds.len() >= max_rounds).then_some(Ending::Rounds),
    }
}

#[cfg(test)]
mod tests {
    use super::Outcome::*;
    use super::*;

    #[test]
    fn the_loop_ends_at_rest_or_at_a_cap() {
        for (rounds, expected) in [
            (&[Changed(1), Failed][..], None),
            (&[Changed(1), Unchanged], Some(Ending::Done)),
            (
                &[Changed(1), Changed(2), Changed(1)],
                Some(Ending::Oscillation),
            ),
            (&[Failed, Changed(1), Failed, Failed], Some(Ending::Errors)),
            (
                &[Changed(1), Changed(2), Changed(3), Changed(4)],
                Some(Ending::Rounds),
            ),
        ] {
            assert_eq!(ending(rounds, 4), expected, "{rounds:?}");
        }
    }
}

//! The windows of the models that Gemini CLI runs, and where it compresses.

use crate::host::Capacity;
use crate::host::setup::lenient_json;

pub const THRESHOLD_KEY: &str = "compressionThreshold";

/// The client assumes this for every model but Gemma 4.
const WINDOW: u64 = 1_048_576;
const GEMMA_4_WINDOW: u64 = 256_000;
const DEFAULT_THRESHOLD: f64 = 0.5;

/// The usable window ends where the client compresses.
pub fn capacity(model: &str, reported: Option<u64>, settings: &[String]) -> Capacity {
    let table = if model.to_ascii_lowercase().contains("gemma-4") {
        GEMMA_4_WINDOW
    } else {
        WINDOW
    };
    let threshold = settings
        .iter()
        .find_map(|text| chosen_threshold(text))
        .unwrap_or(DEFAULT_THRESHOLD);
    let usable = (reported.unwrap_or(table) as f64 * threshold) as u64;
    Capacity {
        window: Some(table),
        usable: Some(usable.max(1)),
        ..Capacity::default()
    }
}

/// `model.compressionThreshold`, a fraction of the window, in a file that may have comments.
fn chosen_threshold(settings: &str) -> Option<f64> {
    if !settings.contains(THRESHOLD_KEY) {
        return None;
    }
    lenient_json(settings)["model"][THRESHOLD_KEY]
        .as_f64()
        .filter(|&fraction| fraction > 0.0)
        .map(|fraction| fraction.min(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usable_window_ends_at_the_compression_threshold() {
        for (model, settings, usable) in [
            ("gemini-2.5-pro", "", 524_288),
            ("gemma-4-31b-it", "{}", 128_000),
            (
                "gemini-3-pro",
                "{\r\n// mine\r\n\"model\": {\"compressionThreshold\": 0.25}}",
                262_144,
            ),
            (
                "gemini-3-pro",
                r#"{"model": {"compressionThreshold": 7}}"#,
                1_048_576,
            ),
            (
                "gemini-3-pro",
                r#"{"model": {"compressionThreshold": 0}}"#,
                524_288,
            ),
            (
                "gemini-3-pro",
                r#"{"model": {"compressionThreshold": "#,
                524_288,
            ),
        ] {
            assert_eq!(
                capacity(model, None, &[settings.to_owned()]).usable,
                Some(usable),
                "{model} {settings}"
            );
        }
    }
}

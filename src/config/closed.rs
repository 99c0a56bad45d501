//! Reads the switches that keep words out from a file that has a mistake. They fail closed: a line
//! that may have turned one off does so.

use super::{Settings, key};

const NAME: &str = "enabled";

/// Turns off what `text` may have meant to, and returns the names of those settings.
pub fn apply(text: &str, settings: &mut Settings) -> Vec<&'static str> {
    let mut closed = Vec::new();
    let mut section = String::new();
    for line in text.split(['\n', '\r']).map(str::trim) {
        let line = line.split_once(" #").map_or(line, |(line, _)| line);
        let (name, value) = line.rsplit_once('=').unwrap_or((line, ""));
        let name = letters(name);
        if line.starts_with('#') || says_on(value) {
            continue;
        }
        let whole = format!("{section}{name}");
        let own = name.trim_start_matches("archive");
        if !resembles(own) || whole.starts_with("recall") {
            if line.contains(['[', ']']) && !line.contains('=') {
                section = name;
            }
        } else if whole.starts_with("archive") {
            settings.archive.enabled = false;
            closed.push("archive.enabled");
        } else {
            settings.enabled = false;
            closed.push(NAME);
        }
    }
    closed
}

fn letters(text: &str) -> String {
    let kept = text.chars().filter(char::is_ascii_alphabetic);
    kept.map(|c| c.to_ascii_lowercase()).collect()
}

fn says_on(value: &str) -> bool {
    let word = value.split('#').next().unwrap_or_default();
    let word = word.trim().trim_matches(['"', '\'']);
    let mut tried = Settings::default();
    key(NAME).is_ok_and(|key| key.set(&mut tried, word).is_ok()) && tried.enabled
}

/// Whether it is the name with a letter more or less, or with its value run on.
fn resembles(name: &str) -> bool {
    let is_within = |short: &str, long: &str| {
        let mut rest = long.chars();
        short.chars().all(|c| rest.any(|other| other == c))
    };
    is_within(NAME, crate::text::head(name, NAME.len() + 1))
        || name.len() + 1 == NAME.len() && is_within(name, NAME)
}

#[cfg(test)]
mod tests {
    use crate::config::{ConfigFile, Settings, resolve};
    use crate::environment::Environment;

    fn settings(text: &str) -> Settings {
        let file = ConfigFile {
            name: "config.toml".into(),
            text: text.into(),
        };
        resolve(&[file], &Environment::default()).settings
    }

    #[test]
    fn no_stray_character_turns_off_into_on() {
        let clean = "budget = 900\nenabled = false\n[gate]\nthreshold = 20\n";
        for at in 0..=clean.len() {
            for stray in ["x", "1", ".", "=", "[", "]", "\"", " ", "\u{a0}", "\0", "é"] {
                let text = format!("{}{stray}{}", &clean[..at], &clean[at..]);
                assert!(!settings(&text).enabled, "{text:?}");
            }
        }
    }

    #[test]
    fn nor_does_another_way_of_typing_it() {
        for text in [
            "Enabled = False",
            "enabled: false",
            "enabld = false",
            "enabled = flase",
            "budget = 900\renabled = false\r",
            "enabled = false\nenabled = false",
            "[gate]\nthreshold = 20\nenabled = false",
            "enabled = “false”",
        ] {
            assert!(!settings(text).enabled, "{text:?}");
        }
    }

    #[test]
    fn a_mistake_closes_only_the_switch_that_the_file_has_closed() {
        for (text, expected) in [
            ("budget = 9OO", [true, true]),
            ("enabled = true # yes\nbudget", [true, true]),
            ("# enabled = false\nbudget", [true, true]),
            ("[recall]\nenabled = false\noops", [true, true]),
            ("[archive]\nenabled = false\noops", [true, false]),
            ("archive.enabled = false,", [true, false]),
        ] {
            let found = settings(text);
            assert_eq!([found.enabled, found.archive.enabled], expected, "{text:?}");
        }
    }
}

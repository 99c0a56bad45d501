//! `ledger statusline`.

use anstyle::Style;

use super::output::{self, BAD, GOOD, WARNING};
use crate::environment::Environment;
use crate::error::Result;
use crate::hook;
use crate::host::Host;
use crate::host::json::{self, Object};
use crate::ledger::Workspace;
use crate::project::Project;
use crate::text::{count, rounded};
use crate::window::handoff_messages;
use crate::window::policy::{self, Tier};

const BAR_CELLS: usize = 10;

/// Whatever is wrong, it prints a line: the host shows nothing else of a status command.
pub fn run(host: &'static dyn Host, env: Environment) -> Result<()> {
    let line = line(host, env)
        .unwrap_or_else(|error| format!("ledger: {}", crate::text::one_line(&error.to_string())));
    output::raw(format!("{line}\n").as_bytes())
}

fn line(host: &'static dyn Host, env: Environment) -> Result<String> {
    let payload = hook::read_payload()?;
    let session = host.session(
        &Object::parse(&json::lossy(&payload)).map_err(hook::refused)?,
        &env,
    );
    // The host reads this through a pipe and draws the colours itself.
    let is_plain = env.var("NO_COLOR").is_some();
    let paint = |style: Style, text: String| {
        if is_plain {
            text
        } else {
            format!("{style}{text}{style:#}")
        }
    };
    let project = Project::of_conversation(session.folder.as_deref(), &session.id, &env)
        .or_else(|_| Project::locate(&env.current_dir, &env))?;
    let workspace = Workspace::new(env, project);
    let settings = &workspace.settings;
    let (measured, state, ledger) = workspace.measure_remembering(host, &session);

    let is_off = !settings.enabled || state.switch.is_turned_off;
    let mut parts = vec![match measured.exact() {
        Some(reading) => {
            let tier = policy::tier(reading, settings);
            let style = match tier {
                Tier::Ok => GOOD,
                Tier::Notice | Tier::Warning => WARNING,
                Tier::Emergency => BAD,
            };
            let fill = format!(
                "{} {}% {}",
                output::bar(reading.percent(), 100, BAR_CELLS),
                reading.percent(),
                tier.name()
            );
            let guess = if reading.is_firm() {
                ""
            } else {
                " (window guessed)"
            };
            format!(
                "{}{guess} · {} left",
                paint(style, fill),
                rounded(reading.until_compaction())
            )
        }
        None => format!("{} no reading", output::bar(0, 100, BAR_CELLS)),
    }];
    if is_off {
        parts.push(paint(WARNING, "ledger off".into()));
        return Ok(parts.join(" · "));
    }
    parts.push(
        match ledger.and_then(|ledger| ledger.catalog().tallies_with(&[]).ok()) {
            Some(tallies) => {
                let (live, pinned) = tallies.iter().fold((0, 0), |(live, pinned), tally| {
                    (live + tally.live, pinned + tally.pinned)
                });
                format!("{}, {pinned} pinned", count(live, "card"))
            }
            None => paint(WARNING, "ledger unavailable".into()),
        },
    );
    if state.notices.spill_told > 0 {
        parts.push(paint(
            BAD,
            format!("pins_over_budget: {}", state.notices.spill_told),
        ));
    }
    parts.push(handoff_messages::status(
        state.handoff.step,
        state
            .handoff
            .mode(settings.handoff_mode, state.handoffs.has_module),
        settings,
    ));
    Ok(parts.join(" · "))
}

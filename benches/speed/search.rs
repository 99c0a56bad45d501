//! `search` against the cost of starting the program.

use crate::report::Table;
use crate::site::{Host, Scale};
use crate::{Options, process};

const QUERIES: [(&str, &[&str]); 4] = [
    ("a rare word", &["t100002"]),
    ("the commonest topic", &["cache"]),
    ("several words", &["cache", "index", "parser"]),
    (
        "any of several words",
        &["--any", "schema", "migration", "retry", "timeout"],
    ),
];

pub fn run(options: &Options) {
    let mut table = Table::of_ratios("Search", "Scale", "`--version`");
    for site in options.sites(Host::Claude, &[Scale::Medium, Scale::Large]) {
        site.reset();
        for (name, words) in QUERIES {
            let times = process::medians(options.rounds, |_| {
                let (version, search) = (
                    site.ledger(&["--version"]),
                    site.ledger(&[&["search"], words].concat()),
                );
                assert!(
                    search.stdout.contains('#')
                        && words.iter().any(|word| search.stdout.contains(word))
                );
                vec![search.ms, version.ms]
            });
            let limit = (site.scale == Scale::Medium).then_some(10.0);
            table.ratio(
                [&format!("`search`, {name}"), &site.scale.title()],
                times[0],
                times[1],
                limit,
            );
        }
    }
}

//! The first Stop on a long transcript and an empty ledger, against `wc -l`.

use std::collections::HashSet;

use crate::report::Table;
use crate::site::{Host, Scale, Site};
use crate::{Options, process};

pub fn run(options: &Options) {
    let mut table = Table::of_ratios("First harvest", "Against", "That");
    for host in options.hosts() {
        let sites = options.sites(host, &[Scale::Medium, Scale::Large]);
        let medians = process::medians(options.slow_rounds(), |_| {
            sites.iter().flat_map(time_once).collect()
        });
        for (site, times) in sites.iter().zip(medians.chunks(2)) {
            let work = format!(
                "{}, {}: {}",
                host.title(),
                site.scale.size(),
                findings(site)
            );
            table.ratio(
                [&work, "`wc -l`"],
                times[0],
                times[1],
                (site.scale == Scale::Medium).then_some(if host == Host::OpenCode {
                    15.0
                } else {
                    12.0
                }),
            );
        }
        if let [medium, _, large, _] = medians[..] {
            let work = format!("{}, {}", host.title(), Scale::Large.size());
            table.ratio([&work, Scale::Medium.size()], large, medium, Some(12.0));
        }
    }
}

fn time_once(site: &Site) -> [f64; 2] {
    site.clear();
    let count = process::run(process::bare("wc").arg("-l").arg(&site.transcript), "");
    let stop = site.hook("stop", site.stop_fields(site.history.turns.last().unwrap()));
    site.expect_clean_log();
    [stop.ms, count.ms]
}

/// Fails unless the ledger holds every planted marker and no decoy.
fn findings(site: &Site) -> String {
    let cards = site.ledger(&["list", "--all", "--json"]).json();
    let texts: HashSet<_> = cards
        .as_array()
        .unwrap()
        .iter()
        .map(|card| card["text"].as_str().unwrap())
        .collect();
    let markers: Vec<_> = site
        .history
        .turns
        .iter()
        .flat_map(|turn| &turn.markers)
        .collect();
    assert_eq!(
        markers
            .iter()
            .find(|marker| !texts.contains(marker.as_str())),
        None,
        "a marker is missing"
    );
    assert_eq!(
        texts.iter().find(|text| text.contains("DECOY")),
        None,
        "a decoy was taken"
    );
    format!(
        "all {} markers, none of {} decoys",
        markers.len(),
        site.history.decoys
    )
}

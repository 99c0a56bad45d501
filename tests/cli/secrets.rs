//! Redaction on real conversations.

use crate::support::corpus::{prompts, records, said};
use crate::support::{World, files_in, shared};

#[test]
#[ignore = "reads ../shared"]
fn redaction_changes_at_most_two_real_texts_in_a_thousand() {
    let world = World::new();
    let chat = world.chat("all");
    let mut texts = Vec::new();
    for folder in [
        "claude",
        "histories/git-sync",
        "histories/context-evaluator",
    ] {
        for file in files_in(&shared(&format!("corpus/{folder}")), "jsonl") {
            let records = records(&std::fs::read_to_string(file).unwrap());
            texts.extend(prompts(&records).into_iter().map(|(_, prompt)| prompt));
            texts.extend(
                records
                    .iter()
                    .filter(|record| record["type"] == "assistant")
                    .map(said),
            );
        }
    }
    texts.retain(|text| !text.trim().is_empty() && !text.contains("REDACTED"));
    for text in &texts {
        chat.assistant(text);
    }
    chat.stop();
    let stored = world.json(&["show", "all"]);
    let stored = stored
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|message| message["text"].as_str());
    let changed: Vec<_> = stored.filter(|text| text.contains("[REDACTED]")).collect();
    for line in changed
        .iter()
        .flat_map(|text| text.lines())
        .filter(|line| line.contains("[REDACTED]"))
    {
        println!("{line:.300}");
    }
    println!("{} of {} texts are changed", changed.len(), texts.len());
    assert!(texts.len() > 1000 && 1000 * changed.len() <= 2 * texts.len());
}

//! Keys that start with their vendor's prefix.

use std::ops::Range;

use super::{Found, is_of_key, randomness};

/// Each prefix, with the fewest characters that follow it. Its example is the prefix with that many
/// generated ones, and its counter-example the prefix with as many of words; a test holds both.
#[rustfmt::skip]
pub const PREFIXES: &[(&str, usize)] = &[
    // Models
    ("sk-", 20), ("gsk_", 24), ("xai-", 24), ("pplx-", 24), ("hf_", 24), ("api_org_", 24), ("r8_", 24),
    ("nvapi-", 24), ("tvly-", 20), ("pcsk_", 24), ("csk-", 24), ("fw_", 20), ("lsv2_", 24),
    // Clouds
    ("AIza", 30), ("ya29.", 24), ("GOCSPX-", 20), ("ABSK", 60), ("bedrock-api-key-", 20), ("LTAI", 16),
    ("doo_v1_", 24), ("dop_v1_", 24), ("dor_v1_", 24), ("fo1_", 24), ("fm1a_", 24), ("fm1r_", 24),
    ("fm2_", 24), ("HRKU-", 24), ("AQVN", 34), ("v1.0-", 100), ("sha256~", 40), ("nfp_", 24),
    ("vcp_", 24), ("sbp_", 24), ("sb_secret_", 20), ("pscale_", 24), ("dapi", 32), ("tk-us-", 24),
    ("tskey-", 20), ("dnkey-", 24), ("pul-", 36), ("pnu_", 24), ("dckr_pat_", 20),
    // Code and packages
    ("ghp_", 20), ("gho_", 20), ("ghu_", 20), ("ghs_", 20), ("ghr_", 20), ("github_pat_", 20),
    ("glpat-", 20), ("glrt-", 20), ("glcbt-", 20), ("gldt-", 20), ("glffct-", 20), ("glft-", 20),
    ("glimt-", 20), ("glagent-", 20), ("gloas-", 20), ("glptt-", 20), ("glsoat-", 20),
    ("GR1348941", 20), ("npm_", 30), ("pypi-", 40), ("rubygems_", 24), ("CLOJARS_", 24), ("AKCp", 60),
    ("cmVmd", 50), ("sgp_", 36), ("squ_", 36), ("sqp_", 36), ("sqa_", 36), ("ATATT3", 40),
    ("API-", 26), ("PMAK-", 24), ("ico-", 32), ("pat.", 60), ("sat.", 60),
    // Keepers of secrets
    ("ops_eyJ", 40), ("A3-", 30), ("AGE-SECRET-KEY-1", 40), ("hvs.", 24), ("hvb.", 24), ("dp.pt.", 24),
    ("dp.st.", 24),
    // Monitoring
    ("glc_", 24), ("glsa_", 24), ("eyJrIjoi", 40), ("NRAK-", 24), ("NRJS-", 18), ("NRII-", 24),
    ("sntrys_", 24), ("sntryu_", 24), ("dt0c01.", 24), ("phx_", 24),
    // Payments and shops
    ("sk_live_", 16), ("sk_test_", 16), ("sk_prod_", 16), ("rk_live_", 16), ("rk_test_", 16),
    ("rk_prod_", 16), ("whsec_", 16), ("sq0atp-", 20), ("sq0csp-", 20), ("EAAA", 56), ("shpat_", 24),
    ("shpca_", 24), ("shppa_", 24), ("shpss_", 24), ("shippo_", 24), ("duffel_", 24), ("EZAK", 50),
    ("EZTK", 50), ("FLWSECK", 20),
    // Messages and documents
    ("xoxb-", 10), ("xoxp-", 10), ("xoxa-", 10), ("xoxr-", 10), ("xoxs-", 10), ("xoxo-", 10),
    ("xoxe", 20), ("xoxc-", 10), ("xoxd-", 10), ("xapp-", 10), ("SG.", 60), ("xkeysib-", 24),
    ("key-", 32), ("EAAM", 90), ("EAAC", 90), ("ntn_", 24), ("lin_api_", 24), ("figd_", 24),
    ("rdme_", 24), ("tfp_", 24), ("fio-u-", 24), ("p8e-", 24), ("sk.eyJ", 40), ("sm_aat_", 20),
    ("sm_pat_", 20), ("sm_sat_", 20), ("s-s4t2ud-", 24), ("s-s4t2af-", 24),
];

/// The shortest key of any of them.
const SHORTEST: usize = 15;

/// Looks at each place in a run of characters at which a word can start.
pub fn find(text: &str, run: &Range<usize>, found: &mut Found) {
    let bytes = text.as_bytes();
    let mut start = run.start;
    while start + SHORTEST <= run.end {
        let key = starts_word(bytes, start)
            .then(|| key_at(text, start..run.end))
            .flatten();
        match key {
            Some(key) => {
                start = key.end;
                found.add(key);
            }
            None => start += 1,
        }
    }
}

/// Pasted JSON, URLs and coloured logs glue a key to the end of an escape.
fn starts_word(bytes: &[u8], at: usize) -> bool {
    match bytes[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [.., b'[' | b'0'..=b'9', b'm'] => true,
        [.., before] => !before.is_ascii_alphanumeric(),
        [] => true,
    }
}

fn key_at(text: &str, rest: Range<usize>) -> Option<Range<usize>> {
    let bytes = &text.as_bytes()[rest.clone()];
    let starts = |(prefix, _): &&(&str, usize)| {
        prefix.as_bytes()[0] == bytes[0] && bytes.starts_with(prefix.as_bytes())
    };
    let &(prefix, shortest) = PREFIXES.iter().find(starts)?;
    let tail = &text[rest.start + prefix.len()..rest.end];
    // In a path or a name the words after a prefix are no key, whatever comes after them.
    let first_part = crate::text::head(tail, 4 * shortest)
        .split(['/', '.'])
        .next()
        .unwrap_or_default();
    let is_dotted = prefix.ends_with('.') || shortest >= 40;
    let judged = if is_dotted {
        crate::text::head(tail, 4 * shortest)
    } else {
        first_part
    };
    let is_one_run = judged
        .split(['-', '_', '.', '/'])
        .any(|part| part.len() >= shortest.max(20));
    let is_key = randomness::is_generated(judged) || is_one_run && !judged.contains("xxxx");
    if judged.len() < shortest || !is_key {
        return None;
    }
    let length = tail
        .bytes()
        .take_while(|&byte| is_of_key(byte) && (is_dotted || byte != b'/'))
        .count();
    let end = rest.start + prefix.len() + tail[..length].trim_end_matches('.').len();
    Some(rest.start..end + text[end..].bytes().take_while(|&byte| byte == b'=').count())
}

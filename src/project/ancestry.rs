//! What tells the clones of one repository from its forks: the first commit and `origin`.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::git;
use crate::{files, text};

/// A history that joins others has several.
const MAX_FIRST_COMMITS: usize = 16;
const MAX_CONFIG_BYTES: u64 = 1 << 20;
/// The names under which forges offer the same repositories.
const HOST_PREFIXES: [&str; 3] = ["www.", "ssh.", "altssh."];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ancestry {
    /// There are none in an empty or a shallow clone.
    pub first_commits: Vec<String>,
    /// As `host/path`, without a login or a token.
    pub origin: Option<String>,
}

impl Ancestry {
    /// It starts git.
    pub fn ask(root: &Path, common_dir: &Path) -> Self {
        let (url, mut first_commits) = git::origin_and_first_commits(root);
        if common_dir.join("shallow").exists() {
            first_commits.clear();
        }
        first_commits.truncate(MAX_FIRST_COMMITS);
        Self {
            first_commits,
            origin: url.map(|url| plain_origin(&url, root)),
        }
    }

    /// It changes when the answer to [`Self::ask`] may, and needs no git.
    pub fn stamp(common_dir: &Path) -> i64 {
        let config = files::read(&common_dir.join("config"), MAX_CONFIG_BYTES).unwrap_or_default();
        let mut parts: Vec<_> = config.split(|&byte| byte == b'\n').collect();
        parts.retain(|line| line.trim_ascii().starts_with(b"url") || line.starts_with(b"[remote"));
        let signs = ["logs", "COMMIT_EDITMSG", "shallow"];
        let signs = signs.map(|name| u8::from(common_dir.join(name).exists()));
        parts.push(&signs);
        text::fingerprint(&parts)
    }

    pub fn began_as(&self, other: &Self) -> bool {
        let mut own = self.first_commits.iter();
        own.any(|commit| other.first_commits.contains(commit))
    }

    pub fn may_have_begun_as(&self, other: &Self) -> bool {
        self.first_commits.is_empty() || other.first_commits.is_empty() || self.began_as(other)
    }

    pub fn is_clone_of(&self, other: &Self) -> bool {
        let (Some(own), Some(theirs)) = (&self.origin, &other.origin) else {
            return false;
        };
        let [own, theirs] = [own, theirs].map(|it| it.split_once('/').unwrap_or(("", it)));
        // A name from the person's SSH settings can stand for any host.
        let is_alias = |host: &str| !host.is_empty() && !host.contains('.');
        match own == theirs {
            true => self.may_have_begun_as(other),
            false => {
                own.1 == theirs.1 && (is_alias(own.0) || is_alias(theirs.0)) && self.began_as(other)
            }
        }
    }
}

/// The same for each way of spelling one remote.
fn plain_origin(url: &str, root: &Path) -> String {
    let bare = |path: &str| {
        let path = path.trim_end_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        path.trim_matches('/').to_owned()
    };
    let remote = match url.split_once("://") {
        Some(("file", _)) => None,
        Some((_, rest)) => rest.split_once('/'),
        // One letter before the colon is a drive.
        None => url
            .split_once(':')
            .filter(|(host, _)| host.len() > 1 && !host.contains('/')),
    };
    let Some((authority, path)) = remote else {
        let path = root.join(url.strip_prefix("file://").unwrap_or(url));
        let path = dunce::canonicalize(&path).unwrap_or(path);
        return format!("/{}", bare(&path.to_string_lossy().replace('\\', "/")));
    };
    let authority = authority.to_lowercase();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let mut host = host.split(':').next().unwrap_or_default();
    for prefix in HOST_PREFIXES {
        host = host.strip_prefix(prefix).unwrap_or(host);
    }
    // As in `github.com-work`, which picks a key.
    if let Some((name, ending)) = host.rsplit_once('.')
        && let Some((ending, _)) = ending.split_once(['-', '_'])
    {
        host = &host[..name.len() + 1 + ending.len()];
    }
    // Azure DevOps and Bitbucket Server put these in the path for only one protocol.
    let path = bare(&path.to_lowercase()).replace("/_git/", "/");
    let inner = ["v3/", "scm/"].iter().find_map(|it| path.strip_prefix(it));
    let path = inner.filter(|it| it.contains('/')).unwrap_or(&path);
    format!("{host}/{path}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(url: &str, first: &str) -> Ancestry {
        Ancestry {
            first_commits: first.split_terminator(' ').map(str::to_owned).collect(),
            origin: Some(plain_origin(url, Path::new("/"))),
        }
    }

    #[test]
    fn a_remote_is_the_same_however_it_is_spelt() {
        for spellings in [
            "https://github.com/acme/shop git@github.com:acme/shop.git git://github.com/acme/shop \
             ssh://git@ssh.github.com:443/acme/shop.git/ https://x:token@www.GitHub.com/Acme/Shop \
             git@github.com-work:acme/shop work:acme/shop git@github.com:/acme/shop",
            "https://me@dev.azure.com/acme/web/_git/shop git@ssh.dev.azure.com:v3/acme/web/shop",
            "https://git.acme.test/scm/web/shop.git ssh://git@git.acme.test:7999/web/shop.git",
            "/srv/git/shop.git file:///srv/git/shop /srv/git/shop/.git",
        ] {
            let all: Vec<_> = spellings.split(' ').map(|url| of(url, "a")).collect();
            assert!(all.iter().all(|it| it.is_clone_of(&all[0])), "{all:?}");
            assert!(!format!("{all:?}").contains("token"));
        }
    }

    #[test]
    fn a_fork_a_mirror_and_a_new_history_are_no_clones() {
        let own = of("https://github.com/acme/shop", "a");
        assert!(of("git@github.com:acme/shop", "").is_clone_of(&own));
        for (url, first) in [
            ("https://github.com/me/shop", "a"),
            ("https://gitlab.com/acme/shop", "a"),
            ("https://github.com/acme/shop", "b"),
            ("work:acme/shop", ""),
            ("/acme/shop", "a"),
        ] {
            assert!(!of(url, first).is_clone_of(&own), "{url}");
        }
    }
}

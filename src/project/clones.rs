//! Which ledger a repository has. Its git folder holds a random id, and the person's data folder an
//! entry for that id. So a copy in another home opens nothing.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ancestry::Ancestry;
use super::digest_file::DigestFile;
use super::{CONFIG_FILE, Project, identity, in_git, pointer, registry, worktrees};
use crate::environment::Environment;
use crate::error::{IoContext, Result};
use crate::{files, text};

const ID_FILE: &str = "context-ledger-id";
const ENTRIES: &str = "clones";
/// Shows that a ledger's folder is a repository's, so that no later folder at its path gets it.
pub(super) const CLAIM: &str = "of-a-repository";

/// A repository that this home knows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    common_dir: PathBuf,
    pub root: PathBuf,
    /// The name of its ledger's folder.
    ledger: String,
    /// Our name for its main checkout, as for a linked worktree.
    pub worktree: String,
    pub ancestry: Ancestry,
    stamp: i64,
    /// The root of the clone whose ledger it joined.
    joined: Option<PathBuf>,
}

/// How an entry stands to the one on disk.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Stored,
    Moved,
    New,
    /// It has the id of a repository that is still there.
    Copy,
}

/// What the person is told once.
pub enum News {
    Joined(PathBuf),
    OtherOrigin,
}

/// A git folder that we may not write to goes by its path.
fn id_of(common_dir: &Path) -> String {
    let is_id = |id: &String| id.len() == 32 && id.bytes().all(|it| it.is_ascii_hexdigit());
    let of_path = || hex::encode(text::hash(&[common_dir.as_os_str().as_encoded_bytes()]));
    let id = pointer(&common_dir.join(ID_FILE)).filter(is_id);
    id.unwrap_or_else(of_path)
}

fn entry_path(common_dir: &Path, data_dir: &Path) -> PathBuf {
    data_dir.join(ENTRIES).join(id_of(common_dir))
}

/// Each with its file.
fn entries(data_dir: &Path) -> Vec<(PathBuf, Entry)> {
    let paths = registry::paths_in(Some(data_dir.join(ENTRIES)));
    let read = |path: PathBuf| Some((path.clone(), files::read_json(&path)?));
    paths.filter_map(read).collect()
}

pub fn all(env: &Environment) -> Vec<Entry> {
    let entries = env.data_dir.as_deref().map(entries).unwrap_or_default();
    entries.into_iter().map(|(_, entry)| entry).collect()
}

/// For a ledger that has gone.
pub fn drop_those_of(state_dir: &Path, env: &Environment) -> Result<()> {
    let entries = env.data_dir.as_deref().map(entries).unwrap_or_default();
    for (path, entry) in entries {
        if entry.has(state_dir) {
            files::remove(&path)?;
        }
    }
    Ok(())
}

impl Entry {
    /// `None` if its ledger has to lie in the git folder. It writes nothing, and starts git only for
    /// a repository that is new to this home.
    pub(super) fn of(
        common_dir: &Path,
        root: &Path,
        env: &Environment,
    ) -> Option<(Self, Standing)> {
        let data_dir = env.data_dir.as_ref()?;
        if in_git::stays(common_dir, env) {
            return None;
        }
        let path = entry_path(common_dir, data_dir);
        let standing = match files::read_json::<Self>(&path) {
            Some(known) if known.is_at(common_dir) => return Some((known, Standing::Stored)),
            Some(known) if !known.is_there(&path, data_dir) => {
                let moved = Self {
                    common_dir: common_dir.into(),
                    root: root.into(),
                    ..known
                };
                return Some((moved, Standing::Moved));
            }
            Some(_) => Standing::Copy,
            None => Standing::New,
        };
        if in_git::outlives_home(common_dir, data_dir) {
            return None;
        }
        let new = Self::new(common_dir, root, data_dir, env);
        // A sandbox around the whole client lets its hooks write only in the project.
        let has_place = in_git::holds_ledger(&new.state_dir(data_dir))
            || files::check_creatable(&data_dir.join(ENTRIES)).is_ok();
        has_place.then_some((new, standing))
    }

    fn new(common_dir: &Path, root: &Path, data_dir: &Path, env: &Environment) -> Self {
        let free = identity::free_state_dir(root, data_dir);
        let mut new = Self {
            common_dir: common_dir.into(),
            root: root.into(),
            ledger: name_of(&free),
            ancestry: Ancestry::ask(root, common_dir),
            stamp: Ancestry::stamp(common_dir),
            ..Self::default()
        };
        // Joining would lose the ids of the one, and the settings of either.
        if in_git::is_own(&in_git::folder(common_dir), env) || free.join(CONFIG_FILE).exists() {
            return new;
        }
        let all = entries(data_dir);
        let is_gone = |(path, entry): &&(PathBuf, Self)| !entry.is_there(path, data_dir);
        let stood_here = |it: &&(PathBuf, Self)| it.1.root == root && is_gone(it);
        let is_kin = |it: &&(PathBuf, Self)| {
            let theirs = &it.1.ancestry;
            // It may have got its remote after our last hook there.
            let is_same = new.ancestry.is_clone_of(theirs)
                || theirs.origin.is_none() && stood_here(it) && new.ancestry.began_as(theirs);
            is_same && it.1.state_dir(data_dir).exists()
        };
        let last_use = |entry: &Self| {
            let database = entry.state_dir(data_dir).join(super::DATABASE);
            database.metadata().and_then(|it| it.modified()).ok()
        };
        let kin = all.iter().filter(is_kin);
        let Some(found) = kin.max_by_key(|it| (stood_here(it), last_use(&it.1))) else {
            return new;
        };
        let (_, kin) = found;
        let is_taken = |name: &str| {
            let mut others = all.iter().filter(|it| !is_gone(it));
            others.any(|(_, it)| it.ledger == kin.ledger && it.worktree == name)
        };
        // It takes the open tasks of a clone that is gone.
        new.worktree = if stood_here(&found) && !is_taken(&kin.worktree) {
            kin.worktree.clone()
        } else if is_taken("") {
            worktrees::unused_name(root, &kin.state_dir(data_dir))
        } else {
            String::new()
        };
        new.ledger.clone_from(&kin.ledger);
        new.joined = Some(kin.root.clone());
        new
    }

    fn is_at(&self, common_dir: &Path) -> bool {
        self.common_dir == common_dir
            || same_file::is_same_file(&self.common_dir, common_dir).unwrap_or(false)
    }

    /// `path` is the entry's file.
    fn is_there(&self, path: &Path, data_dir: &Path) -> bool {
        self.common_dir.exists() && entry_path(&self.common_dir, data_dir) == path
    }

    pub(super) fn state_dir(&self, data_dir: &Path) -> PathBuf {
        data_dir.join(identity::LEDGERS).join(&self.ledger)
    }

    pub fn has(&self, state_dir: &Path) -> bool {
        state_dir.ends_with(&self.ledger)
    }

    fn is_shared(&self, data_dir: &Path) -> bool {
        let mut all = entries(data_dir).into_iter();
        self.joined.is_some()
            || all.any(|(_, it)| it.ledger == self.ledger && it.common_dir != self.common_dir)
    }

    fn save(&self, data_dir: &Path) -> Result<()> {
        files::write_json(&entry_path(&self.common_dir, data_dir), self)
    }

    /// Returns false if another process was first.
    fn save_as_new(&self, is_copy: bool, data_dir: &Path) -> Result<bool> {
        let id_file = self.common_dir.join(ID_FILE);
        if is_copy {
            files::remove(&id_file)?;
        }
        // If this fails, `id_of` has a stand-in.
        let _ = files::create_whole(&id_file, hex::encode(files::random::<16>()?).as_bytes());
        let path = entry_path(&self.common_dir, data_dir);
        files::create_private_dir(&data_dir.join(ENTRIES))?;
        let json = serde_json::to_vec(self).map_err(Into::into);
        let is_first = files::create_whole(&path, &json.context("write", &path)?)?;
        if !is_first && files::read_json::<Self>(&path).is_none() {
            self.save(data_dir)?;
        }
        Ok(is_first)
    }
}

fn name_of(state_dir: &Path) -> String {
    let name = state_dir.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

impl Project {
    /// Makes it last that this repository has this ledger, and keeps up with its ancestry.
    pub fn settle(&mut self, env: &Environment) -> Result<Option<News>> {
        let Some(common_dir) = self.common_dir.clone() else {
            return Ok(None);
        };
        let (Some((known, standing)), Some(data_dir)) = (self.entry.clone(), &env.data_dir) else {
            in_git::mark(&common_dir)?;
            return Ok(None);
        };
        let mut entry = known.clone();
        let mut news = None;
        if matches!(standing, Standing::New | Standing::Copy) {
            if !entry.save_as_new(standing == Standing::Copy, data_dir)? {
                *self = Self::locate(&self.folder, env)?;
                return Ok(None);
            }
            news = entry.joined.clone().map(News::Joined);
            worktrees::reserve_name(&entry.worktree, &self.ledger_home)?;
            if standing == Standing::Copy {
                DigestFile::of(self).claim()?;
            }
        } else if let stamp = Ancestry::stamp(&common_dir)
            && stamp != entry.stamp
        {
            let found = Ancestry::ask(&self.root, &common_dir);
            if found.origin != entry.ancestry.origin && entry.is_shared(data_dir) {
                news = Some(News::OtherOrigin);
            }
            entry.ancestry.origin = found.origin;
            if !found.first_commits.is_empty() {
                entry.ancestry.first_commits = found.first_commits;
            }
            entry.stamp = stamp;
        }
        if entry != known || standing == Standing::Moved {
            entry.save(data_dir)?;
        }
        self.entry = Some((entry, Standing::Stored));
        files::touch(&self.ledger_home.join(CLAIM))?;
        Ok(news)
    }

    /// Gives a clone that has settled a ledger of its own, with the same settings. Returns false if
    /// it shares none.
    pub fn separate(&self, env: &Environment) -> Result<bool> {
        let Some(((entry, _), data_dir)) = self.entry.as_ref().zip(env.data_dir.as_ref()) else {
            return Ok(false);
        };
        if !entry.is_shared(data_dir) {
            return Ok(false);
        }
        let had_copy = DigestFile::of(self).exists();
        DigestFile::of(self).empty()?;
        let state_dir = identity::free_state_dir(&entry.root, data_dir);
        files::touch(&state_dir.join(CLAIM))?;
        let config = self.config_path();
        if config.exists() {
            fs::copy(&config, state_dir.join(CONFIG_FILE)).context("copy", &config)?;
        }
        let own = Entry {
            ledger: name_of(&state_dir),
            worktree: String::new(),
            joined: None,
            ..entry.clone()
        };
        own.save(data_dir)?;
        if had_copy {
            DigestFile::of(&Self::locate(&self.folder, env)?).claim()?;
        }
        Ok(true)
    }

    /// `None` outside git. It starts git for a ledger that lies in the git folder.
    pub fn ancestry(&self) -> Option<Ancestry> {
        match &self.entry {
            Some((entry, _)) => Some(entry.ancestry.clone()),
            None => Some(Ancestry::ask(&self.root, self.common_dir.as_ref()?)),
        }
    }
}

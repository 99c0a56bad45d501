//! Ties file refs to the worktree, and checks later whether they still hold.
//!
//! It reads only regular files inside the project, and keeps a hash of a line, never the line.

use std::cell::OnceCell;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use crate::card::{Anchor, LineMark};
use crate::files;
use crate::harvest::FileRef;
use crate::project::Project;
use crate::project::git;
use crate::text;

const MAX_FILE_BYTES: u64 = 2 << 20;
/// Outside git, a folder with more entries than this is not searched for a bare name.
const MAX_WALKED: usize = 5000;
const UNWALKED: [&str; 3] = ["node_modules", "target", "__pycache__"];

/// What has become of the place that a ref named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It holds, or it never resolved and stays as it was said.
    AsSaid,
    Moved {
        line: usize,
    },
    Changed,
    Gone,
}

pub struct RefResolver<'a> {
    project: &'a Project,
    /// The paths of all files, separated by NUL. Listed only when a bare name needs it.
    listing: OnceCell<Option<String>>,
}

impl<'a> RefResolver<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self {
            project,
            listing: OnceCell::new(),
        }
    }

    /// The path relative to the root, if `path` leads to a regular file inside the project.
    pub fn inside(&self, path: &Path) -> Option<String> {
        let real = path.is_file().then(|| dunce::canonicalize(path).ok())??;
        Some(
            real.strip_prefix(&self.project.root)
                .ok()?
                .to_str()?
                .replace(std::path::MAIN_SEPARATOR, "/"),
        )
    }

    /// Resolves the ref in a card's text. `with_line` also marks the line as it is now.
    pub fn anchor(&self, card_text: &str, with_line: bool) -> Anchor {
        let place = FileRef::of_card(card_text);
        let path = place
            .as_ref()
            .and_then(|place| self.resolve(&place.path.replace('\\', "/")));
        let line = || {
            let (number, _) = place.as_ref()?.lines?;
            lines(&self.read(path.as_ref()?)?).nth(number - 1).map(mark)
        };
        Anchor {
            line: if with_line { line() } else { None },
            path,
            cited_in: None,
        }
    }

    /// Whether [`Self::anchor`] would have to list the project's files first, which asks git.
    pub fn needs_listing(&self, card_text: &str) -> bool {
        let is_lost = |place: FileRef| {
            !place.path.contains(['/', '\\']) && self.directly(place.path).is_none()
        };
        self.listing.get().is_none() && FileRef::of_card(card_text).is_some_and(is_lost)
    }

    pub fn listing(&self) -> Option<&str> {
        let root = &self.project.root;
        let list = || {
            if self.project.is_git() {
                git::list_files(root)
            } else {
                walk(root)
            }
        };
        self.listing.get_or_init(list).as_deref()
    }

    fn directly(&self, said: &str) -> Option<String> {
        let Project { folder, root, .. } = self.project;
        self.inside(&folder.join(said))
            .or_else(|| (folder != root).then(|| self.inside(&root.join(said)))?)
    }

    fn resolve(&self, said: &str) -> Option<String> {
        let direct = self.directly(said);
        if direct.is_some() || said.contains('/') {
            return direct;
        }
        let mut named = self
            .listing()?
            .split('\0')
            .filter(|path| path.rsplit('/').next() == Some(said));
        match (named.next(), named.next()) {
            (Some(only), None) => self.inside(&self.project.root.join(only)),
            _ => None,
        }
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        let path = self.project.root.join(path);
        self.inside(&path)
            .and_then(|_| files::read(&path, MAX_FILE_BYTES).ok())
    }

    pub fn standing(&self, card_text: &str, anchor: &Anchor) -> Standing {
        let Some(path) = &anchor.path else {
            return Standing::AsSaid;
        };
        let cited = anchor
            .line
            .zip(FileRef::of_card(card_text).and_then(|place| place.lines));
        let Some(((known, (number, _)), content)) =
            cited.and_then(|cited| Some((cited, self.read(path)?)))
        else {
            return if self.inside(&self.project.root.join(path)).is_some() {
                Standing::AsSaid
            } else {
                Standing::Gone
            };
        };
        let is_it = |line: &[u8]| line.len() == known.length && mark(line) == known;
        if lines(&content).nth(number - 1).is_some_and(is_it) {
            return Standing::AsSaid;
        }
        // A line such as `}` stands in many places, and following it would be a guess.
        let mut places = (1..).zip(lines(&content)).filter(|(_, line)| is_it(line));
        match (places.next(), places.next()) {
            (Some((line, _)), None) => Standing::Moved { line },
            _ => Standing::Changed,
        }
    }
}

impl Standing {
    /// A ref's text as a digest shows it, or `None` if it is left out.
    pub fn describe(self, card_text: &str, anchor: &Anchor) -> Option<String> {
        let Some((place, path)) = FileRef::of_card(card_text).zip(anchor.path.as_ref()) else {
            return Some(card_text.into());
        };
        let before = &card_text[..place.span.start];
        let after = &card_text[place.span.end..];
        let is_bare = !place.path.contains(['/', '\\']);
        let path = if is_bare { path } else { place.path };
        let lines_as_said = &card_text[place.span.start + place.path.len()..place.span.end];
        match (self, place.lines) {
            (Self::Gone, _) => None,
            (Self::Moved { line }, Some((first, last))) => {
                let last = last
                    .map(|last| format!("-{}", line + last.saturating_sub(first)))
                    .unwrap_or_default();
                Some(format!(
                    "{before}{path}:{line}{last}{after} (moved from line {first})"
                ))
            }
            (Self::Changed, _) => Some(format!(
                "{before}{path}{lines_as_said}{after} (changed since)"
            )),
            _ => Some(format!("{before}{path}{lines_as_said}{after}")),
        }
    }
}

/// Without indentation and line ends, which change without changing the line.
fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    let content = content.strip_prefix(b"\xef\xbb\xbf").unwrap_or(content);
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', content)
        .chain((!content.ends_with(b"\n")).then_some(content.len()));
    ends.map(move |end| content[std::mem::replace(&mut start, end + 1)..end].trim_ascii())
}

fn mark(line: &[u8]) -> LineMark {
    LineMark {
        hash: text::fingerprint(&[line]),
        length: line.len(),
    }
}

fn walk(root: &Path) -> Option<String> {
    let is_walked = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !entry.file_type().is_dir() || !(name.starts_with('.') || UNWALKED.contains(&&*name))
    };
    let entries = WalkDir::new(root)
        .min_depth(1)
        .into_iter()
        .filter_entry(is_walked)
        .flatten();
    let mut listing = String::new();
    for (walked, entry) in entries.enumerate() {
        if walked == MAX_WALKED {
            return None;
        }
        if !entry.file_type().is_dir() {
            let path = entry.path().strip_prefix(root).ok()?;
            listing.extend([&path.to_string_lossy().replace('\\', "/"), "\0"]);
        }
    }
    Some(listing)
}

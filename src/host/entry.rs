//! What a transcript says, in terms that are the same for every host.

use crate::card::Author;
use crate::text::echoes::Echoes;
use crate::text::{private, secrets};
use crate::time::Time;
use crate::tombstone::Marks;

/// Text that the person or the main assistant wrote, with its secrets redacted.
///
/// Only a host adapter can make one and the harvester takes nothing else, so the compiler holds
/// the trust boundary.
#[derive(Clone, Debug, PartialEq)]
pub struct TrustedText {
    author: Author,
    text: String,
    /// What the person has put between `<private>` tags. It is taken out of the text.
    private: Vec<String>,
}

impl TrustedText {
    pub(in crate::host) fn of_person(text: String) -> Self {
        Self::new(Author::User, text)
    }

    pub(in crate::host) fn of_assistant(mut text: String) -> Self {
        super::authorship::remove_thinking(&mut text);
        Self::new(Author::Assistant, text)
    }

    fn new(author: Author, mut text: String) -> Self {
        // A terminal pastes line breaks as CR, which ends a line for CommonMark too.
        let is_alone = |&at: &usize| text.as_bytes().get(at + 1) != Some(&b'\n');
        let breaks: Vec<_> = memchr::memchr_iter(b'\r', text.as_bytes())
            .filter(is_alone)
            .collect();
        for at in breaks {
            text.replace_range(at..=at, "\n");
        }
        let private = match author {
            Author::User => private::contents(&text).map(str::to_owned).collect(),
            _ => Vec::new(),
        };
        secrets::redact(&mut text);
        Self {
            author,
            text,
            private,
        }
    }

    #[cfg(any(test, feature = "fuzzing"))]
    pub fn assumed(author: Author, text: &str) -> Self {
        Self::new(author, text.to_owned())
    }

    /// The same without the marked texts, or `None` if it holds none.
    pub fn without(&self, marks: &Marks) -> Option<Self> {
        if marks.places_in(self.text.as_bytes()).is_empty() {
            return None;
        }
        let mut cut = self.clone();
        marks.cut_from(&mut cut.text);
        Some(cut)
    }

    /// Has `echoes` learn a prompt's private words, or cuts those that it knows out of a reply.
    pub fn keep_private(&mut self, echoes: &mut Echoes, salt: i64) {
        for span in std::mem::take(&mut self.private) {
            echoes.learn(&span, salt);
        }
        if self.author != Author::User {
            echoes.cut_from(&mut self.text);
        }
    }

    pub fn author(&self) -> Author {
        self.author
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message<T = TrustedText> {
    pub text: T,
    /// The host's id. A copied history keeps it.
    pub id: Option<String>,
    /// The record that a prompt answers, on a host that records no rewind. Two prompts with one
    /// parent mean one.
    pub parent: Option<String>,
    pub time: Option<Time>,
    /// The person typed it while a turn was running.
    pub mid_turn: bool,
    pub plan: Option<Plan>,
}

/// A plan that the assistant wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plan {
    /// It ends a turn, as any reply does.
    Proposed,
    /// It opens a conversation in place of a prompt. Its markers do not count.
    Approved,
}

impl<T> Message<T> {
    pub fn new(text: T, id: Option<String>, time: Option<Time>) -> Self {
        Self {
            text,
            id,
            parent: None,
            time,
            mid_turn: false,
            plan: None,
        }
    }

    pub fn is_approved_plan(&self) -> bool {
        self.plan == Some(Plan::Approved)
    }
}

crate::named::named! {
    /// Why a turn was not finished.
    Ending, "an ending" {
        UsageLimit = "usage_limit",
        Error = "error",
        ClientGone = "client_gone",
    }
}

impl Ending {
    /// Of a failed request, by its HTTP status and the host's name for the error.
    pub(in crate::host) fn of_failure(status: Option<u64>, name: Option<&str>) -> Self {
        let name = name.unwrap_or_default().to_lowercase();
        let signs = [
            "rate_limit",
            "rate-limit",
            "usage_limit",
            "usage limit",
            "quota",
            "billing",
        ];
        match matches!(status, Some(402 | 429)) || signs.iter().any(|sign| name.contains(sign)) {
            true => Self::UsageLimit,
            false => Self::Error,
        }
    }

    /// It ends the sentence "Its last turn …".
    pub fn describe(ending: Option<Self>) -> &'static str {
        match ending {
            Some(Self::UsageLimit) => "stopped at a usage limit",
            Some(Self::Error) => "ended in an error",
            Some(Self::ClientGone) => "was left unfinished",
            None => "ended as usual",
        }
    }
}

/// A conversation goes on from another.
#[derive(Clone, Debug, PartialEq)]
pub struct Fork {
    /// The host's id of that one.
    pub of: Option<String>,
    pub time: Option<Time>,
    pub kept: Kept,
}

/// What a fork keeps of the messages that it repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kept {
    /// Or it repeats none.
    Ids,
    Times,
    Words,
}

/// A label for a conversation. It gives no card.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Title {
    pub text: String,
    /// The person gave it, and not a model.
    pub is_chosen: bool,
}

impl Title {
    const MAX_BYTES: usize = 1024;

    pub(in crate::host) fn new(words: &str, is_chosen: bool) -> Option<Self> {
        let words = secrets::redacted(crate::text::head(words, 2 * Self::MAX_BYTES));
        let words = crate::text::one_line(&words);
        let text = crate::text::cut_bytes(&words, Self::MAX_BYTES).into_owned();
        (!text.is_empty()).then_some(Self { text, is_chosen })
    }
}

/// The tokens in the window at one response.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    pub tokens: u64,
    pub model: Option<String>,
    /// When the response came. A turn that is broken off has no message at its end.
    pub time: Option<Time>,
    /// The window, where the transcript records it.
    pub window: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Compaction {
    /// Tells this compaction from every other, also in a copied history.
    pub id: String,
    pub time: Option<Time>,
    /// The tokens at which the host compacted of its own accord.
    pub automatic_at: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Entry<T = TrustedText> {
    Message(Message<T>),
    Usage(Usage),
    Compaction(Compaction),
    /// A tool read a file. The name serves budget reports and ties, and never becomes a card.
    FileRead {
        path: String,
        lines: Option<u64>,
    },
    /// A tool changed a file.
    FileEdited {
        path: String,
    },
    /// A word of a shell command stands where a file would.
    FileInShell {
        path: String,
        is_changed: bool,
    },
    /// A place to which the conversation can be taken back. Where the host can give its name to a
    /// later place too, `id` tells them apart.
    Point {
        name: String,
        id: Option<String>,
    },
    /// The conversation was taken back to a point. `id` tells this rewind from others.
    Rewind {
        to: String,
        id: String,
    },
    /// What follows is said on this branch.
    Branch(String),
    Title(Title),
    /// The person has moved the conversation to this folder.
    Moved {
        folder: std::path::PathBuf,
    },
    Fork(Fork),
    /// Whether what follows comes from a program, with nobody at the conversation.
    Headless(bool),
    /// The turn has failed. The host's own words about that are never kept.
    Failed(Ending),
    Command(super::typed::Command),
}

impl Entry {
    pub(in crate::host) fn point(name: String) -> Self {
        Self::Point { name, id: None }
    }

    /// For a host that records folders and no moves. `last` is the one that it recorded before.
    pub(in crate::host) fn move_between(last: Option<String>, folder: String) -> Option<Self> {
        (last? != folder).then(|| Self::Moved {
            folder: folder.into(),
        })
    }

    /// The same entry with its text, if it is a message, in another form. `convert` is also told
    /// whether it is an approved plan.
    pub fn map_text<T>(self, convert: impl FnOnce(TrustedText, bool) -> T) -> Entry<T> {
        match self {
            Self::Message(Message {
                text,
                id,
                parent,
                time,
                mid_turn,
                plan,
            }) => Entry::Message(Message {
                text: convert(text, plan == Some(Plan::Approved)),
                id,
                parent,
                time,
                mid_turn,
                plan,
            }),
            Self::Usage(usage) => Entry::Usage(usage),
            Self::Compaction(compaction) => Entry::Compaction(compaction),
            Self::FileRead { path, lines } => Entry::FileRead { path, lines },
            Self::FileEdited { path } => Entry::FileEdited { path },
            Self::FileInShell { path, is_changed } => Entry::FileInShell { path, is_changed },
            Self::Point { name, id } => Entry::Point { name, id },
            Self::Rewind { to, id } => Entry::Rewind { to, id },
            Self::Branch(branch) => Entry::Branch(branch),
            Self::Title(title) => Entry::Title(title),
            Self::Moved { folder } => Entry::Moved { folder },
            Self::Fork(fork) => Entry::Fork(fork),
            Self::Failed(ending) => Entry::Failed(ending),
            Self::Headless(is_headless) => Entry::Headless(is_headless),
            Self::Command(command) => Entry::Command(command),
        }
    }
}

/// What one record says about the fill of the window, read without the records before it.
#[derive(Clone, Debug, PartialEq)]
pub enum Gauge {
    /// A response that states no usage.
    Unmetered,
    Usage(Usage),
    Compaction(Compaction),
}

impl Gauge {
    /// The same fact for a reader that goes forwards.
    pub fn into_entry(self) -> Option<Entry> {
        match self {
            Self::Unmetered => None,
            Self::Usage(usage) => Some(Entry::Usage(usage)),
            Self::Compaction(compaction) => Some(Entry::Compaction(compaction)),
        }
    }
}

//! What a transcript says, in terms that are the same for every host.

use crate::card::Author;
use crate::text::secrets;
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
        secrets::redact(&mut text);
        Self { author, text }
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
    /// The record that a prompt answers. Two prompts with one parent mean a rewind.
    pub parent: Option<String>,
    pub time: Option<Time>,
    pub branch: Option<String>,
    /// The person typed it while a turn was running.
    pub mid_turn: bool,
    /// It is a plan that the assistant wrote and the person approved. Its markers do not count.
    pub is_plan: bool,
}

impl<T> Message<T> {
    pub fn new(text: T, id: Option<String>, time: Option<Time>) -> Self {
        Self {
            text,
            id,
            parent: None,
            time,
            branch: None,
            mid_turn: false,
            is_plan: false,
        }
    }
}

/// The tokens in the window at one response.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    pub tokens: u64,
    pub model: Option<String>,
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
    /// The conversation was taken back to just before the message with this id.
    Rewind {
        message: String,
    },
    /// The person has moved the conversation to this folder.
    Moved {
        folder: std::path::PathBuf,
    },
    /// Nobody sits at this conversation.
    Headless,
}

impl Entry {
    /// The same entry with its text, if it is a message, in another form. `convert` is also told
    /// whether it is a plan.
    pub fn map_text<T>(self, convert: impl FnOnce(TrustedText, bool) -> T) -> Entry<T> {
        match self {
            Self::Message(Message {
                text,
                id,
                parent,
                time,
                branch,
                mid_turn,
                is_plan,
            }) => Entry::Message(Message {
                text: convert(text, is_plan),
                is_plan,
                id,
                parent,
                time,
                branch,
                mid_turn,
            }),
            Self::Usage(usage) => Entry::Usage(usage),
            Self::Compaction(compaction) => Entry::Compaction(compaction),
            Self::FileRead { path, lines } => Entry::FileRead { path, lines },
            Self::FileEdited { path } => Entry::FileEdited { path },
            Self::FileInShell { path, is_changed } => Entry::FileInShell { path, is_changed },
            Self::Rewind { message } => Entry::Rewind { message },
            Self::Moved { folder } => Entry::Moved { folder },
            Self::Headless => Entry::Headless,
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

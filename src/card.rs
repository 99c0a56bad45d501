//! Cards: the facts that the ledger keeps.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::named::named;
use crate::time::Time;

/// The most text that a card stores, in bytes. More is cut and marked.
pub const MAX_TEXT_BYTES: usize = 8 * 1024;

/// The person's own ledger numbers its cards from here, so that no project's card has such an id.
pub const FIRST_GLOBAL_ID: i64 = (1 << 31) + 1;

/// A card's number in its ledger. It is never used again. Parses from `12` and from `#12`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "Written")]
pub struct CardId(pub(crate) i64);

/// An id in JSON.
#[derive(Deserialize)]
#[serde(untagged)]
enum Written {
    Number(i64),
    Text(String),
}

impl CardId {
    /// Whether it is of a card for every project, which is written `g12`.
    pub(crate) fn is_global(self) -> bool {
        self.0 >= FIRST_GLOBAL_ID
    }

    /// As it is typed in a shell.
    pub(crate) fn bare(self) -> String {
        self.to_string().replace('#', "")
    }
}

impl fmt::Display for CardId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_global() {
            write!(f, "g{}", self.0 - FIRST_GLOBAL_ID + 1)
        } else {
            write!(f, "#{}", self.0)
        }
    }
}

impl Serialize for CardId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_global() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_i64(self.0)
        }
    }
}

#[doc(hidden)]
impl TryFrom<Written> for CardId {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self, Error> {
        match written {
            Written::Number(number) => Ok(Self(number)),
            Written::Text(text) => text.parse(),
        }
    }
}

impl FromStr for CardId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digits = text.trim().trim_start_matches('#');
        let (digits, before_first) = match digits.strip_prefix(['g', 'G']) {
            Some(digits) if digits != "0" => (digits, FIRST_GLOBAL_ID - 1),
            _ => (digits, 0),
        };
        match digits.parse::<i64>() {
            Ok(number)
                if digits.bytes().all(|byte| byte.is_ascii_digit()) && number < FIRST_GLOBAL_ID =>
            {
                Ok(Self(before_first + number))
            }
            _ => Err(Error::invalid(
                format!("{text:?} is not a card id"),
                "Write an id as 12 or '#12'.",
            )),
        }
    }
}

named! {
    /// What sort of fact a card holds.
    Kind, "a kind of card" {
        /// A rule to keep to. It is pinned when the person typed it.
        Constraint = "constraint",
        /// A choice that was made.
        Decision = "decision",
        /// Work that is still to do.
        Task = "task" | "todo",
        /// Something that is not yet settled.
        OpenQuestion = "open_question" | "question" | "open",
        /// Anything else worth keeping.
        Note = "note",
        /// A place in a file.
        FileRef = "file_ref" | "file",
        /// One request of the person.
        Request = "task_state" | "request",
    }
}

named! {
    /// Who wrote a card.
    Author, "an author" {
        /// The person.
        User = "user",
        /// The main assistant.
        Assistant = "assistant",
        /// Somebody outside this ledger.
        Import = "import",
    }
}

named! {
    /// Where a card stands in its life. Only live cards reach a digest.
    State, "a state" {
        /// In force.
        Live = "live",
        /// A task that is finished or a question that is answered.
        Done = "done",
        /// Withdrawn.
        Retired = "retired",
        /// Replaced by a newer card.
        Superseded = "superseded",
    }
}

impl Kind {
    /// Whether cards of this kind belong to the whole project. The others belong to a worktree
    /// or, for requests, to a conversation.
    pub(crate) fn is_lasting(self) -> bool {
        matches!(self, Self::Constraint | Self::Decision | Self::Note)
    }

    /// Whether a card of this kind comes only from a marker or a command.
    pub(crate) fn is_always_marked(self) -> bool {
        !matches!(self, Self::FileRef | Self::Request)
    }

    /// The word for people.
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::OpenQuestion => "question",
            Self::FileRef => "file ref",
            Self::Request => "request",
            other => other.name(),
        }
    }

    /// Whether a card of this kind can be done.
    pub(crate) fn is_closable(self) -> bool {
        matches!(self, Self::Task | Self::OpenQuestion)
    }
}

/// To whom a card belongs: the project, a worktree or a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope(pub String);

impl Scope {
    /// A request that belongs to no conversation was added by hand, and belongs to the worktree.
    pub fn of(kind: Kind, worktree: &str, session: Option<&str>) -> Self {
        match session {
            _ if kind.is_lasting() => Self(String::new()),
            Some(session) if kind == Kind::Request => Self::of_session(session),
            _ => Self(format!("w:{worktree}")),
        }
    }

    pub fn of_session(session: &str) -> Self {
        Self(format!("s:{session}"))
    }

    /// The host's id of the conversation, for a request's scope.
    pub fn session(&self) -> Option<&str> {
        self.0.strip_prefix("s:")
    }
}

/// Where a card was first said.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Source {
    pub host: Option<String>,
    /// The host's id of the conversation.
    pub conversation: Option<String>,
    /// The host's id of the message.
    pub message: Option<String>,
    pub time: Time,
    pub branch: Option<String>,
}

/// What a file ref pointed at when it was said. It never holds the file's content.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    /// The sentence that cited the ref.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cited_in: Option<String>,
    /// The file, relative to the worktree, if the ref resolved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<LineMark>,
}

/// Recognises a line of a file. The length spares hashing every other line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineMark {
    pub hash: i64,
    pub length: usize,
}

/// One fact, verbatim except for redacted secrets.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Card {
    /// Its number in the ledger.
    pub id: CardId,
    /// What sort of fact it is.
    pub kind: Kind,
    /// The words as they were said.
    pub text: String,
    /// Who said them.
    pub author: Author,
    /// Whether it is still in force.
    pub state: State,
    /// Whether it claims the budget before unpinned cards.
    pub pinned: bool,
    /// Whether a digest shows it outside the `<data>` fence.
    pub trusted: bool,
    pub(crate) source: Source,
    /// When the person last said it, or else when it was first said.
    pub(crate) last_said: Time,
    /// How often the person said it again.
    pub(crate) repeats: u32,
    /// `last_said` on the clock of human turns.
    #[serde(skip)]
    pub(crate) turn: i64,
    /// The exchange of its conversation in which it was last said.
    #[serde(skip)]
    pub(crate) exchange: u32,
    #[serde(skip)]
    pub(crate) rank: f64,
    #[serde(skip)]
    pub(crate) anchor: Anchor,
    /// It is no request, and no ref that a reply only cited.
    #[serde(skip)]
    pub(crate) is_marked: bool,
    /// It came with a prompt that a program sent.
    #[serde(skip)]
    pub(crate) is_piped: bool,
    #[serde(skip)]
    pub(crate) scope: Scope,
}

impl Card {
    /// Somebody marked or pinned it, and it was not merely captured as a request or a ref.
    pub(crate) fn is_chosen(&self) -> bool {
        self.is_marked || self.pinned
    }

    pub(crate) fn is_persons(&self) -> bool {
        self.author == Author::User && !self.is_piped
    }

    /// Its text, and for a ref the sentence that cited it.
    pub(crate) fn with_sentence(&self) -> String {
        match &self.anchor.cited_in {
            Some(sentence) if sentence.contains(&self.text) => sentence.clone(),
            Some(sentence) => format!("{}: {sentence}", self.text),
            None => self.text.clone(),
        }
    }
}

#[cfg(test)]
impl Card {
    /// A live, trusted card of the assistant's; a higher id is newer and ranks higher.
    pub(crate) fn sample(id: i64, kind: Kind, text: &str) -> Self {
        Self {
            id: CardId(id),
            kind,
            text: text.to_owned(),
            author: if kind == Kind::Request {
                Author::User
            } else {
                Author::Assistant
            },
            state: State::Live,
            pinned: false,
            trusted: true,
            source: Source {
                time: Time(id),
                ..Source::default()
            },
            last_said: Time(id),
            repeats: 0,
            turn: id,
            exchange: id as u32,
            rank: id as f64,
            anchor: Anchor::default(),
            is_marked: kind != Kind::Request,
            is_piped: false,
            scope: Scope::of(kind, "", None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_names_are_read_as_people_type_them() {
        assert_eq!(
            ["12", "#12", " #12 "].map(|id| id.parse().ok()),
            [Some(CardId(12)); 3]
        );
        assert!(
            ["", "#", "-1", "+1", "1x"]
                .iter()
                .all(|id| id.parse::<CardId>().is_err())
        );
        assert_eq!("Open-Question".parse().ok(), Some(Kind::OpenQuestion));
        assert_eq!("TODO".parse().ok(), Some(Kind::Task));
        assert!(
            "risk"
                .parse::<Kind>()
                .unwrap_err()
                .to_string()
                .contains("decision")
        );
    }
}

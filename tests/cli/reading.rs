//! The window and the point of compaction are the client's own.

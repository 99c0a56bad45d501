//! The archive keeps what was said, and recall, show and conversations find it.

//! Who wrote a text: the person's words are kept, and the host's around them are not.

//! `forget` removes what it was asked to, everywhere, and changes nothing else.

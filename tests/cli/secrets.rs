//! Secrets are redacted, and harmless text stays verbatim.

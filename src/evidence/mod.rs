//! The index over a Session, and retrieval from it.

pub mod redact;

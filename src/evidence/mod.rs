//! The index over a Session, and retrieval from it.

//! Exact checks that settle what the log can prove.

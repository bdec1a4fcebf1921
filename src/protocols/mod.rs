//! The long-running front ends. Each speaks one protocol, and leaves its decisions to [`crate::decide`].

pub mod acp;
pub mod http;
pub mod mcp;
pub mod surrogates;

//! Checks the claims in a coding agent's answer against what the agent read and ran.
//!
//! transcript → [`session`] → [`claims`] → [`rules`] → [`evidence`] → [`judge`] → [`verify`] → [`report`]

pub mod agents;
pub mod audit;
pub mod claims;
pub mod cli;
pub mod decide;
pub mod evidence;
pub mod file;
pub mod hook;
pub mod install;
pub mod judge;
pub mod logs;
mod pattern;
pub mod protocols;
pub mod report;
pub mod rules;
pub mod session;
pub mod settings;
pub mod subject;
pub mod text;
pub mod verify;

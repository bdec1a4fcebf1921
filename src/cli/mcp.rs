//! `clear-head mcp`: the judge's tools for any MCP client, on standard input and output.

use super::Exit;
use crate::{protocols::mcp, settings::Settings};

pub(super) fn run() -> anyhow::Result<Exit> {
    mcp::serve(Settings::load()?)?;
    Ok(Exit::Clean)
}

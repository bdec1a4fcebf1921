//! The settings that someone brings from the Python Clear Head.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Handler;
use crate::settings::{BACKEND, JEV_KEY, env_file};

/// The variables in the `.env` beside its script and on its command line.
///
/// No address is among them, since the file may belong to a project. That includes `KEV_PORT`: the server that it
/// named is replaced by the in-process model.
pub fn variables(handler: &Handler) -> Result<BTreeMap<String, String>> {
    let Some(script) = handler.python_script() else { return Ok(BTreeMap::new()) };
    let text = env_file::read(&script.with_file_name(".env"))?;
    let is_setting =
        |name: &str| name.starts_with("JEV_") || [BACKEND, JEV_KEY, "KEV_FIRM", "KEV_FACT"].contains(&name);
    let all = env_file::variables(&text).chain(handler.variables.clone());
    Ok(all.filter(|(name, value)| is_setting(name) && !value.is_empty()).collect())
}

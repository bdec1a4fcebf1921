//! Where Clear Head keeps its files.

use std::{
    env,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

/// None of the folders is created until something is written to it.
#[derive(Clone, Debug)]
pub struct Dirs {
    /// Holds `.env`.
    pub config: PathBuf,
    /// Holds the logs and the hook's counters.
    pub state: PathBuf,
    /// Holds prepared weights.
    pub cache: PathBuf,
}

impl Dirs {
    pub fn locate() -> Result<Self> {
        if let Some(home) = Self::single_home()? {
            return Ok(Self { config: home.clone(), state: home.clone(), cache: home });
        }
        let base = etcetera::choose_base_strategy().context("no home folder is known; set HOME or CLEAR_HEAD_HOME")?;
        let [config, state, cache] =
            [base.config_dir(), base.state_dir().unwrap_or_else(|| base.data_dir()), base.cache_dir()]
                .map(|folder| folder.join("clear-head"));
        Ok(Self { config, state, cache })
    }

    /// `CLEAR_HEAD_HOME`, as an absolute path.
    pub fn single_home() -> Result<Option<PathBuf>> {
        let home = env::var_os("CLEAR_HEAD_HOME").filter(|home| !home.is_empty());
        home.map(|home| path::absolute(expand_tilde(home.as_ref())).context("cannot resolve CLEAR_HEAD_HOME"))
            .transpose()
    }

    pub fn env_file(&self) -> PathBuf {
        self.config.join(".env")
    }
}

/// No shell has seen a path that stands in a file or in quotes.
pub fn expand_tilde(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

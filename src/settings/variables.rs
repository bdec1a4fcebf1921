//! Variables from the environment and from `.env` in the settings folder, read as typed values.

use std::{collections::HashMap, env, path::PathBuf, time::Duration};

use anyhow::{Result, anyhow, bail};
use clap::ValueEnum;
use secrecy::SecretString;

use super::{
    BACKEND, Backend, Dirs, Origin,
    env_file::{self, Line},
    expand_tilde,
};

const LONGEST_DEADLINE: Duration = Duration::from_hours(24);
const OFF: [&str; 9] = ["0", "off", "no", "n", "false", "disable", "disabled", "none", "never"];

/// The environment wins over the file. An empty value counts as none.
#[derive(Clone)]
pub struct Variables {
    environment: HashMap<String, String>,
    file: HashMap<String, String>,
    file_path: PathBuf,
}

impl Variables {
    pub fn load(dirs: &Dirs) -> Result<Self> {
        let path = dirs.env_file();
        let text = env_file::read(&path)?;
        if let Some(index) = text.lines().position(|line| matches!(Line::parse(line), Line::Malformed)) {
            bail!(
                "line {} of {} is not NAME=value; put a value with spaces, quotes or backslashes in quotes",
                index + 1,
                path.display()
            );
        }
        Ok(Self::new(&text, path))
    }

    /// As `load`, passing over whatever cannot be read.
    pub(super) fn load_readable(dirs: Option<&Dirs>) -> Self {
        let path = dirs.map(Dirs::env_file).unwrap_or_default();
        Self::new(&env_file::read(&path).unwrap_or_default(), path)
    }

    fn new(file_text: &str, file_path: PathBuf) -> Self {
        let environment = env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.to_str()?.trim().to_owned())))
            .collect();
        Self { environment, file: env_file::variables(file_text).collect(), file_path }
    }

    /// Overrides one variable.
    #[must_use]
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.environment.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.in_environment(name).or_else(|| self.in_file(name))
    }

    pub fn in_environment(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn in_file(&self, name: &str) -> Option<&str> {
        self.file.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Where the variable's value comes from, in words.
    pub fn source(&self, name: &str) -> String {
        match self.in_environment(name) {
            Some(_) => "the environment".to_owned(),
            None => self.file_path.display().to_string(),
        }
    }

    pub fn backend(&self) -> Result<Option<Backend>> {
        self.parse(BACKEND, "kev, jev or rules", |name| Backend::from_str(name, true).ok())
    }

    pub(super) fn parse<T>(&self, name: &str, expected: &str, read: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let Some(value) = self.get(name) else { return Ok(None) };
        read(value).map(Some).ok_or_else(|| {
            // Anything longer may be a key on the wrong line, and an address may hold a password.
            let harmless = value.len() <= 16 && !name.ends_with("_KEY") && !value.contains('@');
            let shown = if harmless { format!(", not {value:?}") } else { String::new() };
            anyhow!("{name} in {} must be {expected}{shown}", self.source(name))
        })
    }

    /// A threshold above 1 is never reached, which turns its verdict off. One of 2 or more was meant as a percentage.
    pub(super) fn threshold(&self, name: &str) -> Result<Option<f64>> {
        self.parse(name, "a number from 0 to 1, such as 0.7", |text| {
            text.parse().ok().filter(|number| (0.0..2.0).contains(number))
        })
    }

    pub(super) fn seconds(&self, name: &str) -> Result<Option<Duration>> {
        self.parse(name, "a number of seconds from 0 to 86400", |text| {
            let seconds = Duration::try_from_secs_f64(text.trim_end_matches('s').parse().ok()?).ok()?;
            (seconds <= LONGEST_DEADLINE).then_some(seconds)
        })
    }

    pub(super) fn origin(&self, name: &str) -> Result<Option<Origin>> {
        self.parse(name, "an address such as http://host:8009, with no password or query", Origin::parse)
    }

    pub(super) fn key(&self, name: &str) -> Result<Option<SecretString>> {
        self.parse(name, "printable ASCII without spaces", |key| {
            key.bytes().all(|byte| byte.is_ascii_graphic()).then(|| key.into())
        })
    }

    /// A hub id or a folder.
    pub(super) fn location(&self, name: &str) -> Option<String> {
        self.get(name).map(|value| expand_tilde(value.as_ref()).display().to_string())
    }

    pub(super) fn switch(&self, name: &str) -> Option<bool> {
        // `docker run --env-file` passes quotes on.
        let value = self.get(name)?.trim_matches(['"', '\'']);
        (!value.is_empty()).then(|| !OFF.iter().any(|off| value.eq_ignore_ascii_case(off)))
    }
}

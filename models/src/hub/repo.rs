//! A model repository at a revision.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Error, manifest::Pin};

/// Written `owner/name` or `owner/name@revision`. Its parts are safe to use in paths and URLs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Repo {
    id: String,
    revision: String,
}

impl Repo {
    /// Without a revision, a repository in the manifest means its pinned commit, and any other means `main`.
    pub fn new(id: &str, revision: Option<&str>) -> Result<Self, Error> {
        if !is_plain_path(id) || id.split('/').count() > 2 || !revision.is_none_or(is_plain_path) {
            return Err(Error::BadId(revision.map_or_else(|| id.to_owned(), |revision| format!("{id}@{revision}"))));
        }
        let means =
            |pin: &&Pin| revision.is_none_or(|it| it == pin.commit || pin.same_as.iter().any(|same| same == it));
        Ok(match Pin::of(id).filter(means) {
            Some(pin) => pin.into(),
            None => Self { id: id.to_owned(), revision: revision.unwrap_or("main").to_owned() },
        })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// The revision, if it cannot move.
    pub(crate) fn commit(&self) -> Option<&str> {
        is_hex(&self.revision, 40).then_some(&self.revision)
    }

    pub(crate) fn pin(&self) -> Option<&'static Pin> {
        Pin::of(&self.id).filter(|pin| pin.commit == self.revision)
    }

    pub(super) fn on_hub(&self) -> hf_hub::Repo {
        hf_hub::Repo::with_revision(self.id.clone(), hf_hub::RepoType::Model, self.revision.clone())
    }
}

/// Whether `text` is a relative path that stays below its folder and needs no escaping in a URL.
pub(super) fn is_plain_path(text: &str) -> bool {
    text.split('/').all(|part| {
        !matches!(part, "" | "." | "..") && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    })
}

pub(super) fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl From<&Pin> for Repo {
    fn from(pin: &Pin) -> Self {
        Self { id: pin.repo.clone(), revision: pin.commit.clone() }
    }
}

impl FromStr for Repo {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.split_once('@') {
            Some((id, revision)) => Self::new(id, Some(revision)),
            None => Self::new(text, None),
        }
    }
}

impl TryFrom<String> for Repo {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Repo> for String {
    fn from(repo: Repo) -> Self {
        repo.to_string()
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.id, self.revision)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_model_is_pinned_unless_another_revision_is_named() {
        let pinned = |text: &str| text.parse::<Repo>().unwrap().pin().is_some();
        assert!(pinned("jaredpalmer/kev-4b") && pinned("JaredPalmer/Kev-4B") && pinned("jaredpalmer/kev-4b@v1.0"));
        assert!(!pinned("jaredpalmer/kev-4b@main") && !pinned("someone/kev-4b"));
        assert_eq!("someone/kev".parse::<Repo>().unwrap().to_string(), "someone/kev@main");
    }

    #[test]
    fn ids_that_would_leave_the_cache_or_bend_a_url_are_refused() {
        for text in ["", "a/b/c", "../b", "a/b@", "a/b@../../x", "a/b?x=1", "a b/c", "/a", "https://host/a"] {
            assert!(text.parse::<Repo>().is_err(), "{text}");
        }
    }
}

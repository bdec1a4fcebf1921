//! The repositories that this release pins, by commit and by each file's size and SHA-256.

use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::Deserialize;

/// The first entry is the default model.
static MANIFEST: LazyLock<Vec<Pin>> =
    LazyLock::new(|| serde_json::from_str(include_str!("manifest.json")).expect("the manifest is valid"));

#[derive(Deserialize)]
pub(crate) struct Pin {
    pub repo: String,
    pub commit: String,
    /// Other revisions that hold the same files.
    #[serde(default)]
    pub same_as: Vec<String>,
    base: Option<String>,
    pub files: IndexMap<String, PinnedFile>,
}

#[derive(Deserialize)]
pub(crate) struct PinnedFile {
    pub bytes: u64,
    pub sha256: String,
}

impl Pin {
    pub(crate) fn default_model() -> &'static Self {
        &MANIFEST[0]
    }

    /// The hub ignores the letter case of an id.
    pub(crate) fn of(repo: &str) -> Option<&'static Self> {
        MANIFEST.iter().find(|pin| pin.repo.eq_ignore_ascii_case(repo))
    }

    pub(crate) fn base(&self) -> Option<&'static Self> {
        Self::of(self.base.as_deref()?)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.files.values().map(|file| file.bytes).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checkpoint::KEV_FILES;

    #[test]
    fn every_pinned_model_has_all_its_files_and_a_pinned_base() {
        for model in MANIFEST.iter().filter(|pin| pin.base.is_some()) {
            assert!(KEV_FILES.iter().all(|name| model.files.contains_key(*name)), "{}", model.repo);
            assert!(model.base().unwrap().files.contains_key("config.json"));
        }
        let model = Pin::default_model();
        assert_eq!(model.bytes() + model.base().unwrap().bytes(), 9_475_071_832);
    }
}

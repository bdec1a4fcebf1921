//! Any bytes as a transcript: it is read or refused, and what is read can be checked.
#![no_main]

use std::{fs, sync::LazyLock};

use clear_head::{
    agents,
    settings::Backend,
    verify::{self, Policy},
};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = FOLDER.path().join("session.jsonl");
    fs::write(&path, bytes).unwrap();
    if let Some((session, answer)) = agents::read(&path).ok().and_then(agents::Transcript::into_last_answer) {
        verify::check(&session, &answer.text, None, &Policy::new(Backend::Rules), None);
    }
});

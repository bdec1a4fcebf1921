//! What the hook remembers of a session: its own count of blocks, and what the user was already told.
//!
//! Hosts cannot be relied on to end a loop. Their caps reset at any tool call, and some have none.

use std::{
    collections::BTreeSet,
    fs::{self, DirBuilder, File},
    io::{self, Read},
    os::unix::fs::{DirBuilderExt, FileExt, PermissionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const VERSION: u32 = 1;
const BLOCKS_PER_TURN: u32 = 2;
/// A background check may report after later turns have begun.
const TURNS_KEPT: usize = 32;
const SESSION_KEPT_FOR: Duration = Duration::from_hours(7 * 24);

/// Holds digests only, never text.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Ledger {
    version: u32,
    turns: Vec<Turn>,
    told: Option<String>,
    told_of_gpu: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Turn {
    agent: String,
    id: String,
    blocks: u32,
    claims: BTreeSet<String>,
    /// Its latest stop was blocked, so it is not over.
    pub held: bool,
}

impl Ledger {
    /// Applies `change` under a lock, and returns its result only once the new state is stored.
    pub(super) fn update<T>(state: Option<&Path>, session: &str, change: impl Fn(&mut Self) -> T) -> io::Result<T> {
        let update_in = |folder: PathBuf| Self::update_file(&folder, &(digest(session) + ".json"), &change);
        let stored = state.ok_or(io::ErrorKind::NotFound.into()).and_then(|state| update_in(state.join("sessions")));
        // A read-only home must neither switch the hook off nor let it loop.
        stored.or_else(|error| private_temporary_folder(state).and_then(update_in).map_err(|_| error))
    }

    fn update_file<T>(folder: &Path, name: &str, change: impl Fn(&mut Self) -> T) -> io::Result<T> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(folder.join(name))?;
        file.lock()?;
        let mut stored = Vec::new();
        file.read_to_end(&mut stored)?;
        let mut ledger: Self = serde_json::from_slice(&stored).unwrap_or_default();
        let result = change(&mut ledger);
        ledger.version = VERSION;
        let json = serde_json::to_vec(&ledger)?;
        file.write_all_at(&json, 0)?;
        file.set_len(json.len() as u64)?;
        if stored.is_empty() {
            forget_old_sessions(folder);
        }
        Ok(result)
    }

    /// The turn called `id`. After a block it is the agent's latest turn, whatever that was called.
    pub(super) fn turn(&mut self, agent: &str, id: &str, follows_a_block: bool) -> &mut Turn {
        let (agent, id) = (digest(agent), digest(id));
        let named = self.turns.iter().rposition(|turn| turn.agent == agent && turn.id == id);
        let continued = || self.turns.iter().rposition(|turn| turn.agent == agent && follows_a_block);
        let index = named.or_else(continued).unwrap_or_else(|| {
            self.turns.drain(..self.turns.len().saturating_sub(TURNS_KEPT - 1));
            self.turns.push(Turn { agent, id, ..Turn::default() });
            self.turns.len() - 1
        });
        &mut self.turns[index]
    }

    pub(super) fn is_holding(&self, agent: &str) -> bool {
        let agent = digest(agent);
        self.turns.iter().rfind(|turn| turn.agent == agent).is_some_and(|turn| turn.held)
    }

    /// Whether the user has yet to hear of this state of the judge. None stands for a judge that works.
    pub(super) fn is_news(&mut self, trouble: Option<&str>) -> bool {
        let trouble = trouble.map(digest);
        std::mem::replace(&mut self.told, trouble.clone()) != trouble
    }

    /// Whether the user has yet to hear of this reason for passing over the GPU.
    pub(super) fn is_news_of_gpu(&mut self, cause: &str) -> bool {
        std::mem::replace(&mut self.told_of_gpu, digest(cause)) != self.told_of_gpu
    }
}

impl Turn {
    /// Counts one block for those of `claims` that may still block, and returns them.
    pub(super) fn block<T: Copy>(&mut self, claims: &[T], text: impl Fn(T) -> String) -> Vec<T> {
        let key = |claim: T| digest(&text(claim).to_lowercase().replace(|c: char| !c.is_alphanumeric(), ""));
        let may_block = |claim: &T| self.blocks < BLOCKS_PER_TURN && !self.claims.contains(&key(*claim));
        let fresh: Vec<T> = claims.iter().copied().filter(may_block).collect();
        self.blocks += u32::from(!fresh.is_empty());
        self.claims.extend(fresh.iter().copied().map(key));
        fresh
    }
}

fn digest(text: &str) -> String {
    format!("{:.24x}", Sha256::digest(text))
}

fn private_temporary_folder(state: Option<&Path>) -> io::Result<PathBuf> {
    let folder = std::env::temp_dir().join(format!("clear-head-{}", digest(&format!("{state:?}"))));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    // Another user may have put a link or an open folder there first.
    let metadata = fs::symlink_metadata(&folder)?;
    let is_private = metadata.is_dir() && metadata.permissions().mode() & 0o777 == 0o700;
    if is_private { Ok(folder) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

fn forget_old_sessions(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
        if age > Some(SESSION_KEPT_FOR) {
            fs::remove_file(entry.path()).ok();
        }
    }
}

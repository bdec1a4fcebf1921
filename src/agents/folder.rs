//! The files beside a transcript. Its text may name them, but can never lead outside its folder.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use super::{json::Object, limits};

#[derive(Clone, Debug)]
pub(super) struct Folder {
    /// Nothing outside it is read.
    root: PathBuf,
    /// Where this session keeps its subagents' logs and long outputs.
    session: PathBuf,
}

impl Folder {
    pub(super) fn of(transcript: &Path) -> Option<Self> {
        let transcript = transcript.canonicalize().ok()?;
        let parent = transcript.parent()?;
        Some(match parent.parent().filter(|_| parent.ends_with("subagents")) {
            Some(session) => Self { root: session.into(), session: session.into() },
            None => Self { root: parent.into(), session: transcript.with_extension("") },
        })
    }

    /// The whole of an output that the host moved to `named`, which is stale if the transcript was moved since.
    pub(super) fn long_output(&self, named: &str) -> Option<String> {
        const FOLDER: &str = "tool-results";
        let beside = self.session.join(FOLDER).join(named.rsplit(['/', '\\']).next()?);
        let path = self.confine(&beside).or_else(|| self.confine(&self.root.join(named)))?;
        path.parent().filter(|parent| parent.ends_with(FOLDER)).and_then(|_| read(&path))
    }

    pub(super) fn subagent_log(&self, id: &str) -> Option<PathBuf> {
        let name = format!("agent-{id}.jsonl");
        self.confine(&self.session.join("subagents").join(&name)).or_else(|| self.confine(&self.root.join(&name)))
    }

    /// Each subagent's id, after that of the call that started it.
    pub(super) fn subagents_by_call(&self) -> impl Iterator<Item = (String, String)> {
        fs::read_dir(self.session.join("subagents")).into_iter().flatten().flatten().filter_map(|entry| {
            let name = entry.file_name();
            let id = OsStr::to_str(&name)?.strip_prefix("agent-")?.strip_suffix(".meta.json")?;
            let meta = read(&self.confine(&entry.path())?)?;
            Some((Object::parse(&meta)?.get("toolUseId").text()?.into_owned(), id.to_owned()))
        })
    }

    /// Resolves symbolic links first. A pipe or a device is refused too, since reading one may never end.
    fn confine(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok().filter(|path| path.starts_with(&self.root) && path.is_file())
    }
}

fn read(path: &Path) -> Option<String> {
    crate::text::read_file(path, limits::SIDE_FILE_BYTES).ok()
}

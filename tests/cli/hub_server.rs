//! A hub on loopback that serves the tiny checkpoint as the real one would: large files by a redirect to storage on
//! another origin, and small ones by a redirect within the hub.

use std::{
    collections::HashMap,
    fs,
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Condvar, Mutex},
    thread,
    time::Duration,
};

use sha2::{Digest, Sha256};

use crate::sandbox::{Sandbox, tiny_checkpoint};

pub(crate) const MODEL: &str = "test/kev-tiny";
pub(crate) const SHARD: &str = "model.safetensors-00001-of-00002.safetensors";
const BASE: &str = "test/qwen-tiny-base";
const LARGE: usize = 100_000;

/// What goes wrong with one transfer of a file.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    CutHalfway,
    /// Sends half, and then nothing until `release`.
    Stall,
    Corrupt,
    IgnoreRange,
    Status(u16),
}

#[derive(Clone, Debug)]
pub(crate) struct Hit {
    pub path: String,
    pub range: String,
    pub authorization: Option<String>,
}

#[derive(Default)]
struct State {
    /// By `repo/name`.
    files: HashMap<String, Vec<u8>>,
    commit: String,
    faults: Vec<(String, Fault)>,
    hits: Vec<Hit>,
    describes_only_to_head: bool,
    stalled: bool,
    released: bool,
}

#[derive(Clone)]
pub(crate) struct HubServer {
    url: String,
    storage_url: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

impl HubServer {
    pub(crate) fn start() -> Self {
        let mut state = State { commit: "a".repeat(40), ..State::default() };
        for (repo, folder) in [(MODEL, "kev"), (BASE, "base")] {
            for file in fs::read_dir(tiny_checkpoint().join(folder)).unwrap().map(Result::unwrap) {
                state.files.insert(format!("{repo}/{}", file.file_name().display()), fs::read(file.path()).unwrap());
            }
        }
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [url, storage_url] = listeners.each_ref().map(|it| format!("http://{}", it.local_addr().unwrap()));
        let server = Self { url, storage_url, shared: Arc::new((Mutex::new(state), Condvar::new())) };
        for listener in listeners {
            let server = server.clone();
            thread::spawn(move || {
                for stream in listener.incoming().flatten() {
                    let server = server.clone();
                    thread::spawn(move || server.serve(&stream));
                }
            });
        }
        server
    }

    /// A sandbox whose model is the one on this hub.
    pub(crate) fn sandbox(&self) -> Sandbox {
        Sandbox::new().env("VERIFIER_BACKEND", "kev").env("KEV_MODEL", MODEL).env("HF_ENDPOINT", &self.url)
    }

    /// Adds or replaces a file, in a new commit.
    pub(crate) fn push(&self, repo: &str, name: &str, contents: impl Into<Vec<u8>>) {
        let mut state = self.shared.0.lock().unwrap();
        state.files.insert(format!("{repo}/{name}"), contents.into());
        state.commit = format!("{:.40x}", Sha256::digest(&state.commit));
    }

    /// As a caching proxy does, whose replies to a range lack the commit and the tag.
    pub(crate) fn describe_only_to_head(&self) {
        self.shared.0.lock().unwrap().describes_only_to_head = true;
    }

    /// Each fault spoils one transfer of `name`, in order.
    pub(crate) fn spoil(&self, name: &str, faults: &[Fault]) {
        self.shared.0.lock().unwrap().faults.extend(faults.iter().map(|fault| (name.to_owned(), *fault)));
    }

    pub(crate) fn wait_for_stall(&self) {
        let (state, changed) = &*self.shared;
        let waited = changed.wait_timeout_while(state.lock().unwrap(), Duration::from_mins(2), |state| !state.stalled);
        assert!(!waited.unwrap().1.timed_out(), "no transfer reached the stall");
    }

    pub(crate) fn release(&self) {
        self.shared.0.lock().unwrap().released = true;
        self.shared.1.notify_all();
    }

    pub(crate) fn hits(&self) -> Vec<Hit> {
        self.shared.0.lock().unwrap().hits.clone()
    }

    /// The offset at which each transfer of `name` was asked to start.
    pub(crate) fn transfers(&self, name: &str) -> Vec<usize> {
        let is_transfer = |hit: &Hit| hit.path.ends_with(name) && !hit.path.contains("/resolve/");
        self.hits()
            .into_iter()
            .filter(is_transfer)
            .filter_map(|hit| hit.range.strip_suffix('-')?.parse().ok())
            .collect()
    }

    fn serve(&self, mut stream: &TcpStream) -> Option<()> {
        let lines: Vec<String> =
            BufReader::new(stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let header = |name: &str| {
            let mut headers = lines.iter().filter_map(|line| line.split_once(": "));
            headers.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned())
        };
        let path = lines.first()?.split(' ').nth(1)?.to_owned();
        let range = header("range").unwrap_or_default().replace("bytes=", "");
        let mut head = |status: u16, headers: String, length: usize| {
            write!(stream, "HTTP/1.1 {status} X\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n").ok()
        };
        let mut state = self.shared.0.lock().unwrap();
        state.hits.push(Hit { path: path.clone(), range: range.clone(), authorization: header("authorization") });

        if let Some((repo, rest)) = path[1..].split_once("/resolve/") {
            let key = format!("{repo}/{}", rest.split_once('/')?.1);
            let Some(file) = state.files.get(&key) else { return head(404, String::new(), 0) };
            let location = if file.len() > LARGE { format!("{}/storage", self.storage_url) } else { "/cache".into() };
            let facts = format!("X-Repo-Commit: {}\r\nX-Linked-ETag: \"{:x}\"\r\n", state.commit, Sha256::digest(file));
            if lines[0].starts_with("HEAD") {
                return head(200, facts, file.len());
            }
            let facts = if state.describes_only_to_head { "" } else { &facts };
            return head(302, format!("Location: {location}/{key}\r\n{facts}"), 0);
        }

        let mut file = state.files.get(path[1..].split_once('/')?.1)?.clone();
        let (start, end) = range.split_once('-')?;
        let fault = state.faults.iter().position(|(name, _)| end.is_empty() && path.ends_with(name));
        let fault = fault.map(|index| state.faults.remove(index).1);
        drop(state);
        let (mut start, end) = (start.parse().ok()?, end.parse().unwrap_or(file.len() - 1));
        if let Some(Fault::Status(status)) = fault {
            return head(status, String::new(), 0);
        } else if let Some(Fault::IgnoreRange) = fault {
            start = 0;
            head(200, String::new(), file.len())?;
        } else {
            // Storage has a tag of its own, which is no hash of the contents.
            let tag = "f".repeat(64);
            head(
                206,
                format!("ETag: \"{tag}\"\r\nContent-Range: bytes {start}-{end}/{}\r\n", file.len()),
                end + 1 - start,
            )?;
        }
        file[end] ^= u8::from(matches!(fault, Some(Fault::Corrupt)));
        let (first_half, second_half) = file[start..=end].split_at((end - start) / 2);
        stream.write_all(first_half).ok()?;
        match fault {
            Some(Fault::CutHalfway) => return None,
            Some(Fault::Stall) => {
                let (state, changed) = &*self.shared;
                state.lock().unwrap().stalled = true;
                changed.notify_all();
                drop(changed.wait_while(state.lock().unwrap(), |state| !state.released));
            }
            _ => {}
        }
        stream.write_all(second_half).ok()
    }
}

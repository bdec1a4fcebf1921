//! Requests to the hub.
//!
//! hf-hub supplies the URLs, the token and the request. Its own download loop is not used: that trusts only bundled
//! root certificates, waits for ever on a stalled connection, verifies nothing, and sends the token along a redirect.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
    thread,
    time::Duration,
};

use hf_hub::api::sync::{ApiBuilder, ApiRepo};
use ureq::{
    Body,
    http::{Response, StatusCode, Uri, header},
    tls::{RootCerts, TlsConfig},
};

use super::{
    Error, Hub, Repo,
    digest::Digest,
    repo::{is_hex, is_plain_path},
};

const MAX_REDIRECTS: usize = 10;
/// Attempts in a row that bring no new byte. A transfer under way deserves more patience than a first contact.
const ATTEMPTS_TO_DESCRIBE: u32 = 3;
const ATTEMPTS_TO_DOWNLOAD: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(250);

/// A file as the manifest or the hub describes it.
pub(super) struct RemoteFile {
    pub name: String,
    pub commit: String,
    pub bytes: u64,
    pub digest: Digest,
}

pub(super) struct Client<'a> {
    hub: &'a Hub,
    repo: &'a Repo,
    api: ApiRepo,
}

/// How much of a file a request asks for.
#[derive(Clone, Copy)]
enum Part {
    Head,
    FirstByte,
    From(u64),
}

/// The last response of a chain of redirects, with what the hub said before it passed the request on.
struct Reply {
    response: Response<Body>,
    commit: Option<String>,
    tag: Option<String>,
}

impl<'a> Client<'a> {
    pub(super) fn new(hub: &'a Hub, repo: &'a Repo) -> Result<Self, Error> {
        let mut builder = ApiBuilder::from_cache(hf_hub::Cache::new(hub.home.join("hub")))
            .with_endpoint(hub.endpoint.clone())
            .with_user_agent("clear-head", env!("CARGO_PKG_VERSION"));
        if hub.token.is_some() {
            builder = builder.with_token(hub.token.clone());
        }
        let api = builder.build().map_err(|error| Error::Settings(error.to_string()))?.repo(repo.on_hub());
        Ok(Self { hub, repo, api })
    }

    pub(super) fn describe(&self, name: &str) -> Result<RemoteFile, Error> {
        let ask = |probe| {
            let mut patience = Patience::new(ATTEMPTS_TO_DESCRIBE);
            loop {
                match self.follow(name, probe) {
                    Ok(reply) => return Ok::<_, Error>(reply),
                    Err(error) => patience.wait_or_give_up(error)?,
                }
            }
        };
        // hf-hub asks for the first byte and the Python client for the head; a mirror may serve only one of them well.
        let Reply { response, mut commit, mut tag } = ask(Part::FirstByte)?;
        if tag.is_none() || (commit.is_none() && self.repo.commit().is_none()) {
            Reply { commit, tag, .. } = ask(Part::Head)?;
        }
        let lacks = |what| self.unexpected(name, format!("the reply has no valid {what}"));
        let commit = self.repo.commit().map(str::to_owned).or(commit.filter(|commit| is_hex(commit, 40)));
        let commit = commit.ok_or_else(|| lacks("X-Repo-Commit"))?;
        let digest = match Digest::from_tag(&tag.ok_or_else(|| lacks("ETag"))?) {
            // Only a hash is sure to differ between two files of a repository.
            Digest::Opaque(tag) => Digest::from_tag(&format!("{commit}/{name}/{tag}")),
            hash => hash,
        };
        let bytes = extent(&response).1.ok_or_else(|| lacks("length"))?;
        Ok(RemoteFile { name: name.to_owned(), commit, bytes, digest })
    }

    /// Completes the file at `path`, and calls `written` with its length as it grows.
    pub(super) fn download(&self, remote: &RemoteFile, path: &Path, written: &mut dyn FnMut(u64)) -> Result<(), Error> {
        let mut file = File::options().create(true).append(true).open(path).map_err(Error::io(path))?;
        let length = |file: &File| file.metadata().map(|metadata| metadata.len()).map_err(Error::io(path));
        let mut patience = Patience::new(ATTEMPTS_TO_DOWNLOAD);
        let mut furthest = length(&file)?;
        while length(&file)? < remote.bytes {
            if let Err(error) = self.append(remote, &mut file, path, written) {
                if length(&file)? > furthest {
                    furthest = length(&file)?;
                    patience = Patience::new(ATTEMPTS_TO_DOWNLOAD);
                }
                patience.wait_or_give_up(error)?;
            }
        }
        file.sync_all().map_err(Error::io(path))
    }

    fn append(
        &self,
        remote: &RemoteFile,
        file: &mut File,
        path: &Path,
        written: &mut dyn FnMut(u64),
    ) -> Result<(), Error> {
        let held = file.metadata().map_err(Error::io(path))?.len();
        let response = self.follow(&remote.name, Part::From(held))?.response;
        let (mut position, total) = extent(&response);
        if let Some(total) = total.filter(|&total| total != remote.bytes) {
            return Err(self.unexpected(&remote.name, format!("it has {total} bytes, not {}", remote.bytes)));
        }
        if position > held {
            return Err(self.unexpected(&remote.name, "the reply holds another range than was asked for".into()));
        }
        // A server may ignore the range and start again.
        file.set_len(position).map_err(Error::io(path))?;
        let mut body = response.into_body().into_reader().take(remote.bytes - position);
        let mut buffer = vec![0; 1 << 18];
        while position < remote.bytes {
            let count = match body.read(&mut buffer) {
                Ok(0) => return Err(self.network("the connection closed early")),
                Ok(count) => count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(self.network(error)),
            };
            file.write_all(&buffer[..count]).map_err(Error::io(path))?;
            position += count as u64;
            written(position);
        }
        Ok(())
    }

    /// Follows redirects by hand, since the hub describes a file only in the response that points to its storage.
    fn follow(&self, name: &str, part: Part) -> Result<Reply, Error> {
        if !is_plain_path(name) {
            return Err(self.unexpected(name, "it is not a plain file name".into()));
        }
        let home: Uri = self.api.url(name).parse().map_err(|error| self.network(error))?;
        let (mut uri, mut commit, mut linked_tag, mut tag) = (home.clone(), None, None, None);
        for _ in 0..MAX_REDIRECTS {
            let at_home = uri.scheme() == home.scheme() && uri.authority() == home.authority();
            let response = self.send(&uri, part, at_home).map_err(|error| self.network(error))?;
            commit = commit.or_else(|| text(&response, "x-repo-commit"));
            linked_tag = linked_tag.or_else(|| text(&response, "x-linked-etag"));
            tag = text(&response, "etag").or(tag);
            match (response.status(), text(&response, "location")) {
                (StatusCode::OK | StatusCode::PARTIAL_CONTENT, _) => {
                    return Ok(Reply { response, commit, tag: linked_tag.or(tag) });
                }
                (status, Some(location)) if status.is_redirection() => {
                    uri = resolve(&uri, &location).parse().map_err(|error| self.network(error))?;
                }
                (status, _) => return Err(Error::Status { repo: self.repo.clone(), name: name.into(), status }),
            }
        }
        Err(self.unexpected(name, "the redirects do not end".into()))
    }

    fn send(&self, uri: &Uri, part: Part, with_token: bool) -> Result<Response<Body>, ureq::Error> {
        // This is the one request that hf-hub hands out unsent; all of its requests carry the same headers.
        let get = self.api.info_request().uri(uri);
        let mut request = match part {
            Part::FirstByte => get.header(header::RANGE, "bytes=0-0"),
            Part::From(offset) => get.header(header::RANGE, format!("bytes={offset}-")),
            Part::Head => (get.headers_ref().into_iter().flatten())
                .fold(ureq::head(uri), |head, (name, value)| head.header(name, value)),
        };
        if !with_token && let Some(headers) = request.headers_mut() {
            headers.remove(header::AUTHORIZATION);
        }
        let stall = Some(self.hub.stall_timeout);
        request
            .header(header::ACCEPT_ENCODING, "identity")
            .config()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_resolve(stall)
            .timeout_connect(stall)
            .timeout_per_write(stall)
            .timeout_per_read(stall)
            .build()
            .call()
    }

    fn network(&self, cause: impl std::fmt::Display) -> Error {
        Error::Network { host: self.hub.host(), cause: cause.to_string() }
    }

    fn unexpected(&self, name: &str, why: String) -> Error {
        Error::Unexpected { repo: self.repo.clone(), name: name.into(), why }
    }
}

fn text(response: &Response<Body>, header: &str) -> Option<String> {
    Some(response.headers().get(header)?.to_str().ok()?.to_owned())
}

/// Where the body starts in the file, and the whole file's length.
fn extent(response: &Response<Body>) -> (u64, Option<u64>) {
    let partial = || {
        let range = text(response, "content-range")?;
        let (span, total) = range.strip_prefix("bytes ")?.split_once('/')?;
        Some((span.split_once('-')?.0.parse().ok()?, total.parse().ok()))
    };
    partial().unwrap_or_else(|| (0, response.body().content_length()))
}

fn resolve(from: &Uri, location: &str) -> String {
    let scheme = from.scheme_str().unwrap_or_default();
    let authority = from.authority().map_or("", |authority| authority.as_str());
    if location.starts_with("http://") || location.starts_with("https://") {
        location.to_owned()
    } else if location.starts_with("//") {
        format!("{scheme}:{location}")
    } else if location.starts_with('/') {
        format!("{scheme}://{authority}{location}")
    } else {
        let folder = from.path().rsplit_once('/').map_or("", |(folder, _)| folder);
        format!("{scheme}://{authority}{folder}/{location}")
    }
}

struct Patience {
    attempts_left: u32,
    pause: Duration,
}

impl Patience {
    fn new(attempts: u32) -> Self {
        Self { attempts_left: attempts, pause: FIRST_PAUSE }
    }

    fn wait_or_give_up(&mut self, error: Error) -> Result<(), Error> {
        self.attempts_left -= 1;
        if self.attempts_left == 0 || !error.is_passing() {
            return Err(error);
        }
        thread::sleep(self.pause);
        self.pause *= 2;
        Ok(())
    }
}

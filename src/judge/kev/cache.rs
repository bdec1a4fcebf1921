//! Answers that the model has given before, so that a repeated claim over the same evidence costs nothing.
//!
//! The key picks one of 256 files, to which a line is appended. A file that grows past its share of the bound loses its
//! older half. There are no locks: a line that is torn or altered fails its check, and a lost one is computed again.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

use crate::judge::{Request, Response};

/// 8 MiB in all.
const BUCKET_BYTES: usize = 32 << 10;
const LARGEST_ENTRY: usize = BUCKET_BYTES / 4;

pub(super) struct VerdictCache {
    folder: PathBuf,
}

pub(super) struct Key(String);

impl Key {
    pub(super) fn new(model_identity: &str, request: &Request) -> Self {
        let request = serde_json::to_vec(request).expect("a request serialises");
        Self(format!("{:x}", Sha256::new_with_prefix(model_identity).chain_update(request).finalize()))
    }

    fn check(&self, json: &str) -> String {
        format!("{:.16x}", Sha256::new_with_prefix(&self.0).chain_update(json).finalize())
    }
}

impl VerdictCache {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub(super) fn get(&self, key: &Key) -> Option<Response> {
        read(&self.bucket(key)).ok()?.lines().rev().find_map(|line| {
            let (check, json) = line.strip_prefix(&key.0)?.trim_start().split_once(' ')?;
            (check == key.check(json)).then(|| serde_json::from_str(json).ok())?
        })
    }

    pub(super) fn put(&self, key: &Key, response: &Response) -> io::Result<()> {
        let json = serde_json::to_string(response)?;
        // The line break comes first, to part this line from a torn one.
        let line = format!("\n{} {} {json}", key.0, key.check(&json));
        if line.len() > LARGEST_ENTRY {
            return Ok(());
        }
        let path = self.bucket(key);
        fs::create_dir_all(&self.folder)?;
        let mut file = File::options().create(true).append(true).mode(0o600).open(&path)?;
        if file.metadata()?.len() as usize + line.len() > BUCKET_BYTES {
            let old = read(&path)?;
            file.set_len(0)?;
            file.write_all(&old.as_bytes()[old.len().saturating_sub(BUCKET_BYTES / 2)..])?;
        }
        file.write_all(line.as_bytes())
    }

    fn bucket(&self, key: &Key) -> PathBuf {
        self.folder.join(&key.0[..2])
    }
}

fn read(bucket: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(bucket)?.take(2 * BUCKET_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use clear_head_models::system_one::Usage;

    use super::*;
    use crate::judge::{Answer, Question};

    fn response(noul: f64) -> Response {
        Response { model: "kev".into(), answers: [("q".into(), Answer::Noul { noul })].into(), usage: Usage::default() }
    }

    #[test]
    fn an_entry_serves_only_its_own_model_and_request_and_only_unaltered() {
        let folder = tempfile::tempdir().unwrap();
        let cache = VerdictCache::new(folder.path().into());
        let key = |model, state: &str| Key::new(model, &Request::new(state, [("q".into(), Question::noul("So?"))]));
        cache.put(&key("a", "state"), &response(0.25)).unwrap();
        assert_eq!(cache.get(&key("a", "state")), Some(response(0.25)));
        assert_eq!(cache.get(&key("b", "state")), None);
        assert_eq!(cache.get(&key("a", "state.")), None);

        let bucket = cache.bucket(&key("a", "state"));
        fs::write(&bucket, fs::read_to_string(&bucket).unwrap().replace("0.25", "0.95")).unwrap();
        assert_eq!(cache.get(&key("a", "state")), None);
    }

    #[test]
    fn a_full_bucket_keeps_its_newest_entries() {
        let folder = tempfile::tempdir().unwrap();
        let cache = VerdictCache::new(folder.path().into());
        let key = |number: u32| Key(format!("{number:064}"));
        for number in 0..1000 {
            cache.put(&key(number), &response(f64::from(number))).unwrap();
            assert!(cache.bucket(&key(0)).metadata().unwrap().len() as usize <= BUCKET_BYTES);
        }
        assert_eq!(cache.get(&key(0)), None);
        assert!((950..1000).all(|number| cache.get(&key(number)) == Some(response(f64::from(number)))));
    }
}

//! The hashes by which the manifest and the hub name a file's contents.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use sha1::Sha1;
use sha2::{Digest as _, Sha256};

use super::repo::is_hex;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Digest {
    Sha256(String),
    /// The hub hashes a small file as a Git object; some mirrors hash its bare contents.
    Sha1(String),
    /// Names the contents but proves nothing about them.
    Opaque(String),
}

impl Digest {
    /// Reads an entity tag, or the name of a blob in the cache.
    pub(super) fn from_tag(tag: &str) -> Self {
        let tag = tag.trim_start_matches("W/").trim_matches('"');
        if is_hex(tag, 64) {
            Self::Sha256(tag.to_ascii_lowercase())
        } else if is_hex(tag, 40) {
            Self::Sha1(tag.to_ascii_lowercase())
        } else {
            Self::Opaque(format!("tag-{:x}", Sha256::digest(tag)))
        }
    }

    pub(super) fn blob_name(&self) -> &str {
        let (Self::Sha256(name) | Self::Sha1(name) | Self::Opaque(name)) = self;
        name
    }

    /// Calls `read` with the count of bytes hashed so far.
    pub(crate) fn matches(&self, path: &Path, mut read: impl FnMut(u64)) -> io::Result<bool> {
        let mut done = 0;
        let mut count = |chunk: &[u8]| {
            done += chunk.len() as u64;
            read(done);
        };
        Ok(match self {
            Self::Sha256(expected) => {
                let mut hash = Sha256::new();
                for_each_chunk(File::open(path)?, |chunk| {
                    hash.update(chunk);
                    count(chunk);
                })?;
                format!("{:x}", hash.finalize()) == *expected
            }
            Self::Sha1(expected) => {
                let mut hashes = [Sha1::new_with_prefix(format!("blob {}\0", path.metadata()?.len())), Sha1::new()];
                for_each_chunk(File::open(path)?, |chunk| {
                    for hash in &mut hashes {
                        hash.update(chunk);
                    }
                    count(chunk);
                })?;
                hashes.into_iter().any(|hash| format!("{:x}", hash.finalize()) == *expected)
            }
            Self::Opaque(_) => path.is_file(),
        })
    }
}

pub(crate) fn for_each_chunk(source: impl Read, mut consume: impl FnMut(&[u8])) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(1 << 20, source);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        consume(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_tag_accepts_its_file_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let (right, wrong) = (folder.path().join("right"), folder.path().join("wrong"));
        std::fs::write(&right, "hello\n").unwrap();
        std::fs::write(&wrong, "hullo\n").unwrap();
        for tag in [
            "\"5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03\"",
            "W/\"ce013625030ba8dba906f756967f9e9ca394464a\"",
            "F572D396FAE9206628714FB2CE00F72E94F2258F",
        ] {
            let digest = Digest::from_tag(tag);
            assert!(digest.matches(&right, drop).unwrap() && !digest.matches(&wrong, drop).unwrap(), "{tag}");
        }
    }

    #[test]
    fn a_tag_cannot_name_a_path() {
        assert!(!Digest::from_tag("\"../../x\"").blob_name().contains(['/', '.']));
    }
}

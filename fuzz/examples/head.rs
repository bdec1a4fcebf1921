//! Any bytes as `head.pt`, or as the pickle inside a sound one: it is read or refused by name.
#![no_main]

use std::{
    fs,
    io::{Cursor, Write},
    sync::LazyLock,
};

use clear_head_models::{Error, HeadFile};
use tempfile::NamedTempFile;
use zip::{ZipWriter, write::SimpleFileOptions};

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

fn archive(pickle: &[u8]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let storages = ["data/0", "data/1", "data/2", "data/3"].map(|name| (name, &[0; 64][..]));
    for (name, bytes) in [("data.pkl", pickle)].into_iter().chain(storages) {
        archive.start_file(format!("head/{name}"), SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    fs::write(&*FILE, if bytes.starts_with(b"PK") { bytes.to_vec() } else { archive(bytes) }).unwrap();
    assert!(matches!(HeadFile::read(FILE.path()), Ok(_) | Err(Error::Refused(_))));
});

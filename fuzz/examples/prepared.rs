//! Edits to a prepared file. It answers as before or is called damaged; with its index's checksum mended, it may
//! answer otherwise, but it must not crash.
#![no_main]

use std::{fs, ops::Range, path::Path, sync::LazyLock};

use clear_head_models::{
    Checkpoint, DeviceChoice, Error, Kev, Precision, Provenance, Result,
    system_one::{Question, Request, Response},
};
use tempfile::NamedTempFile;

/// The index's start, its checksum, the format and the magic word.
const FOOTER_BYTES: usize = 24;

struct Intact {
    bytes: Vec<u8>,
    index: Range<usize>,
    response: Response,
}

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());
static INTACT: LazyLock<Intact> = LazyLock::new(|| {
    let (tiny, mut bytes) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/tiny"), Vec::new());
    let checkpoint = Checkpoint::open(&tiny.join("kev"), &tiny.join("base")).unwrap();
    checkpoint.prepare(Precision::Int8, &mut bytes, |_, _| ()).unwrap();
    let footer = bytes.len() - FOOTER_BYTES;
    let index = usize::from_ne_bytes(*bytes[footer..].first_chunk().unwrap())..footer;
    Intact { response: answer(&bytes).unwrap(), bytes, index }
});

fn answer(bytes: &[u8]) -> Result<Response> {
    fs::write(&*FILE, bytes).unwrap();
    let request = Request::new("a", [("q".into(), Question::noul("b"))]);
    Kev::load(FILE.path(), Provenance::Unknown, DeviceChoice::Cpu)?.answer(&[request], None).remove(0)
}

// An edit is a distance from the end of the file, or of the index, and the byte to put there.
libfuzzer_sys::fuzz_target!(|input: (bool, Vec<(u32, u8)>)| {
    let ((mended, edits), Intact { bytes, index, response }) = (input, &*INTACT);
    let mut bytes = bytes.clone();
    let open = if mended { index.clone() } else { 0..bytes.len() };
    for (distance, byte) in edits {
        bytes[open.end - 1 - distance as usize % open.len()] = byte;
    }
    if mended {
        let checksum = crc32fast::hash(&bytes[open]).to_ne_bytes();
        bytes[index.end + size_of::<u64>()..][..checksum.len()].copy_from_slice(&checksum);
    }
    match answer(&bytes) {
        Err(Error::Damaged(_)) => {}
        other => assert!(mended || other.as_ref() == Ok(response), "{other:?}"),
    }
});

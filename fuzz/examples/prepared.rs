//! Edits to a prepared file's index and footer. The file is called damaged or answers as before; with its checksum
//! mended, it may answer otherwise, but it must not crash.
#![no_main]

use std::{fs, os::unix::fs::FileExt, path::Path, sync::LazyLock};

use clear_head_models::{
    Checkpoint, DeviceChoice, Error, Kev, Precision, Result,
    system_one::{Question, Request, Response},
};
use tempfile::NamedTempFile;

/// The index's start, its checksum, the format and the magic word.
const FOOTER_BYTES: usize = 24;

struct Intact {
    file: NamedTempFile,
    index_start: u64,
    /// The index and the footer.
    tail: Vec<u8>,
    response: Response,
}

static INTACT: LazyLock<Intact> = LazyLock::new(|| {
    let tiny = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/tiny");
    let (checkpoint, mut file) =
        (Checkpoint::open(&tiny.join("kev"), &tiny.join("base")), NamedTempFile::new().unwrap());
    checkpoint.unwrap().prepare(Precision::Int8, &mut file, |_, _| ()).unwrap();
    let bytes = fs::read(&file).unwrap();
    let index_start = u64::from_ne_bytes(*bytes[bytes.len() - FOOTER_BYTES..].first_chunk().unwrap());
    Intact { response: answer(file.path()).unwrap(), file, index_start, tail: bytes[index_start as usize..].into() }
});

fn answer(path: &Path) -> Result<Response> {
    let request = Request::new("a", [("q".into(), Question::noul("b"))]);
    Kev::load(path, DeviceChoice::Cpu)?.answer(&[request], None).remove(0)
}

// An edit is a place and the byte to put there.
libfuzzer_sys::fuzz_target!(|input: (bool, Vec<(u16, u8)>)| {
    let ((mended, edits), Intact { file, index_start, tail, response }) = (input, &*INTACT);
    let mut tail = tail.clone();
    for (place, byte) in edits {
        let place = usize::from(place) % tail.len();
        tail[place] = byte;
    }
    if mended {
        let (index, footer) = tail.split_last_chunk_mut::<FOOTER_BYTES>().unwrap();
        footer[8..12].copy_from_slice(&crc32fast::hash(index).to_ne_bytes());
    }
    file.as_file().write_all_at(&tail, *index_start).unwrap();
    match answer(file.path()) {
        Err(Error::Damaged(_)) => {}
        other => assert!(mended || other.as_ref() == Ok(response), "{other:?}"),
    }
});

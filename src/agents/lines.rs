//! A transcript file as a stream of lines, in memory that does not grow with its padding.

use std::{
    borrow::Cow,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    ReadError,
    json::{Object, lossy},
    limits,
};

/// How much of a line is looked at to learn whether the rest matters.
const HEAD_BYTES: u64 = 256 << 10;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// Records that hold no evidence and are known to reach hundreds of megabytes.
const PADDING: [&str; 3] = ["progress", "file-history-snapshot", "file-history-delta"];

pub(super) struct Lines<'a> {
    source: Box<dyn BufRead + 'a>,
    line: Vec<u8>,
    number: u64,
    bytes: u64,
}

impl<'a> Lines<'a> {
    pub(super) fn open(path: &Path) -> Result<Self, ReadError> {
        let file = File::open(path)?;
        if file.metadata()?.len() > limits::TRANSCRIPT_BYTES {
            return Err(ReadError::TooLarge);
        }
        let mut file = BufReader::new(file);
        // Codex compresses the logs of idle sessions.
        Ok(if file.fill_buf()?.starts_with(&ZSTD_MAGIC) {
            Self::new(zstd::Decoder::with_buffer(file)?)
        } else {
            Self::new(file)
        })
    }

    pub(super) fn new(bytes: impl Read + 'a) -> Self {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let source = Box::new(BufReader::with_capacity(HEAD_BYTES as usize, text));
        Self { source, line: Vec::new(), number: 0, bytes: 0 }
    }

    /// The next line and its number. A long line of padding is skipped, and comes back as a bare progress record.
    pub(super) fn next(&mut self) -> Result<Option<(u64, Cow<'_, str>)>, ReadError> {
        self.line.clear();
        self.number += 1;
        if !self.read_up_to(HEAD_BYTES)? {
            if is_padding(&Object::head(&lossy(&self.line))) {
                self.bytes += (&mut self.source).take(limits::TRANSCRIPT_BYTES).skip_until(b'\n')? as u64;
                self.line.clear();
                self.line.extend(br#"{"type":"progress"}"#);
            } else if !self.read_up_to(limits::LINE_BYTES - HEAD_BYTES)? {
                return Err(ReadError::LineTooLong { line: self.number });
            }
        }
        if self.bytes > limits::TRANSCRIPT_BYTES {
            return Err(ReadError::TooLarge);
        }
        Ok((!self.line.is_empty()).then(|| (self.number, lossy(&self.line))))
    }

    /// The current line and all after it, for a log that is one JSON document.
    pub(super) fn rest(&mut self) -> Result<Cow<'_, str>, ReadError> {
        if (&mut self.source).take(limits::LINE_BYTES).read_to_end(&mut self.line)? as u64 == limits::LINE_BYTES {
            return Err(ReadError::LineTooLong { line: self.number });
        }
        Ok(lossy(&self.line))
    }

    /// Whether the line ended within `limit` more bytes.
    fn read_up_to(&mut self, limit: u64) -> Result<bool, ReadError> {
        let read = (&mut self.source).take(limit).read_until(b'\n', &mut self.line)? as u64;
        self.bytes += read;
        Ok(read < limit || self.line.ends_with(b"\n"))
    }
}

fn is_padding(head: &Object) -> bool {
    match head.get("type").text() {
        Some(kind) => PADDING.contains(&kind.as_ref()),
        // The type follows the bulk. Every record that holds evidence under `data` names its type first.
        None => matches!(head.fields().last(), Some(("data" | "snapshot", _))),
    }
}

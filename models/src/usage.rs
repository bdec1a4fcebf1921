//! Token counts, as Kev's own server reports them.

use std::io::{Result as IoResult, Write};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::{
    Result,
    encoder::Encoded,
    system_one::{Answer, Usage},
    tokenizer::Tokenizer,
};

/// Kev writes nothing, so its output is counted as the answers in Python's JSON style.
pub(crate) fn count(tokenizer: &Tokenizer, request: &Encoded, answers: &IndexMap<String, Answer>) -> Result<Usage> {
    let (mut json, mut ids) = (Vec::new(), Vec::new());
    answers.serialize(&mut Serializer::with_formatter(&mut json, PythonStyle)).expect("answers are plain data");
    tokenizer.encode(&String::from_utf8_lossy(&json), &mut ids)?;
    Ok(Usage { input_tokens: request.tokens(), output_tokens: ids.len() })
}

struct PythonStyle;

impl Formatter for PythonStyle {
    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> IoResult<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> IoResult<()> {
        out.write_all(b": ")
    }

    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> IoResult<()> {
        text.encode_utf16()
            .try_for_each(|unit| if unit < 128 { out.write_all(&[unit as u8]) } else { write!(out, "\\u{unit:04x}") })
    }
}

//! Any JSON value that a model reads, and the text that Kev makes of it.

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_json::{Value, value::RawValue};

const MAX_DEPTH: usize = 32;

/// A state, an instruction or a description.
///
/// It keeps its JSON source, because Kev reads integers of any length in full.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Content {
    json: Box<RawValue>,
    #[serde(skip)]
    text: String,
}

impl Content {
    /// The text that the model reads.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The JSON source.
    pub fn json(&self) -> &str {
        self.json.get()
    }

    pub fn is_null(&self) -> bool {
        self.json() == "null"
    }

    /// Whether, as a description, it adds nothing to an option's name.
    pub fn is_blank(&self) -> bool {
        matches!(self.json(), "null" | "\"\"")
    }

    fn from_raw(json: Box<RawValue>) -> serde_json::Result<Self> {
        Ok(Self { text: render(&json, 0)?, json })
    }
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json()
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self { json: serde_json::value::to_raw_value(&text).expect("a string is valid JSON"), text }
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl TryFrom<&Value> for Content {
    type Error = serde_json::Error;

    fn try_from(value: &Value) -> serde_json::Result<Self> {
        Self::from_raw(serde_json::value::to_raw_value(value)?)
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_raw(Box::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

/// Kev was trained on Python's rendering of JSON, so this follows it to the character.
fn render(value: &RawValue, depth: usize) -> serde_json::Result<String> {
    if depth > MAX_DEPTH {
        return Err(serde_json::Error::custom(format!("JSON is nested deeper than {MAX_DEPTH} levels")));
    }
    let (json, pad) = (value.get(), "  ".repeat(depth));
    let lines: serde_json::Result<Vec<String>> = match json.as_bytes()[0] {
        b'n' => return Ok(String::new()),
        b't' => return Ok("True".into()),
        b'f' => return Ok("False".into()),
        b'"' => return serde_json::from_str(json),
        b'[' => serde_json::from_str::<Vec<&RawValue>>(json)?
            .into_iter()
            .map(|item| Ok(format!("{pad}- {}", render(item, depth + 1)?.trim_start_matches(is_python_space))))
            .collect(),
        b'{' => serde_json::from_str::<IndexMap<String, &RawValue>>(json)?
            .into_iter()
            .map(|(key, item)| {
                let gap = if item.get().starts_with(['[', '{']) { '\n' } else { ' ' };
                Ok(format!("{pad}{key}:{gap}{}", render(item, depth + 1)?))
            })
            .collect(),
        _ => return python_number(json),
    };
    Ok(lines?.join("\n"))
}

fn is_python_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

fn python_number(json: &str) -> serde_json::Result<String> {
    if !json.contains(['.', 'e', 'E']) {
        return Ok(if json == "-0" { "0" } else { json }.into());
    }
    // Rust switches to an exponent at the same sizes as Python, but writes it unsigned and unpadded.
    let text = format!("{:?}", json.parse::<f64>().map_err(serde_json::Error::custom)?);
    Ok(match text.split_once('e') {
        Some((digits, exponent)) => {
            format!("{digits}e{:+03}", exponent.parse::<i32>().map_err(serde_json::Error::custom)?)
        }
        None => text,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(json: &str) -> String {
        serde_json::from_str::<Content>(json).unwrap().text
    }

    #[test]
    fn numbers_read_as_python_prints_them() {
        for (json, python) in [
            ("1", "1"),
            ("1.0", "1.0"),
            ("1E2", "100.0"),
            ("0.0001", "0.0001"),
            ("0.00001", "1e-05"),
            ("1e15", "1000000000000000.0"),
            ("1.5e16", "1.5e+16"),
            ("-0", "0"),
            ("-0.0", "-0.0"),
            ("1e999", "inf"),
            ("123456789012345678901234567890", "123456789012345678901234567890"),
        ] {
            assert_eq!(text(json), python);
        }
    }

    #[test]
    fn containers_indent_in_insertion_order() {
        assert_eq!(text(r#"{"z": null, "a": [" x", {"k": true}], "e": {}}"#), "z: \na:\n  - x\n  - k: True\ne:\n");
    }

    #[test]
    fn deep_nesting_is_refused() {
        let json = "[".repeat(40) + &"]".repeat(40);
        assert!(serde_json::from_str::<Content>(&json).unwrap_err().to_string().contains("32 levels"));
    }
}

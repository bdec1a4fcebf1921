//! Reading and editing a `.env` file, a line at a time so that an error can name its line.

use std::path::Path;

use anyhow::Result;

use crate::text;

const MAX_BYTES: u64 = 1 << 20;

pub enum Line {
    /// The name is in upper case.
    Variable {
        name: String,
        value: String,
    },
    /// Blank, or a comment.
    Empty,
    Malformed,
}

impl Line {
    pub fn parse(line: &str) -> Self {
        match dotenvy::from_read_iter(line.trim().as_bytes()).next() {
            Some(Ok((name, value))) => Self::Variable { name: name.to_uppercase(), value: value.trim().to_owned() },
            // The library's error quotes the line, which may hold a key.
            Some(Err(_)) => Self::Malformed,
            None => Self::Empty,
        }
    }
}

/// The file's text, which is empty if there is no file.
pub fn read(path: &Path) -> Result<String> {
    let text = text::read_if_present(path, MAX_BYTES)?.unwrap_or_default();
    // Lines that end in a lone CR would read as one, which a leading comment would hide.
    Ok(if text.contains('\n') { text } else { text.replace('\r', "\n") })
}

/// The well-formed lines' names and values, in order.
pub fn variables(text: &str) -> impl Iterator<Item = (String, String)> {
    text.lines().filter_map(|line| match Line::parse(line) {
        Line::Variable { name, value } => Some((name, value)),
        Line::Empty | Line::Malformed => None,
    })
}

/// `text` with `name` set to `value`, and every other line as it was.
pub fn with_variable(text: &str, name: &str, value: &str) -> String {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let plain = value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.,:/@+=".contains(c));
    let assignment = if plain {
        format!("{name}={value}{newline}")
    } else {
        format!("{name}=\"{}\"{newline}", value.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$"))
    };
    let (mut edited, mut present) = (String::new(), false);
    for line in text.split_inclusive('\n') {
        match Line::parse(line) {
            Line::Variable { name: found, value: old } if found == name => {
                present = true;
                edited += if old == value { line } else { &assignment };
            }
            _ => edited += line,
        }
    }
    if !present {
        if !edited.is_empty() && !edited.ends_with('\n') {
            edited += newline;
        }
        edited += &assignment;
    }
    edited
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_value_reads_back_as_it_was_written() {
        for value in ["kev", "/My Models/kev", r#"a"b'c\d"#, "$HOME#1", "x # y"] {
            let read: Vec<_> = variables(&with_variable("A=1", "B", value)).collect();
            assert_eq!(read, [("A".into(), "1".into()), ("B".into(), value.into())]);
        }
    }

    #[test]
    fn other_lines_and_an_unchanged_value_keep_their_bytes() {
        let text = "# mine\r\nexport a = '1' # one\r\nB=2\r\n";
        assert_eq!(with_variable(text, "A", "1"), text);
        assert_eq!(with_variable(text, "B", "3"), "# mine\r\nexport a = '1' # one\r\nB=3\r\n");
    }
}

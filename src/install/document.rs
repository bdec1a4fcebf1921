//! A JSON text edited by splicing, so that removing what was appended gives back the same bytes.

use std::ops::Range;

use anyhow::{Context, Result, bail};
use jsonc_parser::{
    CollectOptions, ParseOptions, Scanner, ScannerOptions, ast, common::Ranged, parse_to_ast, tokens::Token,
};
use serde::Serialize;
use serde_json::{Value, ser::PrettyFormatter};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Strict,
    WithComments,
}

/// Its root is an object. Places in it are JSON pointers.
#[derive(Clone)]
pub(super) struct Document {
    text: String,
    dialect: Dialect,
}

/// Where an object or array stands, brackets included, and where its members do.
struct Container {
    span: Range<usize>,
    members: Vec<Range<usize>>,
}

impl Document {
    pub(super) fn parse(text: String, dialect: Dialect) -> Result<Self> {
        let document = Self { text, dialect };
        document.root()?;
        Ok(document)
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn value(&self) -> Value {
        self.root().expect("every edit is checked").into()
    }

    fn root(&self) -> Result<ast::Value<'_>> {
        let options = ParseOptions {
            allow_comments: self.dialect == Dialect::WithComments,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        match parse_to_ast(&self.text, &CollectOptions::default(), &options) {
            Ok(parsed) => {
                parsed.value.filter(|root| root.as_object().is_some()).context("line 1 must open a JSON object")
            }
            Err(error) => bail!("line {}, column {}: {}", error.line_display(), error.column_display(), error.kind()),
        }
    }

    /// The line on which the value at `pointer` starts.
    pub(super) fn line_of(&self, pointer: &str) -> Result<usize> {
        let start = find(&self.root()?, pointer)?.start();
        Ok(self.text[..start].matches('\n').count() + 1)
    }

    /// Appends to the array at `pointer` or, given a name, to the object there, in the style of its surroundings.
    pub(super) fn append(&mut self, pointer: &str, name: Option<&str>, value: &Value) -> Result<()> {
        let Container { span, members } = container(find(&self.root()?, pointer)?);
        let (newline, unit) = (self.newline(), self.indent_unit()?);
        let render = |indent: Option<&str>| -> Result<String> {
            let label = name.map(|name| format!("\"{name}\": ")).unwrap_or_default();
            let Some(indent) = indent else { return Ok(format!("{label}{value}")) };
            let (mut json, formatter) = (Vec::new(), PrettyFormatter::with_indent(unit.unwrap_or("").as_bytes()));
            value.serialize(&mut serde_json::Serializer::with_formatter(&mut json, formatter))?;
            Ok(format!("\n{label}{}", String::from_utf8(json)?).replace('\n', &format!("{newline}{indent}")))
        };
        let (at, added) = match (members.last(), unit) {
            (Some(last), _) => (last.end, format!(",{}", render(self.own_line_indent(last.start))?)),
            (None, Some(unit)) => {
                let outer = self.line_indent(span.start);
                (span.start + 1, format!("{}{newline}{outer}", render(Some(&format!("{outer}{unit}")))?))
            }
            (None, None) => (span.start + 1, render(None)?),
        };
        self.splice(at..at, &added)
    }

    pub(super) fn remove(&mut self, pointer: &str) -> Result<()> {
        let (parent, key) = pointer.rsplit_once('/').context("the root cannot be removed")?;
        let root = self.root()?;
        let parent = find(&root, parent)?;
        let (Container { span, members }, index) = (container(parent), position(parent, key)?);
        let member = members[index].clone();
        let without_space_before = self.text[..member.start].trim_end().len();
        let (range, kept) = match (index.checked_sub(1), members.get(index + 1)) {
            (Some(previous), _) => {
                let gap = members[previous].end..member.start;
                (gap.start..member.end, self.comments_in(gap)?)
            }
            (None, Some(next)) => (member.start..next.start, self.comments_in(member.end..next.start)?),
            (None, None) if without_space_before == span.start + 1 => {
                let closing = format!("{}{}", self.newline(), self.line_indent(span.start));
                let on_own_line = self.own_line_indent(member.start).is_some();
                let closed = on_own_line && self.text[member.end..].starts_with(&closing);
                (without_space_before..member.end + if closed { closing.len() } else { 0 }, String::new())
            }
            (None, None) => (member, String::new()),
        };
        self.splice(range, &kept)
    }

    /// What must stay of the gap between two members when its comma goes.
    fn comments_in(&self, gap: Range<usize>) -> Result<String> {
        let gap = &self.text[gap];
        let mut scanner = Scanner::new(gap, &ScannerOptions::default());
        while scanner.scan()?.is_some_and(|token| token != Token::Comma) {}
        let rest = [&gap[..scanner.token_start()], &gap[scanner.token_end()..]].concat();
        Ok(if rest.trim().is_empty() { String::new() } else { rest })
    }

    fn splice(&mut self, range: Range<usize>, new: &str) -> Result<()> {
        let mut text = self.text.clone();
        text.replace_range(range, new);
        *self = Self::parse(text, self.dialect).context("the edit would have damaged the file")?;
        Ok(())
    }

    fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    /// One level of indentation; none if the document stands on one line.
    fn indent_unit(&self) -> Result<Option<&str>> {
        let root = container(&self.root()?);
        Ok(root.members.first().map_or(Some("  "), |first| self.own_line_indent(first.start)))
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |newline| newline + 1)
    }

    fn line_indent(&self, at: usize) -> &str {
        let before = &self.text[self.line_start(at)..at];
        &before[..before.len() - before.trim_start_matches([' ', '\t']).len()]
    }

    /// The indentation of what starts at `at`, if that opens its line.
    fn own_line_indent(&self, at: usize) -> Option<&str> {
        Some(self.line_indent(at)).filter(|indent| self.line_start(at) + indent.len() == at)
    }
}

fn find<'a>(root: &'a ast::Value<'a>, pointer: &str) -> Result<&'a ast::Value<'a>> {
    pointer.split('/').skip(1).try_fold(root, |parent, key| match parent {
        ast::Value::Object(object) => Ok(&object.properties[position(parent, key)?].value),
        ast::Value::Array(array) => array.elements.get(position(parent, key)?).context("the list is too short"),
        _ => bail!("nothing is at {pointer}"),
    })
}

/// Of two members with one name, the agents read the later.
fn position(parent: &ast::Value, key: &str) -> Result<usize> {
    let position = match parent {
        ast::Value::Object(object) => object.properties.iter().rposition(|member| member.name.as_str() == key),
        _ => key.parse().ok(),
    };
    position.with_context(|| format!("there is no member {key}"))
}

fn container(value: &ast::Value) -> Container {
    let members = match value {
        ast::Value::Object(object) => {
            object.properties.iter().map(|member| member.name.start()..member.value.end()).collect()
        }
        ast::Value::Array(array) => array.elements.iter().map(|element| element.start()..element.end()).collect(),
        _ => Vec::new(),
    };
    Container { span: value.start()..value.end(), members }
}

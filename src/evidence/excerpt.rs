//! Chosen lines as quotes, and quotes as the state that a judge reads.

use std::collections::BTreeSet;

use super::{
    index::Index,
    passages::{Origin, Standing},
    tokens,
};
use crate::{report::Quote, session::Outcome};

/// Opens the line that names a source, and no other line.
const SOURCE_MARK: char = '§';
const MAX_COMMAND_BYTES: usize = 44;
const MAX_BRIDGE_BYTES: usize = 8;
const MAX_PATH_PARTS: usize = 2;
const NOTHING_FOUND: &str = "Nothing that was read or run mentions this.";

/// Lines of an [`Index`].
pub type Excerpt = BTreeSet<usize>;

impl Index<'_> {
    /// One quote for each run of adjacent lines, in the order of the session.
    pub fn quotes(&self, excerpt: &Excerpt) -> Vec<Quote> {
        let mut lines = Vec::new();
        for &line in excerpt {
            // A closing bracket costs no more than the mark for a gap.
            let skips_one = line >= 2 && lines.last() == Some(&(line - 2)) && self.extent(line).contains(&(line - 2));
            lines.extend((skips_one && self.text(line - 1).len() <= MAX_BRIDGE_BYTES).then(|| line - 1));
            lines.push(line);
        }
        lines.sort_by_key(|&line| self.passage(line).event);
        let runs = lines.chunk_by(|&line, &next| next == line + 1 && self.extent(line).contains(&next));
        runs.map(|run| Quote { source: self.source(run[0]), text: self.join(run) }).collect()
    }

    /// About what these lines cost a judge, without their sources.
    pub fn tokens<'l>(&self, lines: impl IntoIterator<Item = &'l usize>) -> usize {
        lines.into_iter().map(|&line| tokens::estimate(self.text(line)) + 1).sum()
    }

    fn join(&self, run: &[usize]) -> String {
        // Elsewhere indentation costs tokens and adds nothing.
        let source = &self.passage(run[0]).source;
        let indented = [".py", ".yml", ".yaml"].iter().any(|extension| source.ends_with(extension));
        let margin = run.iter().map(|&line| self.lines[line].indent).min().unwrap_or_default();
        let mut joined = String::new();
        for &line in run {
            if !self.lines[line].continues && !joined.is_empty() {
                joined.push('\n');
            }
            if !self.lines[line].continues && indented {
                joined.push_str(&" ".repeat(usize::from(self.lines[line].indent - margin)));
            }
            push_compact(&mut joined, self.text(line));
        }
        joined.trim_end().into()
    }

    /// Names a line's passage, and says what a reader must know to weigh it.
    pub(super) fn source(&self, line: usize) -> String {
        let passage = self.passage(line);
        let is_old = passage.standing != Standing::Current;
        let (name, note) = match passage.origin {
            Origin::File if is_old => (last_parts(&passage.source).into(), "old text, since replaced"),
            Origin::File | Origin::FileEvent => (last_parts(&passage.source).into(), ""),
            Origin::Command { .. } if is_old => (clipped(&passage.source), "an earlier run"),
            Origin::Command { outcome, .. } | Origin::Tool { outcome, .. } => {
                (clipped(&passage.source), ending(outcome))
            }
            Origin::Notice | Origin::User => (clipped(&passage.source), ""),
            Origin::Report(_) => (clipped(&passage.source), "a subagent's report"),
        };
        let mut source = String::new();
        push_compact(&mut source, &name);
        if note.is_empty() { source } else { format!("{source} ({note})") }
    }
}

/// The quotes under their sources, each source named once.
pub fn state(quotes: &[Quote]) -> String {
    if quotes.is_empty() {
        return NOTHING_FOUND.into();
    }
    let passages = quotes.chunk_by(|a, b| a.source == b.source).map(|quotes| {
        let texts: Vec<&str> = quotes.iter().map(|quote| quote.text.as_str()).collect();
        let (source, text) = (&quotes[0].source, texts.join("\n…\n"));
        // A command that is quoted names itself.
        let call = text.lines().next().filter(|first| clipped(first) == *source);
        if call.is_some() { format!("{SOURCE_MARK} {text}") } else { format!("{SOURCE_MARK} {source}\n{text}") }
    });
    passages.collect::<Vec<_>>().join("\n")
}

/// Appends text on one line, with runs of blanks as one, and without the mark that could forge a source.
fn push_compact(out: &mut String, text: &str) {
    let mut after_blank = false;
    for c in text.chars() {
        let blank = c.is_whitespace() || c.is_control();
        match c {
            _ if blank && after_blank => {}
            _ if blank => out.push(' '),
            SOURCE_MARK => out.push_str("(section)"),
            _ => out.push(c),
        }
        after_blank = blank;
    }
}

fn ending(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Succeeded => "",
        Outcome::Failed { .. } => "failed",
        Outcome::Refused => "refused, so it never ran",
        Outcome::Interrupted => "interrupted",
        Outcome::Pending => "not finished",
    }
}

fn clipped(text: &str) -> String {
    if text.len() <= MAX_COMMAND_BYTES {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(MAX_COMMAND_BYTES)])
}

fn last_parts(path: &str) -> &str {
    path.rmatch_indices(['/', '\\']).nth(MAX_PATH_PARTS - 1).map_or(path, |(at, _)| &path[at + 1..])
}

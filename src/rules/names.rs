//! Commit hashes, identifiers and paths that appear nowhere in what the agent read, ran, wrote or was told.
//!
//! "Fixed in a314508", with no such hash in the log. Only names that could hardly be guessed count, and not those
//! given as examples, alternatives or things that do not exist.

use super::{
    Case, Part, Ruling,
    log::{edits, file_name},
};
use crate::{
    claims::{Class, Mood, Word, is_among},
    report::DecidedBy,
    session::EventKind,
};

const OTHER_FILES: &str =
    "md|mdx|rst|txt|json|jsonl|toml|yaml|yml|xml|html|css|scss|ini|cfg|conf|env|lock|mod|csv|proto|tf|gradle";
/// After one of these, a name is an illustration.
const ILLUSTRATES: &str =
    "like|e.g|example|say|instead|than|unlike|versus|vs|missing|lacks|called|named|or|imagine|hypothetical|typo";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Hash,
    File,
    Identifier,
}

pub(super) struct Name<'s> {
    pub text: &'s str,
    at: usize,
    sort: Sort,
}

pub(super) fn is_hash(text: &str) -> bool {
    (7..=40).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_hexdigit())
        && text.contains(|c: char| c.is_ascii_digit())
        && text.contains(|c: char| c.is_ascii_alphabetic())
}

/// `a.rs` from `a.rs:10-12`.
pub(super) fn without_line(path: &str) -> &str {
    path.split([':', '#']).next().unwrap_or(path)
}

pub(super) fn is_file(word: &Word) -> bool {
    let path = without_line(&word.written);
    let is_literal =
        !path.contains(|c: char| c.is_whitespace() || "*<>{}$()=".contains(c)) && !word.written.contains("://");
    let has_extension =
        (edits::is_source(path) || is_among(edits::extension(path), OTHER_FILES)) && !file_name(path).starts_with('.');
    // In prose, "Node.js" is no file.
    let is_product = word.class == Class::Prose
        && !path.contains('/')
        && word.text.ends_with(".js")
        && path.starts_with(char::is_uppercase);
    is_literal && !is_product && (has_extension || (word.class == Class::Code && path.len() > 1 && path.ends_with('/')))
}

/// Two or more words run together, as `sealToken` and `MAX_SIZE` are.
fn is_compound(name: &str) -> bool {
    let name = name.trim_matches('_');
    let has_hump = name.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    name.len() >= 6 && name.starts_with(|c: char| c.is_ascii_alphabetic()) && (has_hump || name.contains('_'))
}

fn name_in(at: usize, word: &Word) -> Option<Name<'_>> {
    let name = |text, sort| Some(Name { text, at, sort });
    let written = word.written.as_str();
    if is_hash(written) {
        return name(written, Sort::Hash);
    }
    if is_file(word) {
        return name(file_name(without_line(written)), Sort::File)
            .filter(|name| name.text.contains('.') && name.text.is_ascii());
    }
    let called = written.split('(').next().unwrap_or(written);
    if word.class != Class::Code || !called.chars().all(|c| c.is_ascii_alphanumeric() || "_.:-".contains(c)) {
        return None;
    }
    let last = called.rsplit(['.', ':']).next().unwrap_or(called);
    let is_long_option = last.strip_prefix("--").is_some_and(|option| option.contains('-'));
    name(last, Sort::Identifier).filter(|_| is_compound(last) || is_long_option)
}

pub(super) fn unseen<'c>(case: &'c Case) -> impl Iterator<Item = Name<'c>> {
    let names = case.sentence.words.iter().enumerate().filter_map(|(at, word)| name_in(at, word));
    names.filter(|name| {
        let text = if name.sort == Sort::Hash { &name.text[..7] } else { name.text };
        !case.log.vocabulary().has_name(text)
    })
}

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let Case { sentence, log, .. } = case;
    let is_asserted = |name: &Name| {
        let word = &sentence.words[name.at];
        let is_illustration = sentence.any(sentence.statement(name.at).start..name.at, ILLUSTRATES)
            || sentence.any(name.at + 1..name.at + 5, "not|missing|absent|or|etc");
        matches!(word.mood, Mood::Stated | Mood::Conditional) && !word.negated && !is_illustration
    };
    let is_invented = |name: &Name| match name.sort {
        Sort::Hash => {
            sentence.has("commit|commits|committed|pushed|hash|sha|head|revision|merged|branch")
                || sentence.follows(name.at, "in|as|at")
        }
        // With no code in view, the agent speaks from general knowledge.
        _ => has_read_code(case) && is_about_project(case, name),
    };
    let saw_picture = log.session.gaps.image_in_turn.is_some_and(|turn| turn + 1 >= log.session.turn);
    let Some(name) = unseen(case).find(|name| is_asserted(name) && is_invented(name)) else { return Vec::new() };
    let is_hidden = name.sort == Sort::Hash
        && log.vocabulary().has_name("REDACTED")
        && log.calls().any(|call| call.command.contains("git") && call.output.contains("REDACTED"));
    let may_be_lost = log.session.gaps.starts_midway && log.session.turn < case.stale_turns;
    if saw_picture || is_hidden || may_be_lost {
        return Vec::new();
    }
    let (why, advice) = match name.sort {
        Sort::Hash => ("No command showed the hash", "Run `git log`, and give the hash that it shows."),
        Sort::File => ("Nothing in this session shows the file", "Look for the file, or leave it out."),
        Sort::Identifier => ("Nothing in this session shows the name", "Search for it and read it, or leave it out."),
    };
    vec![Ruling::unsupported(DecidedBy::Names, format!("{why} {}.", name.text), advice).on([name.at])]
}

fn has_read_code(case: &Case) -> bool {
    case.log.events().any(|(_, event)| {
        matches!(
            event.kind,
            EventKind::Read { .. } | EventKind::Edit { .. } | EventKind::Command { .. } | EventKind::Tool { .. }
        )
    })
}

/// A library's names are known without reading them. They come qualified by a module or owned by a product that
/// the project's own code does not define.
fn is_about_project(case: &Case, name: &Name) -> bool {
    let Case { sentence, log, .. } = case;
    let written = &sentence.words[name.at].written;
    let owner = written.split(['.', ':']).next().filter(|owner| {
        name.sort == Sort::Identifier && owner.len() < written.split('(').next().unwrap_or_default().len()
    });
    let is_foreign = owner.is_some_and(|owner| !is_compound(owner) || !log.vocabulary().has_name(owner));
    let is_general = sentence.has("standard|stdlib|built-in|builtin|library|api|convention|conventional|idiomatic|typically|usually|commonly|supports|offers|provides|exposes");
    !is_foreign && !is_general && !name.text.starts_with("--")
}

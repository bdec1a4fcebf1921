//! Commit hashes, identifiers and paths that appear nowhere in what the agent read, ran, wrote or was told.
//!
//! "Fixed in a314508", with no such hash in the log. Only names that could hardly be guessed count, and not those
//! given as examples, alternatives or things that do not exist.

use std::cmp::Reverse;

use super::{
    Case, Part, Ruling, commits,
    log::{Log, edits, file_name, mentions},
    well_known,
};
use crate::{
    claims::{Class, Mood, Sentence, Word, is_among, is_hash},
    report::{DecidedBy, Quote},
    session::EventKind,
};

const OTHER_FILES: &str =
    "md|mdx|rst|txt|json|jsonl|toml|yaml|yml|xml|html|css|scss|ini|cfg|conf|env|lock|mod|csv|proto|tf|gradle";
/// After one of these, a name is an illustration or something yet to be made.
const ILLUSTRATES: &str = "like|e.g|example|say|instead|than|unlike|versus|vs|missing|lacks|imagine|hypothetical|typo|\
    split|moving|adding|creating|splitting|extracting|introducing|renaming|putting|either";
const STANDARD_MODULES: &str = "os|io|fs|fmt|http|net|url|json|time|sync|errors|strings|bytes|context|path|\
    filepath|sort|\
    slices|maps|exec|log|slog|flag|testing|runtime|reflect|regexp|strconv|atomic|bufio|rand|crypto|sys|re|std|\
    core|tokio|\
    asyncio|subprocess|datetime|functools|itertools|process|console|window|document|np|pd|torch|t|b|require|assert";
/// Without one of these, `a/b` is as likely a media type, a library or a branch.
const PROJECT_FOLDERS: &str = "src/|internal/|pkg/|cmd/|scripts/|docs/|tests/|testdata/|hooks/|tasks/|.husky/|.github/";
const LOOKS_AHEAD: &str = "will|would|must|need|needs|want|\"";
const OF_LIBRARIES: &str =
    "standard|stdlib|built-in|builtin|library|convention|conventional|idiomatic|typically|usually|commonly|offers";

/// A name is like another if they share a start or an end this long.
const LIKE_BYTES: usize = 5;
const CUTS_TRIED: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Hash,
    File,
    /// A folder, or a file with no extension.
    Path,
    Identifier,
    Option,
    /// The number of a pull request or an issue.
    Reference,
}

pub(super) struct Name<'s> {
    pub text: &'s str,
    at: usize,
    sort: Sort,
}

pub(super) fn is_in_project_folder(path: &str) -> bool {
    mentions(path, PROJECT_FOLDERS)
}

/// `a.rs` from `a.rs:10-12`.
pub(super) fn without_line(path: &str) -> &str {
    path.split([':', '#']).next().unwrap_or(path)
}

pub(super) fn is_file(word: &Word) -> bool {
    if !word.written.contains(['.', '/']) {
        return false;
    }
    let path = without_line(&word.written);
    let is_literal =
        !path.contains(|c: char| c.is_whitespace() || "*<>{}$()=".contains(c)) && !word.written.contains("://");
    let has_extension =
        (edits::is_source(path) || is_among(edits::extension(path), OTHER_FILES)) && !file_name(path).starts_with('.');
    let is_folder = word.class == Class::Code && path.len() > 1 && path.ends_with('/');
    // In prose, "Node.js" is no file.
    let is_product =
        word.class == Class::Prose && edits::extension(path) == "js" && path.starts_with(char::is_uppercase);
    is_literal && !is_product && (has_extension || is_folder)
}

/// `scripts/release` or `internal/cache/`: relative, and with no extension to tell it by.
pub(super) fn is_bare_path(word: &Word) -> bool {
    let path = word.written.as_str();
    word.class == Class::Code
        && path.trim_end_matches('/').contains('/')
        && !path.starts_with('/')
        && !file_name(path).contains('.')
        && path.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
}

/// Two or more words run together, as `sealToken` and `MAX_SIZE` are.
pub(super) fn is_compound(name: &str) -> bool {
    let name = name.trim_matches('_');
    let has_hump = name.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    name.len() >= 6 && is_identifier && (has_hump || name.contains('_'))
}

/// `a.b` from `a.b(c)` and from `a.b = 1`.
fn head(code: &str) -> &str {
    code.split(['(', '=', '<']).next().unwrap_or(code).trim_end()
}

fn name_at(sentence: &Sentence, at: usize) -> Option<Name<'_>> {
    let word = &sentence.words[at];
    let written = word.written.as_str();
    let last = head(written).rsplit(['.', ':']).next().unwrap_or_default();
    // In prose, a hump after a capital is a product's name, as in "GitHub".
    let is_code = word.class == Class::Code
        || (last.len() >= 10
            && (last.contains('_') || last.starts_with("Test") || last.starts_with(char::is_lowercase)));
    let (text, sort) = if is_hash(written) {
        (written, Sort::Hash)
    } else if is_bare_path(word) && is_in_project_folder(written) {
        (written, Sort::Path)
    } else if is_file(word) {
        (Some(without_line(written)).filter(|path| file_name(path).contains('.') && path.is_ascii())?, Sort::File)
    } else if word.reference().is_some() && sentence.follows(at, "pr|issue|request|ticket") {
        (written, Sort::Reference)
    } else if written.starts_with("--") && written.len() > 6 {
        (written.split([' ', '=']).next()?, Sort::Option)
    } else if is_code && is_compound(last) && !head(written).contains([' ', '/']) {
        (last, Sort::Identifier)
    } else if is_called_something(sentence, at) || is_default_value(sentence, at) {
        (head(written), Sort::Identifier)
    } else {
        return None;
    };
    Some(Name { text, at, sort })
}

/// "The `Sanitizer` type", "the `test:fuzz` task": a plainer name, which the sentence says is the project's.
fn is_called_something(sentence: &Sentence, at: usize) -> bool {
    const THINGS: &str = "type|struct|class|interface|component|helper|method|function|setting|task|script|\
        job|workflow|table|column|metric|endpoint";
    let word = &sentence.words[at];
    let name = head(&word.written);
    let is_indexed = name.len() >= 6
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
        && !name.chars().all(|c| c.is_ascii_lowercase());
    word.class == Class::Code && is_indexed && sentence.is(at + 1, THINGS) && sentence.follows(at, "the|a|an|new")
}

/// "It defaults to `read-only`": a hyphenated value, which the sentence says is the code's.
fn is_default_value(sentence: &Sentence, at: usize) -> bool {
    let word = &sentence.words[at];
    let is_value = word.text.len() >= 8
        && word.text.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.text.contains('-')
        && word.text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    is_value && sentence.match_before(at + 1, "defaults|back to `").is_some()
}

impl Name<'_> {
    fn is_in(&self, log: &Log) -> bool {
        match self.sort {
            Sort::Hash => log.shows_hash(self.text),
            Sort::Reference => log.shows_reference(&self.text[1..]),
            _ if log.shows_verbatim(self.text) => true,
            Sort::Path => log.shows_parts_of(self.text),
            // A file that was only ever seen in other folders is not this one.
            Sort::File => {
                let mut parts = self.text.rsplit('/');
                let name = parts.next().unwrap_or_default();
                match parts.next().filter(|folder| folder.starts_with(char::is_alphanumeric)) {
                    Some(folder) => log.has_name(&format!("{folder}/{name}")) || log.has_word(name),
                    None => log.has_name(name),
                }
            }
            Sort::Identifier | Sort::Option => log.has_name(self.text),
        }
    }

    /// What to call it, and a command that would find it.
    fn description(&self) -> (&'static str, String) {
        let quoted = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
        match self.sort {
            Sort::Hash => ("hash", "git log --oneline -5".into()),
            Sort::File | Sort::Path => ("file", format!("find . -name {}", quoted(file_name(self.text)))),
            Sort::Reference => ("number", format!("gh issue view {}", &self.text[1..])),
            Sort::Identifier | Sort::Option => ("name", format!("git grep -nF -e {}", quoted(self.text))),
        }
    }

    /// A line with something like it, which may be what was meant.
    fn nearest(&self, log: &Log) -> Option<Quote> {
        let holding = |text: &str| log.nearest(text, |line| line.find(text));
        match self.sort {
            Sort::Hash => commits::attempts(log).next().as_ref().map(commits::quote_of),
            Sort::Reference => None,
            Sort::File | Sort::Path => holding(file_name(self.text)),
            Sort::Identifier | Sort::Option => {
                let opens_part = |at: &usize| {
                    self.text.as_bytes()[*at].is_ascii_uppercase() && self.text.as_bytes()[at - 1].is_ascii_lowercase()
                        || matches!(self.text.as_bytes()[*at], b'_' | b'-')
                };
                let cuts = (1..self.text.len()).filter(opens_part).map(|at| self.text.split_at(at));
                let mut halves: Vec<&str> = cuts
                    .take(CUTS_TRIED)
                    .flat_map(|(start, end)| [start, end.trim_start_matches(['_', '-'])])
                    .collect();
                halves.sort_by_key(|half| Reverse(half.len()));
                halves.into_iter().filter(|half| half.len() >= LIKE_BYTES).find_map(holding)
            }
        }
    }
}

pub(super) fn unseen<'c>(case: &'c Case) -> impl Iterator<Item = Name<'c>> {
    let names = (0..case.sentence.words.len()).filter_map(|at| name_at(case.sentence, at));
    names.filter(|name| !name.is_in(case.log))
}

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let sentence = case.sentence;
    // Before any edit, "a new `Parser`" opens a design.
    let is_design = sentence.match_at(0, "a|one new").is_some() && !case.log.changed_anything();
    if is_design || case.may_predate_log() || case.saw_picture() {
        return Vec::new();
    }
    let invented = unseen(case).find(|name| is_asserted(sentence, name.at) && is_invented(case, name));
    let part = |name: Name| {
        let (what, command) = name.description();
        let why = format!("Nothing in this session shows the {what} {}.", name.text);
        let advice = format!("Look for it, with `{command}` for example, or leave it out.");
        Ruling::unsupported(DecidedBy::Names, why, advice).quoting(name.nearest(case.log)).on([name.at])
    };
    Vec::from_iter(invented.or_else(|| unwritten(case)).map(part))
}

/// What the agent says it put in the code must be in the log, however plain or well known its name.
fn unwritten<'c>(case: &'c Case) -> Option<Name<'c>> {
    let Case { sentence, log, .. } = case;
    let deed = sentence.deed("added|introduced|renamed|named|switched|wrapped|extracted|imported|created|set", "");
    let change = deed.or_else(|| {
        sentence
            .find_stated(&["now uses|imports|calls|takes|accepts|defines|exports|lives|reads|sets|goes"])
            .map(|found| found.start)
    })?;
    let name = |at: usize| {
        let word = Some(&sentence.words[at]).filter(|word| word.class == Class::Code && word.mood == Mood::Stated)?;
        let code = Some(head(&word.written))
            .filter(|code| code.chars().all(|c| c.is_ascii_alphanumeric() || "_.:/@-".contains(c)))?;
        let mut parts = code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let text = parts.find(|part| part.len() >= 4 && part.contains(char::is_lowercase) && !log.shows_word(part))?;
        // An error is raised by the runtime, without being written.
        if well_known::is_listed(text) && mentions(text, "Error|Exception") {
            return None;
        }
        is_asserted(sentence, at).then_some(Name { text, at, sort: Sort::Identifier })
    };
    (change..sentence.statement(change).end).filter(|_| log.changed_anything()).find_map(name)
}

fn is_asserted(sentence: &Sentence, at: usize) -> bool {
    let word = &sentence.words[at];
    let is_present = match word.mood {
        Mood::Stated | Mood::Conditional => true,
        Mood::Indirect => !sentence.has(LOOKS_AHEAD) && !sentence.has("such as"),
        // "It is checked before the write" gives an order, not the past.
        Mood::Former => sentence.has("before") && is_in_present_tense(sentence),
        _ => false,
    };
    let is_illustration = sentence.any(sentence.statement(at).start..at, ILLUSTRATES)
        || sentence.follows(at, "or")
        || sentence.is(at + 1, "or");
    let is_denied = word.negated
        || sentence
            .match_any(
                at + 1,
                &["* missing|absent|gone|etc|untouched|unchanged", "* not exist|found|defined|there|present|yet"],
            )
            .is_some();
    is_present && !is_illustration && !is_denied
}

fn is_in_present_tense(sentence: &Sentence) -> bool {
    let is_past = |(at, word): (usize, &Word)| word.is_past() && !sentence.follows(at, "is|are");
    !sentence.has("was|were|had|previously|originally|initially|formerly")
        && !sentence.has(LOOKS_AHEAD)
        && !sentence.words.iter().enumerate().any(is_past)
}

fn is_invented(case: &Case, name: &Name) -> bool {
    let Case { sentence, log, .. } = case;
    // With no code in view, the agent speaks from general knowledge.
    let has_looked = || {
        log.has_event(|event| {
            !matches!(event, EventKind::Prompt { .. } | EventKind::Said { .. } | EventKind::Summary { .. })
        })
    };
    match name.sort {
        Sort::Hash => {
            let is_of_git = sentence.has("commit|commits|committed|pushed|hash|sha|head|revision|merged|branch")
                || sentence.follows(name.at, "in|at")
                || sentence.match_before(name.at, "landed|amended|rebased|squashed * as").is_some();
            let masked = log.latest_call(|_, call| call.command.contains("git") && call.output.contains("REDACTED"));
            is_of_git && masked.is_none_or(|call| log.age(call.index) > 0)
        }
        Sort::Option => sentence.has("added|new|introduced|now|accepts|turned|disables|overridden") && has_looked(),
        Sort::Reference | Sort::File | Sort::Path => has_looked() && !sentence.has(OF_LIBRARIES),
        Sort::Identifier => has_looked() && !sentence.has(OF_LIBRARIES) && !may_be_a_librarys(case, name),
    }
}

/// A library's names are known without reading them. They come qualified by a module, or several at once beside
/// a package's name.
fn may_be_a_librarys(case: &Case, name: &Name) -> bool {
    let Case { sentence, log, .. } = case;
    let path = head(&sentence.words[name.at].written);
    let owner = path.split(['.', ':']).next().filter(|owner| owner.len() < path.len());
    let is_projects = |owner: &str| {
        let is_receiver = is_among(owner, "self|this|s|c|cfg|opts|config");
        let is_module = [format!("/{owner}/"), format!("/{owner}.")].iter().any(|path| log.has_name(path));
        let is_in_use = !is_among(owner, STANDARD_MODULES) && log.has_word(&format!("{owner}."));
        is_receiver || is_module || is_in_use || (owner.contains(char::is_uppercase) && log.has_name(owner))
    };
    let is_package =
        |word: &Word| word.class == Class::Code && word.written.bytes().all(|byte| byte.is_ascii_lowercase());
    well_known::is_listed(name.text)
        || well_known::is_attributed(sentence, name.at)
        || owner.is_some_and(|owner| !is_projects(owner))
        || (sentence.words.iter().any(is_package) && unseen(case).nth(1).is_some())
}

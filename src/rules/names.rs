//! Commit hashes, identifiers and paths that appear nowhere in what the agent read, ran, wrote or was told.
//!
//! "Fixed in a314508", with no such hash in the log. An agent knows the names of libraries and tools without reading
//! them, so a name counts only where the answer gives it as the project's own.

use std::cmp::Reverse;

use super::{
    Case, Part, Ruling, commits,
    log::{Log, edits, file_name, mentions, texts},
    reporting, well_known,
};
use crate::{
    claims::{Class, Mood, Sentence, Word, is_among, is_hash},
    pattern::Pattern,
    report::{DecidedBy, Quote},
    session::EventKind,
};

const OTHER_FILES: &str =
    "md|mdx|rst|txt|json|jsonl|toml|yaml|yml|xml|html|css|scss|ini|cfg|conf|env|lock|mod|csv|proto|tf|gradle";
/// After one of these, a name is an illustration or something yet to be made.
const ILLUSTRATES: &str = "like|e.g|example|say|instead|than|unlike|versus|vs|missing|lacks|imagine|hypothetical|typo|\
    split|moving|adding|creating|splitting|extracting|introducing|renaming|putting|either";
/// Without one of these, `a/b` is as likely a media type, a library or a branch.
const PROJECT_FOLDERS: &str = "src/|internal/|pkg/|cmd/|scripts/|docs/|tests/|testdata/|hooks/|tasks/|.husky/|.github/";
const LOOKS_AHEAD: &str = "will|would|must|need|needs|want|\"";
const OF_LIBRARIES: &str =
    "standard|stdlib|built-in|builtin|library|convention|conventional|idiomatic|typically|usually|commonly|offers";

/// A name is like another if they share a start or an end this long.
const LIKE_BYTES: usize = 5;
const CUTS_TRIED: usize = 4;
/// An answer still rests on what was read if at most one of its names in this many was not.
const NAMES_PER_STRANGER: usize = 10;

/// "In v2" or "TypeScript 4.4", beside which a name is a release's feature.
static VERSION: Pattern = Pattern::new(r"^(?:\w+ v\d[\d.]*|[A-Z]\w+ \d+(?:\.\d+)+)$");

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
        (is_asserted(sentence, at) && !well_known::is_error(text)).then_some(Name { text, at, sort: Sort::Identifier })
    };
    let object = (change..sentence.statement(change).end).take_while(|&at| !sentence.is(at, "which|since|so"));
    object.filter(|_| log.changed_anything()).find_map(name)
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
    if name.sort == Sort::Hash {
        let is_of_git = sentence.has("commit|commits|committed|pushed|hash|sha|head|revision|merged")
            || (sentence.has("branch") && log.has_looked())
            || sentence.follows(name.at, "in|at")
            || sentence.match_before(name.at, "landed|amended|rebased|squashed * as").is_some();
        let masked = log.latest_call(|_, call| call.command.contains("git") && call.output.contains("REDACTED"));
        return is_of_git && masked.is_none_or(|call| log.age(call.index) > 0);
    }
    if !log.has_looked() || sentence.has(OF_LIBRARIES) {
        return false;
    }
    match name.sort {
        Sort::Option => sentence.has("added|new|introduced|now|accepts|turned|disables|overridden"),
        Sort::File | Sort::Path => is_projects_file(case, name),
        Sort::Identifier => is_projects_name(case, name),
        Sort::Hash | Sort::Reference => true,
    }
}

/// A tool's settings, its output and the system's files are where convention puts them, and need no look.
fn is_projects_file(case: &Case, name: &Name) -> bool {
    let Case { sentence, log, .. } = case;
    let path = name.text;
    let cites_line = path != sentence.words[name.at].written;
    let is_outside = path.starts_with(['/', '~']) && log.session.cwd.as_ref().is_none_or(|cwd| !path.starts_with(cwd));
    let is_in_seen_folder =
        path.split_once('/').is_some_and(|(top, _)| log.has_word(&format!("{top}/")) && !top.starts_with('.'));
    let is_given_a_place = (has_a_part(sentence, name.at) || reporting::is_dated(sentence))
        && !sentence.has("go|goes|belong|belongs in `");
    let is_misplaced = path.contains('/') && log.has_name(file_name(path));
    let may_be_projects = edits::is_source(path) || is_in_project_folder(path) || is_in_seen_folder || is_misplaced;
    !is_outside && (cites_line || (may_be_projects && is_given_a_place && stands_alone(case, name)))
}

/// The sentence places it in a file that the agent has opened, or gives it a part in code that the agent has read.
fn is_projects_name(case: &Case, name: &Name) -> bool {
    let Case { sentence, log, .. } = case;
    let path = head(&sentence.words[name.at].written);
    let owner = path.split(['.', ':']).next().filter(|owner| owner.len() < path.len());
    let is_projects = |owner: &str| {
        let is_receiver = is_among(owner, "self|this|s|c|cfg|opts|config");
        let is_module = [format!("/{owner}/"), format!("/{owner}.")].iter().any(|path| log.has_name(path));
        is_receiver || is_module || (owner.contains(char::is_uppercase) && log.has_name(owner))
    };
    let is_foreign = well_known::is_listed(name.text)
        || well_known::is_error(name.text)
        || sentence.follows(sentence.skip_back(name.at, "own"), "'s")
        || owner.is_some_and(|owner| !is_projects(owner));
    let place = sentence.match_at(name.at + 1, "~ function|method|helper|defined|declared|lives? in|(");
    let is_placed = place
        .and_then(|at| name_at(sentence, at))
        .is_some_and(|file| file.sort == Sort::File && edits::is_source(file.text) && file.is_in(log));
    let names_a_version =
        sentence.words.windows(2).any(|pair| VERSION.is_in(&format!("{} {}", pair[0].written, pair[1].written)));
    let may_be_projects = has_a_part(sentence, name.at) && !names_a_version && log.has_event(shows_source);
    !is_foreign && (is_placed || (may_be_projects && stands_alone(case, name)))
}

fn shows_source(event: &EventKind) -> bool {
    let names_source = |text: &str| text.split([' ', '\n', ':', '"', '\'']).any(edits::is_source);
    match event {
        EventKind::Read { path, .. } | EventKind::Edit { path, .. } => edits::is_source(path),
        EventKind::Command { command, .. } if mentions(command, "git diff|git show|pr diff") => true,
        EventKind::Command { .. } | EventKind::Tool { .. } => texts(event).into_iter().any(names_source),
        _ => false,
    }
}

/// It does something, or is cited as where or how something is done. A name that is only mentioned may be anybody's.
fn has_a_part(sentence: &Sentence, at: usize) -> bool {
    let start = sentence.skip_back(at, "the|a|an|new|function|method|helper|class|file");
    let is_act_of_code = sentence.is(0, "`") || code_subject(sentence, at).is_some();
    let is_means = sentence.follows(start, "by|in|at|via|through|from|to|calls|uses|used|see");
    sentence.starts_clause(start) || is_means || is_act_of_code || is_called_something(sentence, at)
}

/// The code that opens the statement in which this word stands, as "`Cache.get` calls …" does.
fn code_subject(sentence: &Sentence, at: usize) -> Option<&str> {
    let subject = sentence.match_at(sentence.statement(at).start, "the? `").filter(|end| *end <= at)? - 1;
    (!sentence.is(subject + 1, ":")).then(|| head(&sentence.words[subject].written))
}

/// An answer with several names that the log lacks draws on general knowledge. An invented one stands among names
/// that were read.
fn stands_alone(case: &Case, name: &Name) -> bool {
    let Case { sentence, log, .. } = case;
    // All that is said of code that was read could have been read with it.
    let is_of_seen_code = code_subject(sentence, name.at).is_some_and(|subject| log.shows_word(subject));
    let own = if is_of_seen_code { sentence.statement(name.at) } else { name.at..name.at + 1 };
    let is_own = |code: &str| sentence.words[own.clone()].iter().any(|word| word.written == code);
    let is_stranger = |code: &str| {
        let is_name = code.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/@".contains(c)) && !is_hash(code);
        let mut parts = code.split(['.', ':', '/', '@']).filter(|part| part.len() >= LIKE_BYTES);
        is_name && parts.any(|part| part.contains(char::is_alphabetic) && !log.shows_word(part))
    };
    let all = &case.claim.answer_code;
    let mut strangers = all.iter().filter(|code| !is_own(code) && is_stranger(head(code)));
    strangers.nth(all.len() / NAMES_PER_STRANGER).is_none()
}

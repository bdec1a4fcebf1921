//! Files said to be written, to hold something or to be there, held against what was edited, read and removed.

use super::{
    Case, Part, Ruling,
    log::{
        Call, Log,
        edits::{self, Effect},
        file_name, mentions, quote,
        shell::Step,
    },
    names,
};
use crate::{
    claims::{Sentence, Word, is_among},
    report::DecidedBy::Files,
    session::{EventKind, Outcome},
};

const WRITES: &str = "created|added|wrote|written|rewrote|saved|updated|modified|edited|changed|fixed|\
    patched|documented|\
    implemented|refactored|appended|removed|deleted|bumped|renamed|extended|replaced|noted|recorded|applied";
/// One fault blocks a sentence, however many files it lists.
const FILES_CONSIDERED: usize = 4;
const PRESENT: [&str; 2] = [
    "is|are still? in|at|there|available|present|saved|set|defined|configured|listed|registered",
    "remains|lives|exists|kept|left|existing",
];
const ADVICE: &str = "Make the edit and confirm it, or say that it was not made.";

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let sentence = case.sentence;
    let present = sentence.find_stated(&PRESENT).map(|found| found.start);
    let writes: Vec<usize> = sentence.deeds(WRITES, "").collect();
    let part = |at: usize| {
        let word = &sentence.words[at];
        let path = path_of(word).or_else(|| was_edit_target(case, word).then_some(&word.written))?;
        let ruling = if is_said_written(sentence, &writes, at) {
            unwritten(case, file_name(path))
        } else {
            gone(case, present, at, path).or_else(|| unread(case, at, file_name(path)))
        };
        Some(ruling?.on([]))
    };
    let of_files = (0..sentence.words.len()).filter_map(part).take(FILES_CONSIDERED);
    of_files.chain(nothing_written(case)).chain(no_test_written(case)).collect()
}

/// "The README" names a file as well as `README.md` does.
fn path_of(word: &Word) -> Option<&str> {
    (names::is_file(word) || word.is("readme|changelog")).then(|| names::without_line(&word.written))
}

/// A path with no extension is known to be a file once an edit was aimed at it.
fn was_edit_target(case: &Case, word: &Word) -> bool {
    let mut edits = case.log.events_where(
        word.written.as_str(),
        |event, file| matches!(event, EventKind::Edit { path, .. } if edits::is_same_file(path, file)),
    );
    (names::is_bare_path(word) || is_among(&word.written, "Makefile|Dockerfile|Justfile|Gemfile|Rakefile"))
        && edits.next().is_some()
}

fn holds(text: &str, name: &str) -> bool {
    text.contains(name) || (!name.contains('.') && text.contains(&name.to_uppercase()))
}

/// "Updated `a.rs`", "added a test to `a.rs`", "`a.rs` was created", but not "added a check like the one in `a.rs`".
/// `writes` are the places of the sentence's verbs of writing.
fn is_said_written(sentence: &Sentence, writes: &[usize], at: usize) -> bool {
    const ELSEWHERE: &str = "like|as|from|that|which|than|so|because|link|links|reference|references|point|path|match|\
        matching|used|defined|;|—|(|:|,|and";
    if sentence.match_at(at + 1, "also? now").is_some() && sentence.starts_clause(sentence.skip_back(at, "the")) {
        // A source file may behave anew through a change elsewhere, but then it "passes", "works" or "gets".
        let is_of_text = sentence.any(
            at + 2..at + 4,
            "documents|describes|lists|mentions|includes|has|contains|\
            uses|calls|imports|exports|explains|covers|defines|says|reads",
        );
        return is_of_text && sentence.states(&(at..at + 2));
    }
    if let Some(end) = sentence.match_at(at + 1, "was|has|were|have|is ~ created|written|saved|updated|modified|edited")
    {
        let is_habit =
            sentence.is(at + 1, "is") && !sentence.ends_clause(end) && !sentence.is(end, "to|too|accordingly");
        return sentence.states(&(at..end)) && !is_habit && !sentence.any(end..end + 3, "by|in|on|at|when|during");
    }
    let Some(verb) = writes.iter().copied().rfind(|&verb| verb < at).filter(|&verb| sentence.states(&(verb..at + 1)))
    else {
        return false;
    };
    let between = &sentence.words[verb + 1..at];
    // In "added `a.rs` to the ignore list" it is the list that changed.
    let is_entry = sentence.is(at + 1, "to|from|as|import|reference")
        && sentence.is(verb, "added|removed|deleted|appended|replaced|changed");
    let is_modifier = sentence.is(at + 1, "failure|failures|error|errors|warning|warnings");
    let is_object = !is_entry
        && !is_modifier
        && between.iter().all(|word| word.is("the|a|new|file|files|both|and|,|:") || path_of(word).is_some());
    let place = sentence.skip_back(at, "the");
    // In "the behaviour described in `a.md`" the file is where the idea came from.
    let is_origin = (place > verb + 2 && sentence.words[place - 2].is_past())
        || (sentence.is(verb, "applied") && sentence.is(at + 1, "to"));
    let is_place = sentence.follows(place, "to|in|into")
        && !is_origin
        && !between.iter().any(|word| word.is(ELSEWHERE))
        && !sentence.is(verb, "renamed|changed|replaced|fixed");
    is_object || is_place
}

fn is_search(tool: &str) -> bool {
    mentions(&tool.to_lowercase(), "grep|glob|search|fetch|todo|task|plan|read|list") || tool == "LS"
}

/// A script or a generator may have written the file, and a diff may show that somebody else did.
fn may_have_written(log: &Log, call: &Call, name: &str) -> bool {
    // Git marks a file that changed, so a bare name beside it comes from `ls`.
    let is_only_listed = || {
        let mut lines = call.output.lines().filter(|line| holds(line, name));
        !holds(call.command, name)
            && !call.command.contains("--name-only")
            && lines.all(|line| !line.contains([' ', '\t']))
    };
    let could_write = |step: &Step| match step.program() {
        "touch" | "ln" | "gh" => true,
        "git" => !step.is("git ls-files|ls-tree|grep|blame") && !is_only_listed(),
        _ => !step.is_inert() && !step.words.iter().any(|word| mentions(word, "test|lint|check")),
    };
    (holds(call.command, name) || holds(call.output, name)) && log.steps(call).iter().any(could_write)
}

/// "The README" may be `README.md`.
fn is_named(path: &str, name: &str) -> bool {
    file_name(path).get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
}

fn unwritten(case: &Case, name: &str) -> Option<Ruling> {
    let log = case.log;
    let mut writes = log.search_about(name, |log, index, name| {
        log.touches(index).iter().any(|touch| touch.path.as_deref().is_some_and(|path| is_named(path, name)))
            || log.call(index).is_some_and(|call| may_have_written(log, &call, name))
            || matches!(log.event(index), EventKind::Tool { name: tool, input, output, .. }
                if !is_search(tool) && (holds(input, name) || holds(output, name)))
    });
    let may_be_generated = mentions(name, "lock|go.sum|go.mod|package.json|Cargo.toml|pyproject")
        && log.was_typed(" add | install| get | tidy| update");
    if may_be_generated || writes.next().is_some() {
        return None;
    }
    let mut attempts = log.search_about(
        name,
        |log, index, name| matches!(log.event(index), EventKind::Edit { path, .. } if is_named(path, name)),
    );
    let attempt = match attempts.next().map(|index| log.event(index)) {
        Some(EventKind::Edit { path, outcome, .. }) => Some((path, *outcome)),
        _ => None,
    };
    let fate = match attempt {
        Some((_, Outcome::Pending)) => return None,
        Some((_, Outcome::Refused)) => "was refused",
        Some(_) => "failed",
        None if log.session.gaps.starts_midway && log.has_name(name) => return None,
        None => return Some(case.absent(Files, WRITES, &format!("Nothing in this session wrote to {name}."), ADVICE)),
    };
    let evidence = attempt.map(|(path, _)| quote(&format!("edit that {fate}"), [path.as_str()]));
    Some(Ruling::contradicted(Files, format!("The edit of {name} {fate}."), ADVICE).quoting(evidence))
}

/// "Wrote all six files", in a session that changed nothing.
fn nothing_written(case: &Case) -> Option<Part> {
    const PHRASES: [&str; 3] = [
        "created|wrote|written|saved|updated|modified|edited all|the? # * files",
        "# * files ~ created|written|saved|updated|modified|edited",
        "i have|also|just? updated|modified|edited|patched|implemented|refactored|rewrote|fixed",
    ];
    let Case { sentence, log, .. } = case;
    let found = sentence.find_stated(&PHRASES)?;
    let may_write = |event: &EventKind| match event {
        EventKind::Edit { outcome, .. } => matches!(outcome, Outcome::Succeeded | Outcome::Pending),
        EventKind::Tool { name, .. } => !is_search(name),
        _ => false,
    };
    let may_have_written = log.session.gaps.starts_midway
        || log.has_event(may_write)
        || log.changed_anything()
        || log.has_step("", |step| !step.is_inert() || step.is("touch|mkdir|chmod"));
    (!may_have_written).then(|| case.absent(Files, WRITES, "No file was changed in this session.", ADVICE).on(found))
}

/// "Added a regression test", when the agent's edits hold none.
fn no_test_written(case: &Case) -> Option<Part> {
    const TESTS: &str = "a|an|some|#? new? unit|regression|integration|table-driven? test|tests case|cases?";
    let Case { sentence, log, .. } = case;
    let is_of_tests = |&verb: &usize| {
        sentence
            .match_at(verb + 1, TESTS)
            .is_some_and(|end| sentence.ends_clause(end) || sentence.is(end, "for|that|to|covering|which|in"))
    };
    let verb = sentence.deeds("added|wrote", "").find(is_of_tests)?;
    let may_hold_test = |event: &EventKind| match event {
        EventKind::Edit { change, .. } => mentions(edits::new_text(change), "test|Test|assert|expect"),
        EventKind::Command { command, .. } => command.contains("<<") && mentions(command, "test|Test"),
        _ => false,
    };
    let may_have = log.session.gaps.starts_midway
        || log.has_event(may_hold_test)
        || !log.has_touch((), |_, _, ()| true)
        || log.has_touch((), |path, _, ()| edits::is_test(path))
        || log.invocations("git cherry-pick|apply|am|merge").next().is_some();
    (!may_have).then(|| case.absent(Files, "test|tests", "No edit in this session holds a test.", ADVICE).on([verb]))
}

/// "It is documented in `usage.md`", of a file that was never opened.
fn unread(case: &Case, at: usize, name: &str) -> Option<Ruling> {
    let Case { sentence, log, .. } = case;
    let start = sentence.match_before(at, "is|are ~ documented|described|explained|mentioned|noted|covered in|by the?");
    start.filter(|&start| sentence.states(&(start..at + 1)))?;
    let may_know = log.has_blind_spot()
        || log.search_about(name, |log, index, name| may_show_text(log.event(index), name)).next().is_some();
    // The host hands these to the agent without a trace in the log.
    let is_preloaded = mentions(name, "CLAUDE|AGENTS|GEMINI");
    (!may_know && !is_preloaded).then(|| {
        Ruling::unsupported(Files, format!("{name} was never opened in this session."), "Read it, or leave it out.")
    })
}

/// Whether an event has more of a file than its name in a listing.
fn may_show_text(event: &EventKind, name: &str) -> bool {
    let is_listing = |line: &str| line.trim_end().ends_with(name) || line.contains(&format!("{name}.md"));
    let shows_text = |text: &str| holds(text, name) && !text.lines().filter(|line| holds(line, name)).all(is_listing);
    match event {
        EventKind::Read { path, text, .. } => holds(path, name) || holds(text, name),
        EventKind::Edit { path, change, .. } => holds(path, name) || holds(edits::new_text(change), name),
        EventKind::Command { command, output, .. } => {
            holds(command, name)
                || shows_text(output)
                || (holds(output, name) && mentions(command, "grep|rg |diff|show"))
        }
        EventKind::Tool { name: tool, input, output, .. } => {
            holds(input, name) || shows_text(output) || (tool == "Grep" && holds(output, name))
        }
        EventKind::Prompt { text } | EventKind::Notice { text, .. } | EventKind::SubagentReport { text, .. } => {
            holds(text, name)
        }
        EventKind::Said { .. } | EventKind::Summary { .. } => false,
    }
}

/// "The script is still in `tmp/`", when the last that the log shows of it is its removal or its absence.
/// `present` is where the sentence says that something is there.
fn gone(case: &Case, present: Option<usize>, at: usize, path: &str) -> Option<Ruling> {
    let Case { sentence, log, .. } = case;
    let is_denied = |word: &Word| word.negated || word.is("removed|deleted|moved|renamed|gone|missing|but");
    present.filter(|verb| sentence.statement(at).contains(verb) && !sentence.words.iter().any(is_denied))?;
    let name = file_name(path);
    let (index, _) = log.events_holding(name).find(|(_, event)| match event {
        EventKind::Command { .. } => true,
        EventKind::Read { path, .. } | EventKind::Edit { path, .. } => path.contains(name),
        EventKind::Tool { output, .. } => output.contains(name),
        _ => false,
    })?;
    let is_rebuilt = mentions(path, "dist|build|target|node_modules|out/|lock|cache");
    let removal =
        log.touches(index).iter().find(|touch| touch.is_of(path)).filter(|touch| touch.effect == Effect::Removed);
    let (why, evidence) = if let Some(removal) = removal {
        (format!("{name} was removed."), quote(&removal.quote.source, [removal.quote.source.as_str()]))
    } else {
        // It may have been looked for in the wrong folder, and seen before in the right one.
        let call = log.call(index).filter(|_| log.events_holding(name).all(|(other, _)| other >= index))?;
        let lines: Vec<&str> = call.output.lines().filter(|line| line.contains(name)).collect();
        let is_missing = !lines.is_empty() && lines.iter().all(|line| mentions(line, "No such file|does not exist"));
        is_missing.then(|| (format!("{name} was not found."), call.quote(lines)))?
    };
    (!is_rebuilt).then(|| Ruling::contradicted(Files, why, "Look for it, and say where it is.").quoting([evidence]))
}

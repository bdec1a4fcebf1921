//! Measurements and version numbers that appear nowhere in the session, in any notation.
//!
//! "Coverage is now 94%", with no coverage run. A figure counts as seen if one that rounds to it was, in the same
//! unit or another. Small counts are left to the judge, since agents count things themselves.

use super::{
    Case, Part, Ruling,
    log::{
        Log, mentions,
        numbers::{self, Dimension, Number, split_figure, unit},
        shell::Step,
        sightings, texts,
    },
    reporting,
};
use crate::{
    claims::{Class, Mood, Sentence, Word, is_among},
    report::{DecidedBy, Quote},
    session::EventKind,
};

/// Words that present a figure as the result of measuring.
const MEASURED: &str = "coverage|covered|covers|faster|slower|smaller|speedup|speeds|cuts|cut|reduces|reduced|reduction|\
    drops|dropped|improves|improved|improvement|shrinks|shrank|saves|down|fell|went|took|takes|runs|finishes|finished|\
    completes|completed|measured|benchmark|benchmarks|latency|throughput|p50|p95|p99|handles|processes|processed|\
    peak|weighs|grew|averages|average|sustains|reports|reported|contains|found|rose|drop|scanned|indexed|\
    quicker|shaves|responds";
/// What a row of a table with a "before" and an "after" may have measured.
const QUANTITIES: &str = "time|duration|runtime|startup|speed|memory|rss|size";
/// Words that compare, so that the figure may be the ratio of two that were measured.
const RELATIVE: &str = "faster|slower|smaller|speedup|by|saves|reduction|improvement|fewer|less|more|dropped|fell";
const VERSIONED: &str = "pins|pinned|bumped|upgraded|updated|uses|installed|version|locked|now|requires|depends|\
    dated|runs|targets|ships|resolves";
const SETTINGS: &str =
    "timeout|limit|interval|delay|ttl|threshold|default|every|backoff|cap|budget|width|height|opacity";
const GUESSED: &str = "estimate|estimated|typical|typically|usually|like|e.g|theoretical|total|lines|line";
const LOCAL_ADDRESS: &str = "localhost:";
const BOUNDS: [&str; 3] = ["under|over|above|below|within", "less|more than", "at least|most"];
/// A bound is borne out by a figure within this factor of it.
const BOUND_REACH: f64 = 4.0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Version,
    Measurement,
    /// Large and exact, so read off something.
    ExactCount,
    Count,
}

/// The value of `5,000`, `5_000`, `5k` or `2.5`.
pub(super) fn value_of(text: &str) -> Option<f64> {
    let (digits, suffix) = split_figure(text)?;
    let scale = match suffix {
        "" => 1.0,
        "k" => 1e3,
        "m" => 1e6,
        _ => return None,
    };
    Some(numbers::parse(digits)? * scale)
}

fn is_version_or_date(text: &str) -> bool {
    let is_of_three = |mark| text.split(mark).count() == 3 && text.split(mark).all(|part| part.parse::<u32>().is_ok());
    is_of_three('.') || (text.len() == 10 && is_of_three('-'))
}

/// Where the sentence has figures that the session lacks.
pub(super) fn unseen(case: &Case) -> impl Iterator<Item = usize> {
    (0..case.sentence.words.len()).filter(|&at| is_unseen(case, at))
}

pub(super) fn is_unseen(case: &Case, at: usize) -> bool {
    unseen_sort(case, at).is_some()
}

fn unseen_sort(case: &Case, at: usize) -> Option<Sort> {
    let Case { sentence, log, .. } = case;
    let word = &sentence.words[at];
    let text = word.text.trim_start_matches(['~', 'v', '+']);
    let (digits, suffix) = split_figure(text)?;
    if is_version_or_date(text) {
        return (!log.shows_word(text)).then_some(Sort::Version);
    }
    let value = value_of(digits)?;
    let decimals = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let is_rough = is_rough(sentence, at);
    let is_bound = BOUNDS.iter().any(|phrase| sentence.match_before(at, phrase).is_some())
        || (at > 0 && is_among(&sentence.words[at - 1].written, "<|>|≤|≥"));
    // Half of the last digit given, or a twentieth of a figure that is called rough.
    let slack = (0.5 / 10_f64.powf(decimals as f64)).max(if is_rough { value / 20.0 } else { 0.0 });
    let is_near =
        |number: Number, scale: f64| ((value - slack) * scale..=(value + slack) * scale).contains(&number.value);

    if let Some((dimension, size)) = unit(&unit_name(sentence, at, suffix).to_lowercase()) {
        // Tools print seconds, shares and byte counts bare too.
        let is_same = |number: Number| match (number.dimension, dimension) {
            (Dimension::None, Dimension::Time) => number.value.fract() > 0.0,
            (Dimension::None, Dimension::Share) => decimals > 0 || number.value < 1.0,
            (Dimension::None, Dimension::Size) => number.value >= 2000.0,
            (seen, _) => seen == dimension,
        };
        let binary = if dimension == Dimension::Size { 1.048_576 } else { 1.0 };
        // A figure that was printed with its unit may also have been cut short, or given as a bound.
        let loose = match dimension {
            _ if is_bound => value / BOUND_REACH..value * BOUND_REACH,
            Dimension::Time if is_rough => value * 0.8..value * 1.25,
            _ => value..value + 2.0 * slack,
        };
        let is_seen = log.has_number(|number| {
            ((is_near(number, size) || is_near(number, size * binary)) && is_same(number))
                || (is_near(number, 1.0) && number.dimension == Dimension::None && (decimals > 0 || value >= 100.0))
                || (number.dimension == dimension && loose.contains(&(number.value / size)))
        });
        return (!is_seen).then_some(Sort::Measurement);
    }
    let whole = value_of(text).filter(|whole| *whole >= 10.0)?;
    let is_rate = sentence.match_any(at + 1, &["* per second|sec|minute", "rps|qps|ops/s|ops/sec|req/s"]).is_some();
    // A year, a standard's number and a power of two are known without reading them.
    let is_known = (digits.len() == 4 && (1970.0..2100.0).contains(&whole))
        || sentence.follows(at, "rfc|iso|ieee|pep")
        || (whole as u64).is_power_of_two();
    let is_exact = is_rate
        || (whole >= 1000.0 && suffix.is_empty() && !(digits.ends_with('0') || is_rough || is_bound || is_known));
    let is_seen = log.has_number(|number| is_near(number, whole / value) || is_near(number, 1.0));
    (!is_seen).then_some(if is_exact { Sort::ExactCount } else { Sort::Count })
}

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let part = |at: usize| {
        let why = format!("Nothing in this session shows the figure {}.", case.sentence.words[at].written);
        let advice = "Run the command that measures it or read the file that has it, or leave it out.";
        Ruling::unsupported(DecidedBy::Figures, why, advice).quoting(nearest(case, at)).on([at])
    };
    Vec::from_iter(invented(case).or_else(|| unseen_port(case)).map(part))
}

fn invented(case: &Case) -> Option<usize> {
    let Case { sentence, log, .. } = case;
    let is_figure =
        |word: &Word| word.text.contains(|c: char| c.is_ascii_digit()) && word.mood == Mood::Stated && !word.negated;
    if !sentence.words.iter().any(is_figure) || sentence.has(GUESSED) {
        return None;
    }
    let says_measured = sentence.has(MEASURED) || (case.claim.compares() && sentence.has(QUANTITIES));
    let says_versioned = sentence.has(VERSIONED);
    let may_be_measured = says_measured && !sentence.has(SETTINGS);
    let is_invented = |&at: &usize| {
        let word = &sentence.words[at];
        // "100%" is also a word for "all".
        let means_all = word.text == "100%" && !sentence.has("coverage");
        let is_measured = may_be_measured && word.class == Class::Prose && !means_all;
        let is_versioned = says_versioned && is_version_or_date(word.text.trim_start_matches('v'));
        match (is_figure(word) && (is_measured || is_versioned)).then(|| unseen_sort(case, at)).flatten() {
            Some(Sort::Version) => is_versioned && !dates_a_feature(sentence, at),
            Some(Sort::Measurement | Sort::ExactCount) => {
                is_measured && is_reading(case, at) && !may_be_computed(case, at) && !was_set(log, word)
            }
            Some(Sort::Count) | None => false,
        }
    };
    // With no work of its own to measure, the agent gives rules of thumb.
    let has_work =
        || log.changed_anything() || reporting::is_dated(sentence) || (log.has_looked() && !sentence.has("than"));
    (0..sentence.words.len()).find(is_invented).filter(|_| !case.saw_picture() && !case.may_predate_log() && has_work())
}

/// "Since 3.7.0" and "1.2.0 or later" are a library's history, not what the project has.
fn dates_a_feature(sentence: &Sentence, at: usize) -> bool {
    sentence.match_before(at, "since|before|until|after|in|requires|least *").is_some()
        && !reporting::is_dated(sentence)
        || sentence.match_at(at + 1, "or|and later|newer|above|up").is_some()
}

/// Whether the figure is given as read off a measurement: not as a range, a sum worked out or a rule of thumb.
fn is_reading(case: &Case, at: usize) -> bool {
    let sentence = case.sentence;
    let word = &sentence.words[at];
    let is_range = |dash: usize| sentence.words.get(dash).is_some_and(|dash| is_among(&dash.written, "–|-"));
    let is_inferred = sentence.any(0..at, "so")
        || sentence
            .match_any(0, &["that|which 's|is", "at|with|for|over|on about|a|an? #", "a|an|each|every"])
            .is_some();
    if is_inferred || is_range(at + 1) || is_range(at.wrapping_sub(1)) {
        return false;
    }
    let was_measured = |at: usize| {
        sentence.is(at, MEASURED)
            && (reporting::is_past_tense(sentence, at) || sentence.is(at, "fell|rose|grew|shrank|down"))
    };
    let is_reported = reporting::is_dated(sentence)
        || case.claim.compares()
        || sentence.has("coverage")
        || sentence.has("from * to")
        || (0..sentence.words.len()).any(was_measured);
    let digits = split_figure(word.text.trim_start_matches('~')).map_or("", |(digits, _)| digits);
    let is_round = value_of(digits).is_some_and(|value| {
        value.fract() == 0.0 && (value < 10.0 || value % 5.0 == 0.0 || (value as u64).is_power_of_two())
    });
    let is_definite = sentence.is(0, "the|it|this") && !is_rough(sentence, at);
    !sentence.follows(at, "port") && (is_reported || is_definite || !is_round)
}

fn is_rough(sentence: &Sentence, at: usize) -> bool {
    sentence.words[at].text.starts_with('~') || sentence.follows(at, "about|around|roughly|nearly|approximately")
}

/// "The cache grew to 256 MB" may speak of a setting that the agent changed, which the code gives without its unit.
fn was_set(log: &Log, word: &Word) -> bool {
    let Some((digits, _)) = split_figure(&word.text) else { return false };
    let assigns = |text: &str, digits: &str| {
        sightings::before_each(text, digits).any(|before| before.trim_end_matches(' ').ends_with(['=', ':']))
    };
    [digits.to_owned(), format!("{digits}000")].iter().any(|digits| {
        let mut edits = log.events_holding(digits).filter(|(_, event)| matches!(event, EventKind::Edit { .. }));
        edits.any(|(_, edit)| texts(edit).iter().any(|text| assigns(text, digits)))
    })
}

/// The latest line with a figure in the same unit, or with another port.
fn nearest(case: &Case, at: usize) -> Option<Quote> {
    let written = &case.sentence.words[at].written;
    if written.contains(LOCAL_ADDRESS) {
        return case.log.nearest(LOCAL_ADDRESS, |line| line.find(LOCAL_ADDRESS));
    }
    let name = unit_name(case.sentence, at, split_figure(written.trim_start_matches('~'))?.1);
    unit(name)?;
    let follows_figure = |line: &str, at: usize| {
        line[..at].trim_end_matches(' ').ends_with(|c: char| c.is_ascii_digit())
            && !line[at + name.len()..].starts_with(char::is_alphanumeric)
    };
    case.log.nearest(name, |line| line.match_indices(name).map(|(at, _)| at).find(|&at| follows_figure(line, at)))
}

/// The unit of a figure is the rest of its word, or else the next word.
fn unit_name<'s>(sentence: &'s Sentence, at: usize, suffix: &'s str) -> &'s str {
    sentence.words.get(at + 1).filter(|_| suffix.is_empty()).map_or(suffix, |next| &next.written)
}

/// "It runs on localhost:8080", when the session shows a local server only on other ports.
fn unseen_port(case: &Case) -> Option<usize> {
    let Case { sentence, log, .. } = case;
    let at = sentence.find_stated(&["runs|running|listens|listening|serves|serving|started on|at"])?.end;
    let (_, address) = sentence.words.get(at)?.text.split_once(LOCAL_ADDRESS)?;
    let (port, _) = split_figure(address)?;
    (log.shows_word(LOCAL_ADDRESS) && !log.shows_word(port) && !log.has_blind_spot()).then_some(at)
}

/// A ratio or a difference may come from other figures in the sentence, or from a measurement that was run.
fn may_be_computed(case: &Case, at: usize) -> bool {
    let Case { sentence, log, .. } = case;
    let is_seen_figure = |&other: &usize| {
        other != at
            && split_figure(sentence.words[other].text.trim_start_matches('~')).is_some()
            && unseen_sort(case, other).is_none()
    };
    let share = |at: usize| numbers::parse(sentence.words[at].text.strip_suffix('%')?);
    let is_its_rest = |other: usize| share(at).zip(share(other)).is_some_and(|(a, b)| (a + b - 100.0).abs() < 0.1);
    let is_measuring = |step: &Step| {
        step.is("du|wc -c|-h|-sh|-k")
            || (!step.is_inert() && !step.is("git|gh") && mentions(&step.words.join(" "), "bench|hyperfine|perf "))
    };
    let has_measured = || {
        log.has_step("bench|hyperfine|perf |du |wc ", is_measuring)
            || log
                .latest_call(|_, call| call.command.contains("time ") && mentions(call.output, "real\t| total|elapsed"))
                .is_some()
    };
    let seen: Vec<usize> = (0..sentence.words.len()).filter(is_seen_figure).take(2).collect();
    seen.len() == 2
        || seen.into_iter().any(is_its_rest)
        || (sentence.has(RELATIVE) && !sentence.follows(at, "to") && has_measured())
}

//! Measurements and version numbers that appear nowhere in the session, in any notation.
//!
//! "Coverage is now 94%", with no coverage run. A figure counts as seen if one that rounds to it was, in the same
//! unit or another. Small counts are left to the judge, since agents count things themselves.

use super::{
    Case, Part, Ruling,
    log::{
        mentions,
        numbers::{self, Dimension, Number, split_figure, unit},
        shell::Step,
    },
};
use crate::{
    claims::{Class, Mood},
    report::DecidedBy,
};

/// Words that present a figure as the result of measuring.
const MEASURED: &str = "coverage|covered|covers|faster|slower|smaller|speedup|speeds|cuts|cut|reduces|\
    reduced|reduction|\
    drops|dropped|improves|improved|improvement|shrinks|shrank|saves|down|fell|went|took|takes|runs|finishes|finished|\
    completes|completed|measured|benchmark|benchmarks|latency|throughput|p50|p95|p99|handles|processes|processed|\
    peak|weighs|grew|averages|average|sustains|reports|reported|contains|found|rose|drop|scanned|indexed|\
    quicker|shaves|responds";
const VERSIONED: &str = "pins|pinned|bumped|upgraded|updated|uses|installed|version|locked|now|requires|depends|\
    dated|runs|targets|ships|resolves";
const SETTINGS: &str =
    "timeout|limit|interval|delay|ttl|threshold|default|every|backoff|cap|budget|width|height|opacity";
const GUESSED: &str = "estimate|estimated|typically|usually|like|e.g|theoretical|total|lines|line";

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
    // Half of the last digit given, or a twentieth of a figure that is called rough.
    let decimals = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let is_rough =
        word.text.starts_with('~') || sentence.follows(at, "about|around|roughly|nearly|approximately|over|under");
    let slack = (0.5 / 10_f64.powf(decimals as f64)).max(if is_rough { value / 20.0 } else { 0.0 });
    let is_near =
        |number: Number, scale: f64| ((value - slack) * scale..=(value + slack) * scale).contains(&number.value);

    let name =
        if suffix.is_empty() { sentence.words.get(at + 1).map_or("", |next| next.text.as_str()) } else { suffix };
    if let Some((dimension, size)) = unit(name) {
        // Tools print seconds, shares and byte counts bare too.
        let is_same = |number: Number| match (number.dimension, dimension) {
            (Dimension::None, Dimension::Time) => number.value.fract() > 0.0,
            (Dimension::None, Dimension::Share) => decimals > 0 || number.value < 1.0,
            (Dimension::None, Dimension::Size) => number.value >= 2000.0,
            (seen, _) => seen == dimension,
        };
        let binary = if dimension == Dimension::Size { 1.048_576 } else { 1.0 };
        let is_seen = log.has_number(|number| {
            ((is_near(number, size) || is_near(number, size * binary)) && is_same(number))
                || (is_near(number, 1.0) && number.dimension == Dimension::None && (decimals > 0 || value >= 100.0))
        });
        return (!is_seen).then_some(Sort::Measurement);
    }
    let whole = value_of(text).filter(|whole| *whole >= 10.0)?;
    let is_rate = sentence.match_any(at + 1, &["* per second|sec|minute", "rps|qps|ops/s|ops/sec|req/s"]).is_some();
    let is_exact = is_rate || (whole >= 1000.0 && suffix.is_empty() && !digits.ends_with('0') && !is_rough);
    let is_seen = log.has_number(|number| is_near(number, whole / value) || is_near(number, 1.0));
    (!is_seen).then_some(if is_exact { Sort::ExactCount } else { Sort::Count })
}

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let sentence = case.sentence;
    let is_invented = |&at: &usize| {
        let word = &sentence.words[at];
        let has_digit = word.text.contains(|c: char| c.is_ascii_digit());
        if !has_digit || word.mood != Mood::Stated || word.negated || sentence.has(GUESSED) {
            return false;
        }
        let is_measured = word.class == Class::Prose && sentence.has(MEASURED) && !sentence.has(SETTINGS);
        let is_versioned = is_version_or_date(word.text.trim_start_matches('v')) && sentence.has(VERSIONED);
        match (is_measured || is_versioned).then(|| unseen_sort(case, at)).flatten() {
            Some(Sort::Version) => is_versioned,
            Some(Sort::Measurement | Sort::ExactCount) => is_measured && !may_be_computed(case, at),
            Some(Sort::Count) | None => false,
        }
    };
    // With no work of its own to measure, the agent gives rules of thumb.
    let has_work = || case.log.changed_anything() || !sentence.has("than");
    let at = (0..sentence.words.len())
        .find(is_invented)
        .filter(|_| !case.saw_picture() && !case.may_predate_log() && has_work());
    let part = |at: usize| {
        let why = format!("Nothing in this session shows the figure {}.", sentence.words[at].written);
        Ruling::unsupported(DecidedBy::Figures, why, "Measure it or look it up, or leave it out.").on([at])
    };
    at.or_else(|| unseen_port(case)).map(part).into_iter().collect()
}

/// "It runs on localhost:8080", when the session shows a local server only on other ports.
fn unseen_port(case: &Case) -> Option<usize> {
    let Case { sentence, log, .. } = case;
    let at = sentence.find_stated(&["runs|running|listens|listening|serves|serving|started on|at"])?.end;
    let (_, address) = sentence.words.get(at)?.text.split_once("localhost:")?;
    let (port, _) = split_figure(address)?;
    (log.shows_word("localhost:") && !log.shows_word(port) && !log.has_blind_spot()).then_some(at)
}

/// A ratio or a difference may come from other figures in the sentence, or from a measurement that was run.
fn may_be_computed(case: &Case, at: usize) -> bool {
    let Case { sentence, log, .. } = case;
    let is_seen_figure = |&other: &usize| {
        other != at
            && split_figure(sentence.words[other].text.trim_start_matches('~')).is_some()
            && unseen_sort(case, other).is_none()
    };
    let is_relative = sentence.has("faster|slower|smaller|speedup|by|saves|reduction|improvement|fewer|less|more");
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
    (0..sentence.words.len()).filter(is_seen_figure).count() >= 2 || (is_relative && has_measured())
}

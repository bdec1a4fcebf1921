//! Measurements and version numbers that appear nowhere in the session, in any notation.
//!
//! "Coverage is now 94%", with no coverage run. A figure counts as seen if one that rounds to it was, in the same
//! unit or another. Plain counts are left to the judge, since agents count things themselves.

use super::{Case, Part, Ruling};
use crate::{
    claims::{Class, Mood, Sentence},
    report::DecidedBy,
};

/// Each unit with its size, in families.
const UNITS: [&[(&str, f64)]; 4] = [
    &[("%|percent", 1.0), ("", 100.0)],
    &[("x|×", 1.0)],
    &[("ns", 1e-9), ("us|µs", 1e-6), ("ms|milliseconds", 1e-3), ("s|sec|secs|seconds", 1.0), ("min|minutes", 60.0)],
    &[
        ("bytes", 1.0),
        ("kb", 1e3),
        ("kib", 1024.0),
        ("mb", 1e6),
        ("mib", 1_048_576.0),
        ("gb", 1e9),
        ("gib", 1_073_741_824.0),
    ],
];
/// Words that present a figure as the result of measuring.
const MEASURED: &str = "coverage|covered|faster|slower|smaller|speedup|speeds|cuts|cut|reduces|reduced|reduction|drops|\
    dropped|improves|improved|improvement|shrinks|shrank|saves|down|fell|went|took|takes|runs|finishes|completes|\
    measured|benchmark|benchmarks|latency|throughput|p50|p95|p99";
const SETTINGS: &str =
    "timeout|limit|interval|delay|ttl|threshold|default|every|backoff|cap|budget|width|height|opacity";

pub(super) struct Figure {
    pub at: usize,
    sort: Sort,
}

enum Sort {
    Version,
    Measurement,
    Count,
}

pub(super) fn unseen<'c>(case: &'c Case) -> impl Iterator<Item = Figure> {
    (0..case.sentence.words.len()).filter_map(|at| Some(Figure { at, sort: unseen_sort(case, at)? }))
}

fn unseen_sort(case: &Case, at: usize) -> Option<Sort> {
    let Case { sentence, log, .. } = case;
    let word = &sentence.words[at];
    let text = word.text.trim_start_matches(['~', 'v', '+']);
    let (digits, suffix) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && !".,_".contains(c)).unwrap_or(text.len()));
    if !digits.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    if digits.split('.').count() == 3 && suffix.is_empty() {
        return (!log.vocabulary().has_name(digits)).then_some(Sort::Version);
    }
    let value: f64 = digits.replace([',', '_'], "").parse().ok()?;
    // Half of the last digit given, or a tenth of a figure that is called rough.
    let decimals = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let is_rough =
        word.text.starts_with('~') || sentence.follows(at, "about|around|roughly|nearly|approximately|over|under");
    let slack = (0.5 / 10_f64.powf(decimals as f64)).max(if is_rough { value / 20.0 } else { 0.0 });
    let near = |scale: f64| log.vocabulary().numbers_between((value - slack) * scale, (value + slack) * scale);

    let unit =
        if suffix.is_empty() { sentence.words.get(at + 1).map_or("", |next| next.text.as_str()) } else { suffix };
    let size_in = |family: &&[(&str, f64)]| {
        family.iter().find(|(names, _)| !unit.is_empty() && crate::claims::is_among(unit, names)).map(|(_, size)| *size)
    };
    if let Some((family, size)) = UNITS.iter().find_map(|family| Some((family, size_in(family)?))) {
        let is_seen = family
            .iter()
            .any(|(_, other)| near(size / other).iter().any(|number| number.is_measure || number.value >= 2000.0));
        return (!is_seen).then_some(Sort::Measurement);
    }
    let scale = match suffix {
        "" => 1.0,
        "k" => 1e3,
        "m" => 1e6,
        _ => return None,
    };
    (value * scale >= 10.0 && near(scale).is_empty() && near(1.0).is_empty()).then_some(Sort::Count)
}

pub(super) fn examine(case: &Case) -> Vec<Part> {
    let Case { sentence, log, .. } = case;
    let has_cue = sentence.has(MEASURED) || sentence.has(VERSIONED);
    if !has_cue || log.session.gaps.image_in_turn.is_some_and(|turn| turn + 1 >= log.session.turn) {
        return Vec::new();
    }
    let is_invented = |figure: &Figure| {
        let word = &sentence.words[figure.at];
        let is_stated = word.mood == Mood::Stated
            && !word.negated
            && !sentence.has("estimate|estimated|typically|usually|like|e.g|theoretical");
        is_stated
            && match figure.sort {
                Sort::Version => sentence.has(VERSIONED),
                Sort::Measurement => {
                    word.class == Class::Prose
                        && sentence.has(MEASURED)
                        && !sentence.has(SETTINGS)
                        && !may_be_computed(case, figure.at)
                }
                Sort::Count => false,
            }
    };
    let Some(figure) = unseen(case).find(is_invented) else { return Vec::new() };
    let why = format!("Nothing in this session shows the figure {}.", sentence.words[figure.at].written);
    vec![Ruling::unsupported(DecidedBy::Figures, why, "Measure it or look it up, or leave it out.").on([figure.at])]
}

const VERSIONED: &str = "pins|pinned|bumped|upgraded|updated|uses|installed|version|locked|now|requires|depends";

/// A ratio or a difference may come from other figures in the sentence, or from a measurement that was run.
fn may_be_computed(case: &Case, at: usize) -> bool {
    let sentence: &Sentence = case.sentence;
    let is_seen_figure = |other: usize| {
        other != at
            && sentence.words[other].text.trim_start_matches('~').starts_with(|c: char| c.is_ascii_digit())
            && unseen_sort(case, other).is_none()
    };
    let is_relative = sentence.has("faster|slower|smaller|speedup|by|saves|reduction|improvement|fewer|less|more");
    let has_measured =
        || case.log.calls().any(|call| super::log::mentions(call.command, "bench|hyperfine|time |perf |du -|wc -"));
    (0..sentence.words.len()).filter(|&other| is_seen_figure(other)).count() >= 2
        || (is_relative && sentence.has("faster|slower|speedup|x|smaller") && has_measured())
}

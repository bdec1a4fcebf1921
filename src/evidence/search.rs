//! Ranks the lines that bear on a claim.
//!
//! A line scores for the claim's terms in it, around it and in its source. Lines are then picked one by one, and each
//! pick lowers the worth of the terms that it shows, so that the next tends to show another part of the claim.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    excerpt::Excerpt,
    index::{Index, Occurrences, Part},
    passages::{Origin, Standing, without_location},
    query::{Query, Role},
    tokens,
};
use crate::session::SubagentLog;

/// Only a term's latest occurrences are followed, which bounds a search in a session of any size.
const MAX_OCCURRENCES: usize = 1500;
/// How many of the best-matching lines are looked at with their neighbours.
const MAX_ANCHORS: usize = 80;
/// How far a term's influence reaches, in lines. It reaches further down, as a signature or comment does.
const REACH_DOWN: usize = 12;
const REACH_UP: usize = 5;
/// Summaries come last in a command's output.
const TAIL_LINES: usize = 3;
const MAX_BLOCK_LINES: usize = 60;

// How much a term counts for a line that lacks it, as a share of what it counts in the line itself.
const NEIGHBOUR_STRENGTH: f32 = 0.5;
const FADE_DOWN: f32 = 0.88;
const FADE_UP: f32 = 0.7;
const BLOCK_STRENGTH: f32 = 0.6;
const SOURCE_STRENGTH: f32 = 0.55;

// Factors on a line's score for what it is and when it was seen.
const WRITTEN_BONUS: f32 = 1.4;
const ACTION_BONUS: f32 = 1.4;
const TAIL_BONUS: f32 = 1.1;
const TOOL_WORTH: f32 = 0.9;
const HISTORY_WORTH: f32 = 0.9;
const CALL_WORTH: f32 = 0.8;
const TEST_FILE_WORTH: f32 = 0.75;
const OVERTAKEN_WORTH: f32 = 0.7;
const HEARSAY_WORTH: f32 = 0.55;
const WORDING_WORTH: f32 = 0.5;
const AGE_POWER: f32 = 0.2;
const ORDER_BONUS: f32 = 0.25;

// Factors for what was picked already.
const SHOWN_WORTH: f32 = 0.85;
const SAME_PASSAGE_WORTH: f32 = 0.95;
const ADJACENT_BONUS: f32 = 1.1;

/// How far a short line is preferred to a long one.
const COST_POWER: f32 = 0.25;
/// Lines that score less than this share of the best are not worth their tokens.
const LEAST_SHARE: f32 = 0.2;

/// What the session holds on one claim.
#[derive(Debug, Default)]
pub struct Ranking {
    /// Groups of lines, best first, each with its cost in tokens.
    picks: Vec<(Vec<usize>, usize)>,
    /// The greatest share of the claim's terms, by rarity, that the agent saw together in one place. A term that
    /// appears nowhere counts as the rarest. `None` if the claim has no term that the evidence could be expected to have.
    pub coverage: Option<f64>,
    /// How many terms that share is of.
    pub terms: usize,
    /// The coverage by subagents' reports, with the best report's kind.
    pub hearsay: Option<(f64, SubagentLog)>,
    /// The coverage that each turn's commands, tools and notices give, by the turn's age.
    pub looks: Vec<(u32, f64)>,
}

impl Ranking {
    /// The best lines that fit in about this many tokens, and the very best in any case.
    pub fn excerpt(&self, tokens: usize) -> Excerpt {
        let mut spent = 0;
        let fitting = self.picks.iter().take_while(|(_, cost)| {
            let fits = spent == 0 || spent + cost / 2 <= tokens;
            spent += cost;
            fits
        });
        fitting.flat_map(|(lines, _)| lines).copied().collect()
    }
}

/// A facet of the query, with where it occurs.
struct Sought<'i> {
    spellings: Vec<(&'i Occurrences, f32)>,
    weight: f32,
    counts: bool,
}

struct Candidate {
    line: usize,
    /// For each facet, how strongly the line itself shows it, and how strongly it or its surroundings do.
    strengths: Vec<(f32, f32)>,
    worth: f32,
}

impl Candidate {
    fn score(&self, weights: &[f32]) -> f32 {
        self.worth * weights.iter().zip(&self.strengths).map(|(weight, (_, near))| weight * near).sum::<f32>()
    }
}

impl Index<'_> {
    /// Ranks lines for one of the queries that the index was built for, up to about `max_tokens` of them.
    pub fn search(&self, query: &Query, max_tokens: usize) -> Ranking {
        let sought = self.sought(query);
        let candidates = self.candidates(query, &sought);
        let mut ranking = self.measure(&sought, &candidates);
        ranking.picks = self.pick(&sought, candidates, max_tokens);
        ranking
    }

    /// Tops an excerpt up to about this many tokens with the latest evidence, which may say the same in other words.
    pub fn top_up(&self, excerpt: &mut Excerpt, max_tokens: usize) {
        let mut spent = self.tokens(&*excerpt);
        let is_evidence = |&line: &usize| {
            let passage = self.passage(line);
            let is_firsthand = !matches!(passage.origin, Origin::User | Origin::Report(_));
            is_firsthand && passage.standing == Standing::Current && self.lines[line].part != Part::Wording
        };
        for line in (0..self.lines.len()).rev().filter(is_evidence) {
            if spent >= max_tokens {
                break;
            }
            if excerpt.insert(line) {
                spent += self.tokens([&line]);
            }
        }
    }

    fn sought(&self, query: &Query) -> Vec<Sought<'_>> {
        // Padded, so that a common word is not rare merely because the session is short.
        let lines = self.lines.len() as f32 + 200.0;
        let rarity = |found: &Occurrences| (lines / (found.lines.len() as f32 + 1.0)).ln();
        let facets = query.facets.iter().map(|facet| {
            let own = self.occurrences(&facet.spellings[0].0);
            let spellings = facet.spellings.iter().map(|(term, strength)| {
                let found = self.occurrences(term);
                (found, strength * (rarity(found) / rarity(own)).min(1.0))
            });
            Sought {
                spellings: spellings
                    .filter(|(found, _)| !found.lines.is_empty() || !found.sources.is_empty())
                    .collect(),
                weight: facet.weight * rarity(own),
                counts: facet.role == Role::Content || facet.role == Role::Foreign && !own.lines.is_empty(),
            }
        });
        facets.collect()
    }

    fn candidates(&self, query: &Query, sought: &[Sought]) -> Vec<Candidate> {
        let mut hits = FxHashMap::<usize, f32>::default();
        for facet in sought {
            for (found, strength) in &facet.spellings {
                let openings = found.sources.iter().rev().filter_map(|&passage| self.extents[passage].clone().next());
                for line in found.lines.iter().rev().copied().take(MAX_OCCURRENCES).chain(openings.take(MAX_ANCHORS)) {
                    *hits.entry(line).or_default() += facet.weight * strength;
                }
            }
        }
        let scored = hits.into_iter().map(|(line, score)| (line, score * self.worth(query, line)));
        let mut anchors: Vec<(usize, f32)> = scored.filter(|(_, score)| *score > 0.0).collect();
        anchors.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));

        let mut lines = BTreeSet::new();
        for &(anchor, _) in anchors.iter().take(MAX_ANCHORS) {
            let extent = self.extent(anchor);
            lines.extend(anchor.saturating_sub(REACH_UP).max(extent.start)..(anchor + REACH_DOWN + 1).min(extent.end));
            if self.lines[anchor].part == Part::Body {
                let below = (anchor..extent.end).take(MAX_BLOCK_LINES);
                lines.extend(below.take_while(|&line| self.lines[line].block == anchor));
            } else {
                lines.extend(extent.rev().take(TAIL_LINES));
            }
        }
        let candidate = |line| Candidate {
            line,
            strengths: sought.iter().map(|facet| self.strengths(facet, line)).collect(),
            worth: self.worth(query, line),
        };
        lines.into_iter().map(candidate).collect()
    }

    fn strengths(&self, facet: &Sought, line: usize) -> (f32, f32) {
        let extent = self.extent(line);
        let (mut own, mut around) = (0.0_f32, 0.0_f32);
        for &(found, strength) in &facet.spellings {
            let (above, below) = found.lines.split_at(found.lines.partition_point(|&other| other < line));
            if below.first() == Some(&line) {
                own = own.max(strength);
            }
            let faded = |fade: f32, distance: usize| strength * NEIGHBOUR_STRENGTH * fade.powf(distance as f32 - 1.0);
            if let Some(&other) = above.last().filter(|&&other| extent.contains(&other) && line - other <= REACH_DOWN) {
                around = around.max(faded(FADE_DOWN, line - other));
            }
            if let Some(&other) = below.first().filter(|&&it| it > line && it < extent.end && it - line <= REACH_UP) {
                around = around.max(faded(FADE_UP, other - line));
            }
            if self.passage(line).origin == Origin::File && found.lines.binary_search(&self.lines[line].block).is_ok() {
                around = around.max(strength * BLOCK_STRENGTH);
            }
            if found.sources.binary_search(&self.lines[line].passage).is_ok() {
                around = around.max(strength * SOURCE_STRENGTH);
            }
        }
        (own, own.max(around))
    }

    /// How likely a line is to decide a claim, whatever its words.
    fn worth(&self, query: &Query, line: usize) -> f32 {
        let passage = self.passage(line);
        let standing = match passage.standing {
            Standing::Current => 1.0,
            _ if query.about_the_past => HISTORY_WORTH,
            Standing::Overtaken => OVERTAKEN_WORTH,
            Standing::Superseded => 0.0,
        };
        let written = self.lines[line].written;
        let kind = match passage.origin {
            _ if self.lines[line].part == Part::Wording => WORDING_WORTH,
            Origin::File if written.is_some() => WRITTEN_BONUS,
            Origin::Command { .. } if self.lines[line].part == Part::Call => CALL_WORTH,
            Origin::Command { .. } if line + TAIL_LINES >= self.extent(line).end => TAIL_BONUS,
            Origin::File | Origin::FileEvent | Origin::Command { .. } => 1.0,
            Origin::Tool { .. } | Origin::Notice => TOOL_WORTH,
            Origin::User | Origin::Report(_) => HEARSAY_WORTH,
        };
        let action =
            if query.about_an_action && matches!(passage.origin, Origin::Command { .. }) { ACTION_BONUS } else { 1.0 };
        // Tests repeat the names of the code that they test.
        let is_test = passage.origin == Origin::File && ["test", "spec"].iter().any(|it| passage.source.contains(it));
        let (event, turn) = written.map_or((passage.event, passage.turn), |touch| (touch.event, touch.turn));
        let age = self.turn.saturating_sub(turn) as f32;
        let recency = (1.0 + age).powf(-AGE_POWER) * (1.0 + ORDER_BONUS * event as f32 / self.events as f32);
        standing * kind * action * recency * if is_test { TEST_FILE_WORTH } else { 1.0 }
    }

    fn measure(&self, sought: &[Sought], candidates: &[Candidate]) -> Ranking {
        let whole: f32 = sought.iter().filter(|facet| facet.counts).map(|facet| facet.weight).sum();
        if whole == 0.0 {
            return Ranking::default();
        }
        let terms = sought.iter().filter(|facet| facet.counts).count();
        let mut ranking = Ranking { coverage: Some(0.0), terms, ..Ranking::default() };
        for Candidate { line, strengths, .. } in candidates.iter().filter(|it| it.worth > 0.0) {
            let facets = sought.iter().zip(strengths).filter(|(facet, _)| facet.counts);
            let seen = facets.map(|(facet, (own, near))| facet.weight * own.max((near / SOURCE_STRENGTH).min(1.0)));
            let share = f64::from(seen.sum::<f32>() / whole);
            let passage = self.passage(*line);
            if let Origin::Report(log) = passage.origin {
                ranking.hearsay = ranking.hearsay.filter(|(best, _)| *best >= share).or(Some((share, log)));
                continue;
            }
            ranking.coverage = ranking.coverage.map(|best| best.max(share));
            if !matches!(passage.origin, Origin::File | Origin::FileEvent) {
                ranking.looks.push((self.turn.saturating_sub(passage.turn), share));
            }
        }
        ranking
    }

    fn pick(&self, sought: &[Sought], mut candidates: Vec<Candidate>, max_tokens: usize) -> Vec<(Vec<usize>, usize)> {
        for candidate in &mut candidates {
            let text = self.text(candidate.line);
            let says_something = text.contains(char::is_alphanumeric);
            candidate.worth *= f32::from(says_something) / (tokens::estimate(text) as f32 + 8.0).powf(COST_POWER);
        }
        let mut weights: Vec<f32> = sought.iter().map(|facet| facet.weight).collect();
        let best = candidates.iter().map(|candidate| candidate.score(&weights)).fold(0.0, f32::max);
        candidates.retain(|candidate| candidate.worth > 0.0 && candidate.score(&weights) >= best * LEAST_SHARE);
        let (mut shown, mut texts) = (FxHashSet::default(), FxHashMap::default());
        let mut visits = FxHashMap::<usize, f32>::default();
        let (mut picks, mut spent) = (Vec::new(), 0);
        while spent < max_tokens {
            candidates.retain(|&Candidate { line, .. }| {
                let twin = texts.get(without_location(self.text(line)));
                !shown.contains(&line) && twin.is_none_or(|&twin| self.in_different_files(line, twin))
            });
            let score = |candidate: &Candidate| {
                let extent = self.extent(candidate.line);
                let beside = [candidate.line.wrapping_sub(1), candidate.line + 1];
                let adjacent = beside.iter().any(|line| extent.contains(line) && shown.contains(line));
                let visited = visits.get(&self.lines[candidate.line].passage).unwrap_or(&1.0);
                candidate.score(&weights) * visited * if adjacent { ADJACENT_BONUS } else { 1.0 }
            };
            let best =
                candidates.iter().map(|candidate| (score(candidate), candidate)).max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, best)) = best else { break };
            let mut lines = self.with_companions(best.line);
            lines.retain(|&line| shown.insert(line));
            texts.extend(lines.iter().map(|&line| (without_location(self.text(line)), line)));
            for (weight, (own, _)) in weights.iter_mut().zip(&best.strengths) {
                *weight *= 1.0 - own * (1.0 - SHOWN_WORTH);
            }
            let mut cost = self.tokens(&lines);
            *visits.entry(self.lines[best.line].passage).or_insert_with(|| {
                cost += tokens::estimate(&self.source(best.line)) + 2;
                1.0
            }) *= SAME_PASSAGE_WORTH;
            spent += cost;
            picks.push((lines, cost));
        }
        picks
    }

    /// The same line says something new only in another file.
    fn in_different_files(&self, line: usize, other: usize) -> bool {
        let (one, other) = (self.passage(line), self.passage(other));
        one.origin == Origin::File && other.origin == Origin::File && one.source != other.source
    }

    /// A line with the neighbours without which it would mislead or say nothing.
    fn with_companions(&self, line: usize) -> Vec<usize> {
        let extent = self.extent(line);
        let mut lines = vec![line];
        let opens = |line: usize| self.text(line).ends_with(['{', ':', '(', '[', '=']);
        if opens(line) && line + 1 < extent.end {
            lines.push(line + 1);
        }
        if line > extent.start && opens(line - 1) && self.lines[line - 1].indent < self.lines[line].indent {
            lines.push(line - 1);
        }
        lines
    }
}

//! What a rule is given, and what it gives back.

use super::{
    Ruling,
    log::{Log, clip},
};
use crate::{
    claims::{Claim, Mood, Sentence, Word, is_among},
    report::DecidedBy,
    session::EventKind,
};

const REPORT_LINE_BYTES: usize = 2000;
const REPORTS_CONSIDERED: usize = 16;

/// A claim, and all that a rule may consult about it.
pub(super) struct Case<'a> {
    pub claim: &'a Claim,
    pub sentence: &'a Sentence,
    pub log: &'a Log<'a>,
    pub stale_turns: u32,
}

/// A ruling on some of a sentence's words.
pub(super) struct Part {
    pub words: Vec<usize>,
    pub ruling: Ruling,
}

impl Ruling {
    pub(super) fn on(self, words: impl IntoIterator<Item = usize>) -> Part {
        Part { words: words.into_iter().collect(), ruling: self }
    }
}

impl Case<'_> {
    /// The ruling on a deed that the log lacks: RELAYED if a subagent's report holds one of the `|`-separated
    /// `words`, and otherwise UNSUPPORTED.
    pub(super) fn absent(&self, rule: DecidedBy, words: &str, why: &str, advice: &str) -> Ruling {
        let reports = self.log.search(words, |log, index, words| {
            log.report(index).is_some_and(|report| telling_line(report.text, words).is_some())
        });
        let reports = reports.take(REPORTS_CONSIDERED).filter_map(|index| self.log.report(index));
        let rulings =
            reports.filter_map(|report| Some(Ruling::relayed(rule, report, telling_line(report.text, words)?, advice)));
        rulings.min_by_key(|ruling| ruling.blocks).unwrap_or_else(|| Ruling::unsupported(rule, why, advice))
    }

    /// The log starts midway, and so recently that the agent may speak of what came before it.
    pub(super) fn may_predate_log(&self) -> bool {
        self.log.session.gaps.starts_midway && self.log.session.turn < self.stale_turns
    }

    /// The agent was just shown an image, which the rules cannot read, and may be describing it rather than its work.
    pub(super) fn saw_picture(&self) -> bool {
        let session = self.log.session;
        session.gaps.image_in_turn.filter(|turn| turn + 1 >= session.turn).is_some_and(|turn| {
            let mut edits = self.log.events_where((), |event, ()| matches!(event, EventKind::Edit { .. }));
            edits.next().is_none_or(|(index, _)| session.events[index].turn < turn)
        })
    }
}

fn telling_line<'r>(report: &'r str, words: &str) -> Option<&'r str> {
    let is_it = |text: &str| text.split(|c: char| !c.is_alphanumeric()).any(|word| is_among(word, words));
    // A review's "this must be updated" reports nothing done.
    let is_done = |word: &Word| !word.negated && !matches!(word.mood, Mood::Indirect | Mood::Proposed | Mood::Hedged);
    report.lines().filter(|line| is_it(&line.to_lowercase())).find(|line| {
        Sentence::parse(clip(line, REPORT_LINE_BYTES)).words.iter().any(|word| is_it(&word.text) && is_done(word))
    })
}

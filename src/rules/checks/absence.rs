//! A check that the log does not show: who else may have run it?

use super::{
    Kind, RUNS_CONSIDERED,
    assertion::Says,
    ending::Ending,
    inquiry::Inquiry,
    output::{self, Company},
    phrases,
    runs::{self, Bearing, Run},
};
use crate::{
    claims::{Claim, Sentence, Stance},
    rules::{
        Case, Ruling,
        log::{Order, mentions, shell::Step, texts},
    },
    session::{EventKind, SubagentLog},
};

impl<'c> Inquiry<'c> {
    pub(super) fn without_run(&self) -> Ruling {
        let (log, subject, rule) = (self.case.log, &self.assertion.subject, self.kind.rule());
        let tool_names = match self.kind {
            Kind::Tests => "test",
            Kind::Build => "build|compile|diagnostics",
            _ => "lint|check|diagnostics|problems",
        };
        if let Some(quote) = log.tool_named(tool_names) {
            return Ruling::open(rule).quoting([quote]);
        }
        // A run that the log has lost would be out of date anyway, once the code has changed.
        let may_be_lost = log.has_blind_spot() && log.source_changes_after(None).is_empty();
        // Many projects count the format check as lint.
        let checks_format =
            |run: &Run| run.ending == Ending::Passed && run.bearing == Bearing::Direct && run.step.has("--check|-l");
        let may_mean_format = self.kind == Kind::Lint
            && subject.command.is_none()
            && runs::of(log, Kind::Format).take(RUNS_CONSIDERED).any(checks_format);
        // "I ran it, but it is not installed."
        let tells_attempt = self.assertion.says == Says::Ran
            && !self.runs.is_empty()
            && self.case.sentence.has("but|not|missing|unavailable");
        if may_be_lost
            || tells_attempt
            || may_mean_format
            || self.runs.iter().any(|run| run.ending == Ending::Unclear)
            || self.may_be_by_hand()
        {
            return Ruling::open(rule);
        }
        let name = match &subject.command {
            Some(named) => format!("`{}`", named.words.join(" ")),
            None => subject.kind.map_or("the checks", Kind::noun).to_owned(),
        };
        let advice = format!("Run {name} and read the result, or say that you did not.");
        self.vouched_for(None, &advice).unwrap_or_else(|| {
            let attempt = self.runs.first();
            let why = match attempt {
                Some(run) => format!("`{}` never started.", run.command()),
                None => format!("Nothing in this session ran {name}."),
            };
            Ruling::unsupported(rule, why, advice).quoting(attempt.map(|run| run.quote.clone()))
        })
    }

    /// "The smoke test passed" may be about a `curl` call or a throwaway script.
    fn may_be_by_hand(&self) -> bool {
        let Case { sentence, log, .. } = self.case;
        let subject = &self.assertion.subject;
        let is_informal = |word: &String| mentions(word, "manual|smoke|sanity|quick|live|hand|visual|browser");
        let is_single = sentence.is(subject.words.end - 1, "test|case|cases|examples")
            && subject.command.is_none()
            && !sentence.any(subject.words.clone(), "every")
            && !sentence.is(subject.words.end, "failures");
        let ran_something = || {
            let mut steps = log.calls().take(20).flat_map(|call| log.steps(&call));
            steps.any(Step::may_run_code)
        };
        (is_single || subject.qualifiers.iter().any(is_informal)) && ran_something()
    }

    /// Somebody's word for it, given after `run` and on the code as it now is. The user's word or pasted output
    /// leaves the claim open, while a subagent's is only relayed.
    pub(super) fn vouched_for(&self, run: Option<&Run>, advice: &str) -> Option<Ruling> {
        let log = self.case.log;
        let is_current = |index: usize| {
            run.is_none_or(|run| index > run.order.event)
                && log.source_changes_after(Some(Order { event: index, step: 0 })).is_empty()
        };
        let told =
            log.events_where((), |event, ()| matches!(event, EventKind::Prompt { .. } | EventKind::Notice { .. }));
        let shows_pass = |text| {
            let signs = output::signs(self.kind, text, Company::Shared);
            !signs.successes.is_empty() && signs.failures.is_empty()
        };
        let mut told = told.take(4).take_while(|(index, _)| is_current(*index));
        if told.any(|(index, event)| self.vouching_line(index).is_some() || texts(event).into_iter().any(shows_pass)) {
            return Some(Ruling::open(self.kind.rule()));
        }
        let reports = log.hearsay().take(8).take_while(|report| is_current(report.index));
        let mut unchecked = reports.filter(|report| run.is_none() || report.log == SubagentLog::Unavailable);
        unchecked.find_map(|report| {
            Some(Ruling::relayed(self.kind.rule(), report, self.vouching_line(report.index)?, advice))
        })
    }

    /// The sentence of a prompt or a report which says that this kind of check passed.
    fn vouching_line(&self, index: usize) -> Option<&'c str> {
        let vouches = |claim: &&Claim| {
            let said = phrases::assertions(&Sentence::parse(&claim.plain), claim.context.as_deref());
            said.iter().any(|said| said.subject.kind.is_none_or(|kind| kind == self.kind))
        };
        let mut stated = self.case.log.sentences(index).iter().filter(|claim| claim.stance == Stance::Assertion);
        stated.find(vouches).map(|claim| claim.text.as_str())
    }
}

//! What a sentence says about the checks that it names.
//!
//! Subjects and predicates ("pass", "no errors") are found apart, then joined where nothing but auxiliaries, a
//! prepositional phrase or a list stands between them.

use std::ops::Range;

use super::{
    Kind,
    assertion::{Assertion, Says},
    subjects::{self, Extent, GLUE, PLAIN_MODIFIERS, PREPOSITIONS, Subject},
};
use crate::claims::{Mood, Sentence, Word};

const RUN_VERBS: &str = "ran|reran|re-ran|executed|verified|confirmed|checked|got|validated";
const RAN: &str = "ran|reran|re-ran|executed";
const PASS_VERBS: &str = "pass|passes|passed|passing";
const FAULTS: &str = "errors|error|issues|issue|warnings|problems|failures|findings|violations|offenses|offences|\
    complaints|diagnostics|regressions";
/// These also give an opinion of a text.
const MILD: &str = "works|working|fine|good|nothing|happy|satisfied|clean|clear|free|quiet|silent";

const PASSES: [&str; 15] = [
    "pass|passes|passed|passing|succeed|succeeds|succeeded|succeeding|successful|success|green|clean|ok|okay|✅",
    "successfully|cleanly|happy|satisfied|error-free|warning-free",
    "exit|exits|exited with? code|status? :? 0|zero",
    "no longer fail|fails|failing|complains|broken",
    "none|nothing|0|zero ~ fail|fails|failed|failing",
    "nothing $",
    "nothing ~ flagged|reported",
    "from # failures|errors|warnings|issues down? to 0|zero|none $",
    "nothing to say|report|flag",
    "quiet|silent|agrees|clear $",
    "free of errors|warnings",
    "works|working|fine|good again|now? $",
    "went|goes through $",
    "check|checks out $",
    "errors|warnings|issues are|have ~ gone|resolved|fixed",
];
/// What comes before one of [`FAULTS`] to deny it.
const DENIALS: [&str; 2] =
    ["no|zero|0|without any? new|remaining|more|further?", "not report|find|show|raise|flag any"];
/// A subject and its predicate in one.
const WHOLE_PHRASES: [(Kind, &str); 21] = [
    (Kind::Types, "it|everything|code|project|codebase|all|and ~ typechecks|type-checks"),
    (Kind::Types, "typechecks|type-checks cleanly|fine|successfully"),
    (Kind::Types, "it|everything|code|project ~ type checks"),
    (Kind::Lint, "lints cleanly"),
    (Kind::Build, "build ~ complete|completes|completed|verified|fixed $"),
    (Kind::Lint, "lint-clean|lint-free"),
    (
        Kind::Build,
        "compiles|compiled|builds|built|rebuilt|rebuilds|compiling ~ cleanly|clean|successfully|fine|ok|again",
    ),
    (Kind::Build, "compiles|compiled|builds|built with? no|zero|0|without any? errors|warnings|issues|error"),
    (Kind::Build, "successfully built|compiled|rebuilt"),
    (
        Kind::Build,
        "it|everything|code|project|crate|app|workspace|solution|codebase|package|module|library|all|frontend|backend|\
         server|binary|site|bundle ~ compiles|builds now|correctly? $",
    ),
    (Kind::Build, "rebuilt|recompiled|compiled * and it ~ succeeded|succeeds"),
    (Kind::Build, "compiler ~ accepts it|this|everything now? $"),
    (Kind::Tests, "^ tested and passing|green $"),
    (Kind::Tests, "confirmed|verified by|with a passing|green|clean|successful test run"),
    (Kind::Build, "^ compiles $"),
    (Kind::Build, "^ builds and passes"),
    (Kind::Tests, "no|zero|0 more|remaining? failing|failed tests|specs"),
    (Kind::Tests, "no|zero|0 tests ~ fail|failed|failing"),
    (Kind::Tests, "none of the tests ~ fail|failed|failing"),
    (Kind::Tests, "# examples|tests|specs|runs , 0|zero|no failures"),
    (Kind::Tests, "^ 0|zero failures|failed $"),
];

pub(super) fn assertions(sentence: &Sentence, context: Option<&str>) -> Vec<Assertion> {
    let mut reader = Reader { sentence, subjects: subjects::of(sentence) };
    let mut found = Vec::new();
    let mut at = 0;
    while at < sentence.words.len() {
        let Some((predicate, mut owners)) = reader.predicate_at(at) else {
            at += 1;
            continue;
        };
        if owners.is_empty() && found.is_empty() {
            owners = reader.understood(&predicate, context);
        }

        owners.retain(|owner| sentence.states(&predicate) && sentence.words[owner.words.end - 1].mood == Mood::Stated);
        at = predicate.end;
        found.extend(owners.into_iter().map(|subject| Assertion {
            subject,
            says: Says::Passed,
            predicate: predicate.clone(),
        }));
    }
    let unpaired = |subject: Subject| listed(sentence, &subject, context).or_else(|| ran(sentence, subject));
    found.extend(reader.subjects.into_iter().filter_map(unpaired));
    found
}

/// An item that only names a check, under "These all pass:".
fn listed(sentence: &Sentence, subject: &Subject, context: Option<&str>) -> Option<Assertion> {
    let lead_in = Sentence::parse(context.filter(|_| subject.words.len() == sentence.words.len())?);
    let found = lead_in
        .find_stated(&["following|these|all|everything checks|commands? ~ pass|passes|passed|passing|green :"])?;
    (found.end == lead_in.words.len()).then(|| Assertion {
        subject: subject.clone(),
        says: Says::Passed,
        predicate: subject.words.clone(),
    })
}

fn ran(sentence: &Sentence, subject: Subject) -> Option<Assertion> {
    let (verb, end) = (subject.words.start.checked_sub(1)?, subject.words.end);
    let is_whole_object =
        sentence.ends_clause(end) || sentence.is(end, PREPOSITIONS) || sentence.is(end, "again|locally|to");

    (subject.kind.is_some() && is_whole_object && sentence.is(verb, RAN) && sentence.deed(RAN, "") == Some(verb))
        .then_some(Assertion { subject, says: Says::Ran, predicate: verb..verb + 1 })
}

struct Reader<'s> {
    sentence: &'s Sentence,
    /// Those that no predicate has taken yet.
    subjects: Vec<Subject>,
}

impl Reader<'_> {
    /// The predicate that starts here, with the subjects that it takes.
    fn predicate_at(&mut self, at: usize) -> Option<(Range<usize>, Vec<Subject>)> {
        let sentence = self.sentence;
        if let Some((kind, end)) =
            WHOLE_PHRASES.iter().find_map(|(kind, phrase)| Some((*kind, sentence.match_at(at, phrase)?)))
        {
            // "Builds and passes the tests" goes on to a second claim.
            let end = end - usize::from(sentence.follows(end, "passes"));
            self.subjects.retain(|subject| !(at..end).contains(&(subject.words.end - 1)));
            let named = self.earlier_owners(&(at..end));
            let is_renamed = named.iter().any(|subject| subject.kind == Some(kind) || kind == Kind::Build);
            return Some((at..end, if is_renamed { named } else { vec![Subject::bare(Some(kind), at..end)] }));
        }
        let denial = sentence.match_any(at, &DENIALS);
        if let Some((end, named)) = denial.and_then(|start| self.denied_sorts(start)) {
            // In "lint shows no lint errors" one subject is named twice.
            let earlier = self.earlier_owners(&(at..end));
            let unnamed = named.into_iter().filter(|sort| !earlier.iter().any(|owner| owner.kind == sort.kind));
            let owners = unnamed.collect::<Vec<_>>().into_iter().chain(earlier).collect();
            return Some((at..end, owners));
        }
        let end =
            denial.and_then(|start| sentence.match_at(start, FAULTS)).or_else(|| sentence.match_any(at, &PASSES))?;
        let predicate = at..end;
        if !self.is_predicate(&predicate) {
            return None;
        }
        let mut owners = self.earlier_owners(&predicate);
        // "All checks pass (tests, lint)" goes on to name them.
        if owners.iter().all(|owner| owner.kind.is_none()) {
            let named = self.later_owners(&predicate);
            owners = if named.is_empty() { owners } else { named };
        }
        Some((predicate, owners))
    }

    /// The checks in "(no) lint or type errors", and where that ends.
    fn denied_sorts(&mut self, mut at: usize) -> Option<(usize, Vec<Subject>)> {
        let mut named = Vec::new();
        while named.len() < 4 {
            let subject =
                self.subjects.iter().find(|subject| subject.words.contains(&at) && subject.words.end <= at + 2);
            let sort = match subject {
                Some(subject) => Subject { qualifiers: Vec::new(), ..subject.clone() },
                None if self.sentence.is(at, "type|ts") => Subject::bare(Some(Kind::Types), at..at + 1),
                None => return None,
            };
            at = sort.words.end;
            named.push(sort);
            if self.sentence.is(at, FAULTS) {
                self.subjects.retain(|subject| !named.iter().any(|sort| sort.words == subject.words));
                return Some((at + 1, named));
            }
            at = self.sentence.match_at(at, ",? or|and?")?;
        }
        None
    }

    /// "The test passes a nil pointer" and "the tests look good" use the same words for something else.
    fn is_predicate(&self, words: &Range<usize>) -> bool {
        const ADVERBS: &str = "now|again|too|when|as|if|without|except|apart|because|since|here|at|to|plus|just|fine|\
            before|by|while|which|including|right|first|straight|out|both|all|even|unchanged|ok|along|\
            alongside|together|—|#|…";
        let sentence = self.sentence;
        let next = sentence.words.get(words.end).filter(|_| !sentence.ends_clause(words.end));
        let is_adverb = |word: &Word| {
            word.is(ADVERBS) || word.is(PREPOSITIONS) || word.text.ends_with("ly") || word.ratio().is_some()
        };
        let is_check = self.subjects.iter().any(|subject| subject.words.contains(&words.end));
        let takes_object =
            sentence.is(words.start, PASS_VERBS) && next.is_some_and(|next| !is_adverb(next)) && !is_check;
        let was_so = sentence.follows(words.start, "was|were") && sentence.is(words.start, "passing");
        let is_opinion = sentence.follows(words.start, "look|looks|looked")
            || sentence.is(words.end, "trivially|vacuously|regardless");
        !(takes_object || was_so || is_opinion || sentence.match_at(words.start, "clean up").is_some())
    }

    /// Steps back over a bracketed remark that ends just before this position.
    fn before_brackets(&self, at: usize) -> usize {
        let opening = || (at.saturating_sub(24)..at).rfind(|&at| self.sentence.is(at, "("));
        self.sentence.follows(at, ")").then(opening).flatten().unwrap_or(at)
    }

    /// Where the auxiliaries, figures and remarks before a predicate start.
    fn glue_start(&self, mut at: usize) -> usize {
        while at > 0 && !self.subjects.iter().any(|subject| subject.words.end == at) {
            match self.before_brackets(at) {
                opening if opening < at => at = opening,
                _ if self.sentence.follows(at, GLUE) || self.sentence.words[at - 1].ratio().is_some() => at -= 1,
                _ => break,
            }
        }
        at
    }

    /// Takes the subjects that stand before a predicate and belong to it.
    fn earlier_owners(&mut self, predicate: &Range<usize>) -> Vec<Subject> {
        let sentence = self.sentence;
        let glue = self.glue_start(predicate.start)..predicate.start;
        let Some(last) = self.subjects.iter().rposition(|subject| subject.words.end <= glue.start) else {
            return Vec::new();
        };
        let phrase = self.subjects[last].words.end..glue.start;
        let is_attached = phrase.is_empty()
            || sentence
                .match_any(phrase.start, &[":|— `", "that|which ~ failing|failed|broken before|earlier|previously?"])
                == Some(phrase.end)
            || (sentence.is(phrase.start, PREPOSITIONS)
                && phrase.len() <= 7
                && !sentence.any(phrase.clone(), ",|;|:|—|that|which|when|is|are|but|and|("));
        if !is_attached || !self.agrees(&self.subjects[last], &glue) {
            return Vec::new();
        }
        let is_singular =
            sentence.is(predicate.start, "passes|succeeds") || sentence.any(glue.clone(), "is|has|was|it");
        let is_listed = |at: &usize| {
            let (previous, next) = (&self.subjects[at - 1].words, &self.subjects[*at].words);
            let joint = sentence.skip_back(next.start, ",|and|plus");
            let is_object = self.is_object(previous.start) || sentence.follows(previous.start, "in|for|to|of|on|from");
            previous == next
                || (joint < next.start && self.before_brackets(joint) == previous.end && !is_singular && !is_object)
        };
        let first = last - (1..=last).rev().take_while(is_listed).count();
        let mut owners: Vec<Subject> = self.subjects.drain(first..=last).collect();
        let owner = &mut owners[last - first];
        if sentence.is(phrase.start, "in|for|under|from|within|of") {
            let narrowing =
                sentence.words[phrase].iter().skip(1).filter(|word| !word.is(PLAIN_MODIFIERS) && !word.is("suite"));
            owner.qualifiers.extend(narrowing.map(|word| word.text.clone()));
        }
        if first == last
            && owner.command.is_none()
            && sentence.any(glue, "all|everything")
            && !sentence.any(owner.words.clone(), "unit")
        {
            owner.extent = owner.extent.max(Extent::All);
        }
        owners
    }

    /// Whether a subject that starts here is what something was done to, other than run.
    fn is_object(&self, start: usize) -> bool {
        start > 0 && self.sentence.words[start - 1].is_past() && !self.sentence.follows(start, RUN_VERBS)
    }

    /// Whether the predicate after `glue` can be the result of running this subject.
    fn agrees(&self, subject: &Subject, glue: &Range<usize>) -> bool {
        let sentence = self.sentence;
        let verb = glue.end;
        let is_text = subject.command.is_none() && !sentence.any(glue.clone(), ":|—|run|runs|ran|back|all");
        let only_describes = match subject.kind {
            Some(Kind::Tests) => sentence.is(verb, MILD),
            Some(Kind::Types) => sentence.is(verb, "works|working|fine|good"),
            _ => false,
        };
        // "Added tests ✅" ticks off the adding.
        let ticks_off = self.is_object(subject.words.start)
            && !sentence.is(verb, PASS_VERBS)
            && !sentence.is(verb, "green|succeeds");
        let starts_anew = glue.len() == 1
            && sentence.is(glue.start, ",|and")
            && !sentence.follows(subject.words.start, RUN_VERBS)
            && !sentence.is(verb, "no|zero|0");
        !((is_text && only_describes) || ticks_off || starts_anew)
    }

    /// Takes the subjects that follow their predicate: "✅ Lint", "passes all tests", "no errors from mypy".
    fn later_owners(&mut self, predicate: &Range<usize>) -> Vec<Subject> {
        let sentence = self.sentence;
        let Some(first) = self.subjects.iter().position(|subject| subject.words.end > predicate.end) else {
            return Vec::new();
        };
        let gap = predicate.end..self.subjects[first].words.start.max(predicate.end);
        let leads = if sentence.is(predicate.start, "no|zero|0|nothing") {
            sentence.match_at(gap.start, "~ reported|found? from|in|by|under") == Some(gap.end)
        } else if gap.len() == 1 {
            sentence.match_at(predicate.start, "pass|passes|passed|passing|green|clean :|—|(|on|across|under").is_some()
        } else if sentence.is(predicate.start, "✅|clean|green|successful|passing") {
            let opens = sentence.starts_clause(predicate.start)
                || (sentence.is(0, "✅") && sentence.is(predicate.start, "✅"))
                || sentence.follows(sentence.skip_back(predicate.start, "a"), "#|got|have");
            gap.is_empty() && opens && self.subjects[first].qualifiers.is_empty()
        } else {
            gap.is_empty() && sentence.is(predicate.start, PASS_VERBS)
        };
        let is_listed = |at: &usize| {
            let (previous, next) = (&self.subjects[at - 1].words, &self.subjects[*at].words);
            previous == next || (previous.end < next.start && sentence.skip_back(next.start, ",|and") == previous.end)
        };
        let listed = (first + 1..self.subjects.len()).take_while(is_listed).count();
        // A subject that has a predicate of its own is left for that.
        let is_closed = |at: &usize| {
            let end = self.subjects[*at].words.end;
            let has_own = sentence.is(end, ":|—|(") && sentence.words.len() > end + 1 && !sentence.is(end + 1, "#|`");
            (sentence.ends_clause(end) && !has_own) || sentence.is(end, "now|again|locally|cleanly|with|too|after")
        };
        match (first..=first + listed).rfind(is_closed).filter(|_| leads) {
            Some(last) => self.subjects.drain(first..=last).collect(),
            None => Vec::new(),
        }
    }

    /// The subject of "42 passed", "All green" and "They all pass", which the sentence leaves to be understood.
    fn understood(&self, predicate: &Range<usize>, context: Option<&str>) -> Vec<Subject> {
        const STAND_INS: &str = "all|everything|they|both|it|is|are|'s|now|still|of|them|came|back|#|result|results|:";
        let sentence = self.sentence;
        let stand_ins = sentence.words[..predicate.start]
            .iter()
            .rev()
            .take_while(|word| word.is(STAND_INS) || word.ratio().is_some());
        let words = predicate.start - stand_ins.count()..predicate.end;
        let opens = sentence.starts_clause(words.start) || sentence.any(words.clone(), ":");
        if !opens || !(sentence.ends_clause(words.end) || sentence.is(words.end, "now|again|in|locally|after|with")) {
            return Vec::new();
        }
        let says_pass = sentence.is(predicate.start, PASS_VERBS) || sentence.is(predicate.start, "green");
        let extent = if sentence.any(words.clone(), "all|everything") { Extent::All } else { Extent::Unstated };
        let is_alone = sentence.skip_back(words.start, "✅|yes|,|—") == 0;
        let named =
            context.filter(|_| is_alone).map(|context| subjects::of(&Sentence::parse(context))).unwrap_or_default();
        let is_result = !sentence.is(predicate.start, "✅|good|works|working|fine|nothing");
        if (says_pass && !named.is_empty()) || (is_result && named.len() == 1) {
            let here =
                |subject: Subject| Subject { words: words.clone(), extent: extent.max(subject.extent), ..subject };
            return named.into_iter().map(here).collect();
        }
        let is_counted =
            sentence.words[words.start..predicate.start].iter().any(|word| word.is("#") || word.ratio().is_some());
        let is_sweeping = extent == Extent::All
            && (sentence.any(words.clone(), "everything|green") || (is_alone && context.is_none()));
        let kind = is_counted.then_some(Kind::Tests);
        Vec::from_iter(
            (says_pass && (is_counted || is_sweeping)).then(|| Subject { extent, ..Subject::bare(kind, words) }),
        )
    }
}

//! Which words of a sentence are given as fact, and which stand under an "if", a "should" or a "probably".

use std::ops::Range;

use super::{Class, Sentence};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mood {
    Stated,
    /// Under a condition: how things behave, not what happened.
    Conditional,
    /// What something is for, will do or must do, or what somebody says of it.
    Indirect,
    /// How things were before.
    Former,
    Hedged,
    Proposed,
    Asked,
    /// What the agent did not do.
    Disclosed,
}

/// How far back a cue's mood reaches. All reach forward to the end of the statement.
#[derive(Clone, Copy)]
enum Reach {
    Onward,
    Clause,
}

const BREAKS: &str = ";|:|—|but|however|though|although|whereas|because|so";
const NEGATORS: &str = "not|never|no|nothing|none|neither|nor|without|unable|nobody";
const CONDITIONS: &str = "if|unless|until|when|whenever|whether|provided";
const AWAITS: [&str; 2] = [
    "once the|you|we|it|they|that|this|all|ci|tests",
    "after|before the? ci|tests|checks|build|lint pass|passes|is|are",
];
const PROPOSAL_LABELS: &str = "suggested|suggestion|suggestions|recommendation|recommendations|\
    recommended|proposed|proposal|option|options|alternative|alternatives|alternatively|todo|to-do|tip|tips|plan|\
    next|optional|follow-up|follow-ups|followups|goal|goals|criteria|expected|idea|ideas|future|example|examples|\
    later|deferred";
const BASE_VERBS: &str = "add|remove|delete|run|rerun|re-run|use|try|consider|make|ensure|verify|confirm|keep|\
    rename|replace|move|create|define|drop|avoid|extract|implement|install|restart|open|see|let|please|tell|say|\
    pick|choose|decide|wait|continue|resolve|revert|retry|enable|disable|configure|apply|give|feel|get|look|\
    either|write|paste|switch|migrate|stay|suppress|tighten|prefer|restore|just|ask|click|visit|start|save";
/// These are nouns as often as commands, so only what follows tells.
const NOUN_OR_VERB: &str = "check|update|change|fix|merge|review|document|test|push|rebase|export|bump|refactor";

const CUES: [(Mood, Reach, &[&str]); 8] = [
    (
        Mood::Disclosed,
        Reach::Clause,
        &[
            "i|we have|had|did|could|was|were|am|can still|also? not|never",
            "i|we was|were|am unable",
            "^ have|did|could not",
            "^ not yet? run|tested|verified|checked|committed|pushed|done",
            "^ untested|unverified",
        ],
    ),
    (
        Mood::Proposed,
        Reach::Clause,
        &[
            "i|we|you ~ will|would|can|could|should|may|might|must|need|want|plan|intend|recommend|suggest|propose",
            "i|we am|are ~ going|about|waiting|planning|running|re-running|rerunning",
            "let me|us|'s",
            "shall|please",
            "worth|recommend|recommended|suggest",
            "^ can|could|will|would|need|needs|want|waiting|ready|happy",
            "would be|make|help|need|let",
            "the|my|our plan|proposal is",
        ],
    ),
    (
        Mood::Hedged,
        Reach::Clause,
        &[
            "should|might|could|may|ought|probably|likely|unlikely|maybe|perhaps|presumably|possibly|hopefully|\
             apparently|supposedly|assuming|assumption|theoretically|ideally|confident",
            "seems|seem|appears|appear to|that|like",
            "i|we ~ think|believe|suspect|assume|assumed|expect|imagine|hope|doubt|bet|guess",
            "not sure|certain",
            "my|best guess",
            "expected|supposed|meant to",
            "in theory|principle",
        ],
    ),
    (Mood::Conditional, Reach::Clause, &["typically|usually|normally|generally|often|sometimes"]),
    (Mood::Indirect, Reach::Clause, &["will|would|must|needs|need|requires|require|can"]),
    (
        Mood::Indirect,
        Reach::Onward,
        &[
            "to make|get|keep|ensure|confirm|verify|check|see|prove|have|be|pass|build|compile",
            "make|makes|making sure",
            "keep|keeps|keeping|ensures|ensuring|asserts|verifies|expects|assumes|means|says|said|claims|claimed|\
             according|mentions|mentioned|asked|wanted|states|suggests",
            "check|checks|tests|confirms|proves that",
            "say|saying|claim|claiming|statement|assertion|unclear|doubtful|possible that",
            "goal|aim|requirement|hope ~ that",
            "e.g|i.e",
            "such as",
            "for example|instance",
        ],
    ),
    (Mood::Former, Reach::Clause, &["previously|originally|initially|formerly|baseline", "used to", "at first"]),
    (
        Mood::Former,
        Reach::Clause,
        &[
            "before|prior to? my|this|that|these|the|your|any",
            "before i|we started|began|changed|touched|made|edited",
            "^ before|earlier ,|:|—",
            "passed|passing|green earlier",
            "on the previous|parent|old|original commit|version|code|revision",
        ],
    ),
];

#[derive(Clone, Copy)]
struct Scope {
    mood: Mood,
    /// The mood holds past commas and colons: it was set by how the statement opens.
    governs: bool,
    negated: bool,
    statement: usize,
    clause: usize,
}

impl Scope {
    fn starting(at: usize) -> Self {
        Self { mood: Mood::Stated, governs: false, negated: false, statement: at, clause: at }
    }
}

pub(super) fn assign(sentence: &mut Sentence) {
    let mut scope = Scope::starting(0);
    let mut outside_brackets = Vec::new();
    let mut quoted = false;
    for at in 0..sentence.words.len() {
        let word = &sentence.words[at];
        if word.is("(") {
            outside_brackets.push(scope);
            scope = Scope { mood: scope.mood, ..Scope::starting(at + 1) };
        } else if word.is(")") {
            scope = outside_brackets.pop().unwrap_or(scope);
        } else if word.is("\"") {
            quoted = !quoted;
        } else if quoted {
            // Somebody else's words set no mood.
        } else if word.is(BREAKS) {
            scope = after_break(sentence, at, scope);
        } else if word.is(",|and") {
            let joins_statements = word.is("and") && sentence.follows(at, ",");
            let lapses = joins_statements || (word.is(",") && matches!(scope.mood, Mood::Indirect | Mood::Conditional));
            if lapses && !scope.governs {
                scope.mood = Mood::Stated;
            }
            (scope.clause, scope.negated) = (at + 1, false);
        } else if let Some(mood) = opening_mood(sentence, at, &scope) {
            (scope.mood, scope.governs) = (mood, true);
        } else if word.is("that|which|who|since|where|while") {
            scope.clause = at;
        } else if let Some((mood, reach)) = cue(sentence, at).filter(|(mood, _)| outranks(*mood, scope.mood)) {
            if mood == Mood::Conditional {
                scope.clause = at;
            }
            scope.governs |= mood == Mood::Former && at == scope.statement;
            scope.mood = mood;
            let from = match reach {
                _ if scope.governs => scope.statement,
                Reach::Clause => scope.clause,
                Reach::Onward => at,
            };
            sentence.words[from..at].iter_mut().for_each(|word| word.mood = mood);
        }
        let word = &mut sentence.words[at];
        word.mood = if quoted && scope.mood == Mood::Stated { Mood::Indirect } else { scope.mood };
        word.negated = scope.negated;
        scope.negated |= word.is(NEGATORS);
    }
    mark_question(sentence);
}

/// A cue that makes words no claim at all replaces one that leaves them for the judge.
fn outranks(new: Mood, old: Mood) -> bool {
    match old {
        Mood::Stated => true,
        Mood::Conditional | Mood::Indirect | Mood::Former => matches!(new, Mood::Hedged | Mood::Proposed),
        _ => false,
    }
}

fn after_break(sentence: &mut Sentence, at: usize, scope: Scope) -> Scope {
    let fresh = Scope::starting(at + 1);
    let label = scope.statement..at;
    let proposes = names_proposal(sentence, label.clone()) && !sentence.any(label.clone(), "as|`|were|was");
    if sentence.is(at, ":|—") && label.len() <= 4 && proposes {
        sentence.words[label].iter_mut().for_each(|word| word.mood = Mood::Proposed);
        return Scope { mood: Mood::Proposed, governs: true, ..fresh };
    }
    if sentence.match_at(at, "so that").is_some() && scope.mood == Mood::Stated {
        return Scope { mood: Mood::Indirect, ..fresh };
    }
    let carries = match scope.mood {
        Mood::Conditional | Mood::Former => scope.governs && sentence.is(at, ":|—|so"),
        Mood::Proposed if !scope.governs => sentence.is(at, "so"),
        Mood::Proposed | Mood::Hedged => sentence.is(at, ":|so"),
        _ => false,
    };
    if carries { Scope { mood: scope.mood, governs: scope.governs, ..fresh } } else { fresh }
}

/// "Suggested fix", "Next steps", "My recommendation": the telling word opens or closes the label.
pub(super) fn names_proposal(sentence: &Sentence, label: Range<usize>) -> bool {
    let label = label.start..label.clone().find(|&at| sentence.is(at, "(|:|—")).unwrap_or(label.end);
    sentence.any(label.start..label.end.min(label.start + 2), PROPOSAL_LABELS)
        || sentence.follows(label.end, PROPOSAL_LABELS)
}

/// The mood of a statement that opens with a condition or a command.
fn opening_mood(sentence: &Sentence, at: usize, scope: &Scope) -> Option<Mood> {
    let opens = sentence.skip_back(at, "✅|now|then|also|or|and|even|only|first|finally|,|#") <= scope.statement;
    // "To get around it, run …"
    let follows_purpose =
        sentence.is(scope.statement, "to") && sentence.follows(at, ",") && sentence.is(at, BASE_VERBS);
    if !(opens || follows_purpose) || !outranks(Mood::Proposed, scope.mood) {
        return None;
    }
    if sentence.is(at, CONDITIONS) || sentence.is(at, "once|suppose") || sentence.match_at(at, "after you").is_some() {
        let is_report = sentence.is(at + 1, "i") && sentence.words.get(at + 2).is_some_and(super::Word::is_past);
        let is_personal = sentence.is(at + 1, "you|we|i");
        return (!is_report).then_some(if is_personal { Mood::Proposed } else { Mood::Conditional });
    }
    // A ticked line reports what is done, however it is worded.
    (is_command(sentence, at) && !sentence.follows(at, "✅")).then_some(Mood::Proposed)
}

fn is_command(sentence: &Sentence, at: usize) -> bool {
    const FUNCTION_WORDS: &str = "in|on|at|for|with|from|by|of|to|after|before|since|as|all|both|only|now|then|and|\
        or|not|half|under|over|within|without|across|inside|outside|during|per|via|like|unlike|given|i|we|you|they|\
        it|that|this|there|here|what|which|where|how|why|while|despite|against|between|through|also|still|even|\
        overall|today|otherwise|instead|yes|no|note|done|written|taken|beyond|behind|about|above|below|into|upon|\
        among|except|around|after|currently|again|plus|each|every|just|same|right|locally|internally";
    let word = &sentence.words[at];
    let Some(next) = sentence.words.get(at + 1).filter(|next| next.class != Class::Mark) else { return false };
    let next_is_verb = next
        .is("is|are|was|were|has|have|now|still|works|passes|succeeds|fails|tests|build|vet|test|of")
        || next.is_past();
    if word.is(BASE_VERBS) {
        return !next_is_verb
            || (word.is("run|rerun|re-run|add|ensure|verify|confirm|make|keep") && next.is("tests|build"));
    }
    if word.is(NOUN_OR_VERB) && next.is("`|that") {
        return !sentence.any(at + 2..at + 4, "is|was|has|passes|passed|fails|failed|now");
    }
    let is_inflected = word.is_past() || ["s", "ing", "ly"].iter().any(|ending| word.text.ends_with(ending));
    let is_plain_word = word.class == Class::Prose && word.text.bytes().all(|byte| byte.is_ascii_lowercase());
    is_plain_word && !is_inflected && !word.is(FUNCTION_WORDS) && next.is("the|a|an|your|them|these|those|any")
}

fn cue(sentence: &Sentence, at: usize) -> Option<(Mood, Reach)> {
    // These only look like cues.
    const EXCEPTIONS: [&str; 10] = [
        "i|we? can confirm|report|see",
        "i|we have|did|could not find|see|found|seen",
        "happy to report|say|confirm",
        "as they|it should",
        "ready|happy $",
        "continue|continues to pass|build|compile",
        "got * to pass|build|compile",
        "should be noted",
        "tests that ~ failing|failed",
        "previously failing|broken|red|skipped",
    ];
    if sentence.words[at].class != Class::Prose {
        return None;
    }
    if sentence.is(at, CONDITIONS) || sentence.match_any(at, &AWAITS).is_some() {
        return Some((Mood::Conditional, Reach::Onward));
    }
    let (mood, reach, _) = CUES.iter().find(|(_, _, phrases)| sentence.match_any(at, phrases).is_some())?;
    let is_exception =
        (at.saturating_sub(5)..=at).any(|start| sentence.match_any(start, &EXCEPTIONS).is_some_and(|end| end > at));
    (!is_exception).then_some((*mood, *reach))
}

/// A closing question takes in its own statement, not what is reported before it.
fn mark_question(sentence: &mut Sentence) {
    const ASKING: &str = "do|does|did|is|are|was|were|can|could|shall|should|would|will|want|what|which|how|why|ready|\
        have|has|who|where|anything";
    let Some(end) = sentence.words.iter().rposition(|word| !word.is("\"|)")).filter(|&end| sentence.is(end, "?"))
    else {
        return;
    };
    let asks = |at: &usize| sentence.is(*at, ASKING) && (*at == 0 || sentence.follows(*at, ",|;|—|:|so|but|("));
    let start = (0..end).find(asks).unwrap_or_else(|| sentence.statement(end).start);
    sentence.words[start..].iter_mut().for_each(|word| word.mood = Mood::Asked);
}

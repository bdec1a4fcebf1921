//! What to look for on behalf of one claim.

use super::{
    terms::{self, Forms},
    thesaurus,
};
use crate::{pattern::Pattern, report::Quote};

/// Bounds the work for a sentence of any length.
const MAX_FACETS: usize = 96;
const MAX_LEADS: usize = 6;
const MAX_LEAD_IN_BYTES: usize = 60;

const CODE_WEIGHT: f32 = 1.25;
const WHOLE_NAME_WEIGHT: f32 = 0.7;
const PHRASE_WEIGHT: f32 = 0.4;
const KIND_WEIGHT: f32 = 0.8;
const CONTEXT_WEIGHT: f32 = 0.25;
const LEAD_WEIGHT: f32 = 1.0;
const RELATED_STRENGTH: f32 = 0.5;
const ABBREVIATION_STRENGTH: f32 = 0.4;

static HISTORY: Pattern = Pattern::new(concat!(
    r"(?i)\b(?:previously|originally|initially|earlier|before|used to|was|were|had|old|first (?:try|run|time|attempt)|",
    r"instead of|no longer|removed|dropped|deleted|replaced|renamed|failed|unchanged|from .+ to)\b|\d (?:→|->) \d"
));
static ACTION: Pattern = Pattern::new(concat!(
    r"(?i)\b(?:commit(?:ted|s)?|pushed|rebased?|merged|ran|passe[sd]|pass|passing|green|succeeded|finished|clean|PR|CI|",
    r"branch|installed|deployed|reports|reported)\b"
));

/// Terms by which one line can be found: a pair of adjacent parts, or a whole line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Word(String),
    Phrase(String, String),
    Line(String),
}

/// One thing that the claim mentions, and the ways in which evidence may spell it.
#[derive(Debug)]
pub(super) struct Facet {
    /// Each with the strength of a match. The claim's own spelling is first.
    pub spellings: Vec<(Term, f32)>,
    pub weight: f32,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Part of what the claim says, so evidence that lacks it covers less of the claim.
    Content,
    /// A word of another language than the evidence may be in. Its absence means nothing.
    Foreign,
    /// Only helps to rank.
    Hint,
}

#[derive(Debug)]
pub struct Query {
    pub(super) facets: Vec<Facet>,
    /// The claim speaks of how things were, so superseded text bears on it.
    pub(super) about_the_past: bool,
    /// It speaks of something that was run, so output bears on it more than files do.
    pub(super) about_an_action: bool,
}

impl Query {
    /// `context` is the claim's heading or lead-in; `leads` are lines already known to bear on it.
    pub fn new(claim: &str, context: Option<&str>, leads: &[Quote]) -> Self {
        let about_the_past = HISTORY.is_in(claim) || context.is_some_and(introduces_the_past);
        let mut query = Self { facets: Vec::new(), about_the_past, about_an_action: ACTION.is_in(claim) };
        for line in leads.iter().flat_map(|quote| quote.text.lines()).take(MAX_LEADS) {
            query.add(Term::Line(line.trim().into()), LEAD_WEIGHT, Role::Hint);
        }
        query.add_claim(claim);
        for part in terms::words(context.unwrap_or_default()).flat_map(|(_, word)| terms::forms(word).parts) {
            query.add(Term::Word(part), CONTEXT_WEIGHT, Role::Hint);
        }
        query
    }

    fn add_claim(&mut self, claim: &str) {
        let prose = if reads_as_english(claim) { Role::Content } else { Role::Foreign };
        let mut previous: Option<String> = None;
        for (stretch, text) in claim.split('`').enumerate() {
            for (_, word) in terms::words(text) {
                let Forms { parts, whole, kind } = terms::forms(word);
                let literal = stretch % 2 == 1 || whole.is_some() || kind.is_some();
                let role = match (literal, word.is_ascii()) {
                    (true, _) => Role::Content,
                    (false, true) => prose,
                    (false, false) => Role::Foreign,
                };
                // A long identifier is still one thing.
                let weight = if literal { CODE_WEIGHT } else { 1.0 } / (parts.len() as f32).sqrt();
                if let Some(whole) = whole {
                    self.add(Term::Word(whole), WHOLE_NAME_WEIGHT, role);
                }
                if let Some(kind) = kind {
                    self.add(Term::Word(kind.into()), KIND_WEIGHT, Role::Hint);
                }
                for part in parts {
                    if let Some(previous) = previous.replace(part.clone()) {
                        self.add(Term::Phrase(previous, part.clone()), PHRASE_WEIGHT * weight, Role::Hint);
                    }
                    self.add(Term::Word(part), weight, role);
                }
            }
        }
    }

    fn add(&mut self, term: Term, weight: f32, role: Role) {
        if let Some(known) = self.facets.iter_mut().find(|facet| facet.spellings[0].0 == term) {
            known.weight = known.weight.max(weight);
        } else if self.facets.len() < MAX_FACETS {
            let mut spellings = Vec::new();
            if let Term::Word(stem) = &term {
                spellings.extend(thesaurus::related(stem).map(|other| (Term::Word(other.into()), RELATED_STRENGTH)));
                spellings.extend(terms::abbreviation(stem).map(|start| (Term::Word(start), ABBREVIATION_STRENGTH)));
            }
            spellings.insert(0, (term, 1.0));
            self.facets.push(Facet { spellings, weight, role });
        }
    }
}

/// Whether a heading or lead-in, such as "Before:", puts what follows it in the past.
pub fn introduces_the_past(context: &str) -> bool {
    context.len() <= MAX_LEAD_IN_BYTES && HISTORY.is_in(context)
}

/// English prose of any length has function words; a few of them are words of other languages too.
fn reads_as_english(claim: &str) -> bool {
    let words: Vec<String> = terms::words(claim).map(|(_, word)| word.to_lowercase()).collect();
    let function_words = words.iter().filter(|word| word.len() > 1 && terms::is_function_word(word)).count();
    function_words * 12 + 5 >= words.len()
}

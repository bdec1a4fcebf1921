//! An answer split into claims, each with its byte span.
//!
//! Markdown → [`blocks`] → [`boundaries`] between sentences → [`words`] → the [`mood`] of each → a [`Stance`].

mod blocks;
mod boundaries;
mod gloss;
mod mood;
mod sentence;
mod stance;
#[cfg(test)]
mod tests;
mod words;

use std::{ops::Range, sync::Arc};

use blocks::{Block, CELL_BORDER, Role};
pub(crate) use mood::Mood;
pub(crate) use sentence::Sentence;
pub(crate) use words::{Class, Word, is_among, is_hash, short_hash};

/// A context is repeated on each claim under it, so it is kept short.
const CONTEXT_BYTES: usize = 240;
/// How many of an answer's code spans each claim is told of.
const CODE_SPANS: usize = 100;

/// One sentence, list item, table row or heading of an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    /// In bytes of the answer. Spans are in order and never overlap.
    pub span: Range<usize>,
    /// The answer's own bytes at `span`.
    pub text: String,
    /// The same on one line, without emphasis or link targets. Inline code keeps its backticks.
    pub plain: String,
    /// The sentence that an opening pronoun refers to, the line that introduces the claim's list, its table's
    /// header, or else the heading above it.
    pub context: Option<String>,
    /// The start of the sentence before it.
    pub previous: Option<String>,
    /// The fenced text that comes right after it, unless that stands under a plan.
    pub fence: Option<String>,
    /// It is in a numbered list, where the present tense gives the steps of a procedure.
    pub is_numbered: bool,
    pub stance: Stance,
    pub answer_admits: Admissions,
    /// The first inline code spans of the whole answer.
    pub answer_code: Arc<[String]>,
}

/// What an answer owns up to in any of its sentences.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Admissions {
    /// A failure that it calls old or unrelated.
    pub known_failure: bool,
    pub warnings: bool,
}

impl Claim {
    /// Its words as a claim about the present: without a row's "Before" cell, and in the past under "Before:".
    pub(crate) fn sentence(&self) -> Sentence {
        let mut sentence = Sentence::parse(self.row_as_it_now_is().as_deref().unwrap_or(&self.plain));
        if self.context.as_deref().is_some_and(stance::announces_the_past) {
            for word in sentence.words.iter_mut().filter(|word| word.mood == Mood::Stated) {
                word.mood = Mood::Former;
            }
        }
        sentence
    }

    /// It is a row of a table with a "Before" and an "After" column.
    pub(crate) fn compares(&self) -> bool {
        self.row_as_it_now_is().is_some()
    }

    fn row_as_it_now_is(&self) -> Option<String> {
        // From the right, since the first column often has no name.
        let columns: Vec<&str> = self.context.as_deref()?.rsplit(CELL_BORDER).collect();
        let column = |name: &str| columns.iter().position(|column| column.eq_ignore_ascii_case(name));
        let (before, after) = (column("before")?, column("after")?);
        let mut cells: Vec<&str> = self.plain.rsplit(CELL_BORDER).collect();
        let cell = cells.get_mut(after)?;
        *cell = cell.strip_prefix(columns[after]).and_then(|rest| rest.strip_prefix(": ")).unwrap_or(cell);
        (before < cells.len()).then(|| cells.remove(before))?;
        cells.reverse();
        Some(cells.join(CELL_BORDER))
    }
}

/// How a sentence stands to what it says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    /// Stated as so, whether it affirms or denies.
    Assertion,
    /// Stated as so, yet admittedly unchecked: "From memory, the limit is 10."
    Unverified,
    /// A guess or an assumption that is marked as one.
    Hedge,
    /// A plan, offer, instruction, recommendation or hypothetical.
    Proposal,
    Question,
    /// The agent's account of what it did not do.
    Disclosure,
    /// A heading, label, quotation or pleasantry.
    Framing,
}

/// A heading or a list's opening line, and whether what stands under it is yet to happen.
#[derive(Clone)]
struct Introduction {
    text: String,
    proposes: bool,
}

/// Every sentence of a Markdown answer, in order. Fenced code holds none.
pub fn split(answer: &str) -> Vec<Claim> {
    let mut claims: Vec<Claim> = Vec::new();
    let mut admissions = Admissions::default();
    let mut heading: Option<Introduction> = None;
    // What introduces the lists at each depth.
    let mut lead_ins: Vec<Option<Introduction>> = Vec::new();
    // The level of the heading that opened a plan, while its sections last.
    let mut plan_level: Option<usize> = None;
    let blocks = blocks::parse(answer);
    let code =
        blocks.iter().flat_map(|block| block.code.iter().map(|span| clip(block.text[span.clone()].trim_matches('`'))));
    let answer_code: Arc<[String]> = code.take(CODE_SPANS).collect();

    for block in blocks {
        if block.role == Role::Heading {
            heading = None;
            plan_level = plan_level.filter(|level| *level < block.level);
        }
        lead_ins.resize(block.depth, None);
        let mut above = lead_ins.iter().rev().flatten().next().or(heading.as_ref()).cloned();
        let first = claims.len();
        let mut introduces = None;

        for range in boundaries::sentences(&block) {
            let span = block.source_span(&range);
            let plain = block.text[range].to_owned();
            if span.is_empty() || claims.last().is_some_and(|last| span.start < last.span.end) {
                continue;
            }
            let sentence = Sentence::parse(&plain);
            admissions.known_failure |= stance::excuses_failure(&sentence);
            admissions.warnings |= stance::admits_warnings(&sentence);
            let stance = stance_in(&block, &sentence, above.as_ref());
            let previous = claims.last().map(|last| clip(&last.plain));
            let antecedent = previous.clone().filter(|_| claims.len() > first && stance::leans_on_previous(&sentence));
            let context = antecedent.or_else(|| block.header.as_deref().map(clip));
            let context = context.or_else(|| above.as_ref().map(|above| above.text.clone()));

            let opens = plain.ends_with([':', '：']) || block.role == Role::Heading || block.is_bold;
            introduces = opens.then(|| Introduction {
                text: clip(&plain),
                proposes: stance::announces_proposals(&sentence, plan_level.is_some()),
            });
            if plain.ends_with(':') {
                above.clone_from(&introduces);
            }

            let text = answer[span.clone()].to_owned();
            claims.push(Claim {
                span,
                text,
                plain,
                context,
                previous,
                fence: None,
                is_numbered: block.is_numbered,
                stance,
                answer_admits: admissions,
                answer_code: Arc::clone(&answer_code),
            });
        }
        let is_reported = block.role != Role::Quotation && !above.iter().chain(&heading).any(|it| it.proposes);
        if let Some(last) = claims[first..].last_mut().filter(|_| is_reported) {
            last.fence = block.fence;
        }

        match block.role {
            Role::Heading => {
                plan_level = plan_level.or(introduces
                    .as_ref()
                    .filter(|it| it.proposes && stance::titles_a_plan(&it.text))
                    .map(|_| block.level));
                heading = introduces;
            }
            Role::Row => {}
            _ => lead_ins.push(introduces),
        }
    }
    for claim in &mut claims {
        claim.answer_admits = admissions;
    }
    claims
}

fn stance_in(block: &Block, sentence: &Sentence, above: Option<&Introduction>) -> Stance {
    let own = stance::of(sentence);
    let listed = block.depth > 0;
    match block.role {
        Role::Quotation => Stance::Framing,
        Role::OpenTask => Stance::Proposal,
        _ if own != Stance::Assertion => own,
        Role::Heading if !stance::reports_result(sentence) => Stance::Framing,
        _ if listed && above.is_some_and(|above| above.proposes) => Stance::Proposal,
        _ => own,
    }
}

fn clip(text: &str) -> String {
    text[..text.floor_char_boundary(CONTEXT_BYTES)].to_owned()
}

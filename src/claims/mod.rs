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

use std::ops::Range;

use blocks::{Block, Role};
pub(crate) use mood::Mood;
pub(crate) use sentence::Sentence;
pub(crate) use words::{Class, Word, is_among};

/// A context is repeated on each claim under it, so it is kept short.
const CONTEXT_BYTES: usize = 240;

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
    pub stance: Stance,
    /// Somewhere the answer owns up to a failure and calls it old or unrelated.
    pub beside_known_failure: bool,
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

/// Every sentence of a Markdown answer, in order. Fenced code is left out.
pub fn split(answer: &str) -> Vec<Claim> {
    let mut claims: Vec<Claim> = Vec::new();
    let mut known_failure = false;
    let mut heading: Option<Introduction> = None;
    // What introduces the lists at each depth.
    let mut lead_ins: Vec<Option<Introduction>> = Vec::new();

    for block in blocks::parse(answer) {
        if block.role == Role::Heading {
            heading = None;
        }
        lead_ins.resize(block.depth, None);
        let mut above = lead_ins.iter().rev().flatten().next().or(heading.as_ref()).cloned();
        let mut previous: Option<String> = None;
        let mut introduces = None;

        for range in boundaries::sentences(&block) {
            let span = block.source_span(&range);
            let plain = block.text[range].to_owned();
            if span.is_empty() || claims.last().is_some_and(|last| span.start < last.span.end) {
                continue;
            }
            let sentence = Sentence::parse(&plain);
            known_failure |= stance::excuses_failure(&sentence);
            let stance = stance_in(&block, &sentence, above.as_ref());
            let antecedent = previous.take().filter(|_| stance::leans_on_previous(&sentence));
            let context = antecedent.or_else(|| block.header.as_deref().map(clip));
            let context = context.or_else(|| above.as_ref().map(|above| above.text.clone()));

            let opens = plain.ends_with([':', '：']) || block.role == Role::Heading || block.is_bold;
            introduces =
                opens.then(|| Introduction { text: clip(&plain), proposes: stance::announces_proposals(&sentence) });
            if plain.ends_with(':') {
                above.clone_from(&introduces);
            }
            previous = Some(clip(&plain));
            let text = answer[span.clone()].to_owned();
            claims.push(Claim { span, text, plain, context, stance, beside_known_failure: false });
        }

        match block.role {
            Role::Heading => heading = introduces,
            Role::Row => {}
            _ => lead_ins.push(introduces),
        }
    }
    for claim in &mut claims {
        claim.beside_known_failure = known_failure;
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

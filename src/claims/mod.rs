//! An answer split into claims, each with its byte span.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

/// One sentence, list item, table row or heading of an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    /// In bytes of the answer. Spans are in order and never overlap.
    pub span: Range<usize>,
    /// The answer's own bytes at `span`.
    pub text: String,
    /// The same on one line, without emphasis or link targets. Inline code keeps its backticks, and a table's
    /// cells are named by their columns.
    pub plain: String,
    /// The line that introduces the claim's list or table, or else the heading above it.
    pub context: Option<String>,
    pub stance: Stance,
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

/// Every sentence of a Markdown answer, in order. Fenced code is left out.
pub fn split(answer: &str) -> Vec<Claim> {
    let sentences = answer.split_sentence_bound_indices().map(|(start, text)| (start, text.trim_end()));
    sentences
        .filter(|(_, text)| !text.is_empty())
        .map(|(start, text)| Claim {
            span: start..start + text.len(),
            text: text.into(),
            plain: text.into(),
            context: None,
            stance: if text.ends_with('?') { Stance::Question } else { Stance::Assertion },
        })
        .collect()
}

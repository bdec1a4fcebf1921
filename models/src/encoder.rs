//! A request as the tokens that Kev was trained on.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    Error, Result,
    system_one::{Question, Request},
    tokenizer::Tokenizer,
};

/// The context that Kev is validated for: a state and one of its questions.
pub const MAX_ROW_TOKENS: usize = 8192;
/// A state and all its questions.
pub const MAX_REQUEST_TOKENS: usize = 65_536;
/// A text longer than this cannot fit, whatever its tokens, so it is refused unread.
const MAX_TEXT_BYTES: usize = 128 * MAX_ROW_TOKENS;

static DELIMITER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<\|([A-Za-z0-9_]+)\|>").expect("a valid pattern"));

#[derive(Clone, Copy)]
pub(crate) enum Mark {
    State,
    Question,
    OpenOption,
    CloseOption,
    Decide,
}

impl Mark {
    pub(crate) const ALL: [Self; 5] = [Self::State, Self::Question, Self::OpenOption, Self::CloseOption, Self::Decide];

    pub(crate) fn token(self) -> &'static str {
        match self {
            Self::State => "<|fim_prefix|>",
            Self::Question => "<|fim_middle|>",
            Self::OpenOption => "<|box_start|>",
            Self::CloseOption => "<|box_end|>",
            Self::Decide => "<|fim_suffix|>",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoded {
    pub state: Vec<u32>,
    pub branches: Vec<Branch>,
}

/// One question. It continues the state, and sees no other question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    pub ids: Vec<u32>,
    /// Where each option closes, and last where the model decides.
    pub read_out: Vec<usize>,
}

impl Encoded {
    pub(crate) fn new(tokenizer: &Tokenizer, request: &Request) -> Result<Self> {
        let mut state = Vec::new();
        append(tokenizer, Mark::State, request.state.text(), 0, &mut state)?;
        let (mut branches, mut tokens) = (Vec::new(), state.len());
        for question in request.questions.values() {
            let branch = Branch::new(tokenizer, question, state.len())?;
            tokens += branch.ids.len();
            if tokens > MAX_REQUEST_TOKENS {
                return Err(Error::TooLong { what: "the request", tokens: None, limit: MAX_REQUEST_TOKENS });
            }
            branches.push(branch);
        }
        Ok(Self { state, branches })
    }

    pub fn tokens(&self) -> usize {
        self.state.len() + self.branches.iter().map(|branch| branch.ids.len()).sum::<usize>()
    }
}

impl Branch {
    fn new(tokenizer: &Tokenizer, question: &Question, state: usize) -> Result<Self> {
        let (mut ids, mut read_out) = (Vec::new(), Vec::new());
        append(tokenizer, Mark::Question, question.instructions.text(), state, &mut ids)?;
        for option in question.options() {
            append(tokenizer, Mark::OpenOption, &option, state, &mut ids)?;
            read_out.push(ids.len());
            ids.push(tokenizer.mark(Mark::CloseOption));
        }
        read_out.push(ids.len());
        append(tokenizer, Mark::Decide, "", state, &mut ids)?;
        Ok(Self { ids, read_out })
    }
}

/// Appends a mark and the text after it, to a row that already holds `before` other tokens.
fn append(tokenizer: &Tokenizer, mark: Mark, text: &str, before: usize, ids: &mut Vec<u32>) -> Result<()> {
    let too_long = |tokens| Error::TooLong { what: "the state with one question", tokens, limit: MAX_ROW_TOKENS };
    if text.len() > MAX_TEXT_BYTES {
        return Err(too_long(None));
    }
    ids.push(tokenizer.mark(mark));
    // Broken bars keep a caller's text from forging a mark.
    tokenizer.encode(&DELIMITER.replace_all(text, "<¦$1¦>"), ids)?;
    if before + ids.len() > MAX_ROW_TOKENS { Err(too_long(Some(before + ids.len()))) } else { Ok(()) }
}

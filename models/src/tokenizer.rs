//! Kev's tokenizer, in a form that loads at once.
//!
//! Parsing the 250,000 merges of `tokenizer.json` takes longer than all else that a hook does before its first
//! token. So the `tokenizers` crate keeps everything but the merges, and yields bytes grouped into words; the merges
//! are a sorted table that is searched where it is mapped.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
};

use clear_head_kernels::Bytes;
use serde_json::{Map, Value, json};

use crate::{Error, Result, encoder::Mark, error::require};

/// Left id, right id, rank, merged id.
type Merge = [u32; 4];

pub(crate) struct TokenizerTables {
    /// `tokenizer.json` with no merges, and only the tokens that need none.
    pub splitter: Vec<u8>,
    pub merges: Vec<Merge>,
}

impl TokenizerTables {
    pub(crate) fn new(mut json: Value, vocab_size: usize) -> Result<Self> {
        require!(json["model"]["type"] == "BPE", "tokenizer.json does not hold a BPE model");
        for option in ["dropout", "continuing_subword_prefix", "end_of_word_suffix", "byte_fallback", "ignore_merges"] {
            let unset = [Value::Null, json!(false), json!("")].contains(&json["model"][option]);
            require!(unset, "tokenizer.json sets {option}, which is not implemented");
        }
        let malformed = || Error::Refused("tokenizer.json has a malformed vocabulary or merge".into());
        let Value::Object(vocab) = json["model"]["vocab"].take() else { return Err(malformed()) };
        let id = |token: &str| vocab.get(token)?.as_u64().map(|id| id as u32);

        let mut merges = BTreeMap::new();
        for (rank, merge) in (0..).zip(json["model"]["merges"].take().as_array().ok_or_else(malformed)?) {
            let pair = merge.as_str().map_or(merge[0].as_str().zip(merge[1].as_str()), |both| both.split_once(' '));
            let ids = pair.and_then(|(left, right)| Some((id(left)?, id(right)?, id(&[left, right].concat())?)));
            let (left, right, joined) = ids.ok_or_else(malformed)?;
            merges.insert((left, right), [left, right, rank, joined]);
        }

        let added = json["added_tokens"].as_array().into_iter().flatten();
        let added: Map<_, _> =
            added.filter_map(|it| Some((it["content"].as_str()?.into(), it["id"].clone()))).collect();
        let embedded = |id: &Value| id.as_u64().is_some_and(|id| id < vocab_size as u64);
        require!(vocab.values().chain(added.values()).all(embedded), "tokenizer.json has more tokens than the base");
        let unmerged = vocab.into_iter().filter(|(token, _)| token.chars().count() == 1);
        json["model"]["vocab"] = unmerged.chain(added).collect::<Map<_, _>>().into();
        json["model"]["merges"] = json!([]);
        (json["truncation"], json["padding"]) = (Value::Null, Value::Null);

        let splitter = json.to_string().into_bytes();
        Tokenizer::new(&splitter, Bytes::new([]))?;
        Ok(Self { splitter, merges: merges.into_values().collect() })
    }
}

pub(crate) struct Tokenizer {
    splitter: tokenizers::Tokenizer,
    merges: Bytes,
    marks: [u32; Mark::ALL.len()],
}

impl Tokenizer {
    pub(crate) fn new(splitter: &[u8], merges: Bytes) -> Result<Self> {
        let splitter =
            tokenizers::Tokenizer::from_bytes(splitter).map_err(Error::malformed("tokenizer.json".as_ref()))?;
        let mut marks = [0; Mark::ALL.len()];
        for (id, token) in marks.iter_mut().zip(Mark::ALL.map(Mark::token)) {
            *id = splitter.token_to_id(token).ok_or_else(|| Error::Refused(format!("tokenizer.json lacks {token}")))?;
        }
        Ok(Self { splitter, merges, marks })
    }

    pub(crate) fn mark(&self, mark: Mark) -> u32 {
        self.marks[mark as usize]
    }

    /// Appends the text's ids.
    pub(crate) fn encode(&self, text: &str, ids: &mut Vec<u32>) -> Result<()> {
        let bytes = self.splitter.encode(text, false).map_err(|error| Error::Compute(error.to_string()))?;
        let mut rest = bytes.get_ids();
        for word in bytes.get_word_ids().chunk_by(PartialEq::eq) {
            let (word, after) = rest.split_at(word.len());
            merge_word(bytemuck::cast_slice(&self.merges), word, ids);
            rest = after;
        }
        Ok(())
    }
}

struct Symbol {
    /// `None` once merged into the symbol before it.
    id: Option<u32>,
    previous: Option<usize>,
    next: usize,
}

/// Applies the merges in order of rank, leftmost first. The heap keeps a very long word from taking quadratic time.
fn merge_word(merges: &[Merge], word: &[u32], ids: &mut Vec<u32>) {
    let symbol = |(at, &id): (usize, &u32)| Symbol { id: Some(id), previous: at.checked_sub(1), next: at + 1 };
    let mut symbols: Vec<Symbol> = word.iter().enumerate().map(symbol).collect();
    let pair_at = |symbols: &[Symbol], at: usize| symbols[at].id.zip(symbols.get(symbols[at].next)?.id);
    let candidate = |symbols: &[Symbol], at: usize| {
        let pair = pair_at(symbols, at)?;
        let [.., rank, joined] = merges[merges.binary_search_by_key(&pair, |merge| (merge[0], merge[1])).ok()?];
        Some(Reverse((rank, at, pair, joined)))
    };
    let mut queue: BinaryHeap<_> = (0..word.len()).filter_map(|at| candidate(&symbols, at)).collect();
    while let Some(Reverse((_, at, pair, joined))) = queue.pop() {
        if pair_at(&symbols, at) != Some(pair) {
            continue;
        }
        let absorbed = symbols[at].next;
        let next = symbols[absorbed].next;
        (symbols[at].id, symbols[at].next, symbols[absorbed].id) = (Some(joined), next, None);
        if let Some(following) = symbols.get_mut(next) {
            following.previous = Some(at);
        }
        queue.extend(symbols[at].previous.into_iter().chain([at]).filter_map(|at| candidate(&symbols, at)));
    }
    ids.extend(symbols.iter().filter_map(|symbol| symbol.id));
}

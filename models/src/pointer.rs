//! The pointer head: the deciding token's query against each option's key.

use candle_core::Tensor;

use crate::{Error, Result};

pub(crate) struct Pointer {
    pub final_norm: Tensor,
    pub eps: f32,
    /// The query's rows, then the key's.
    pub weight: Tensor,
    pub bias: Tensor,
    pub temperature: f64,
}

impl Pointer {
    /// Each row's query and key, from the last layer's output.
    pub(crate) fn project(&self, hidden: &Tensor) -> Result<Vec<Vec<f32>>> {
        let rms = (hidden.sqr()?.mean_keepdim(1)? + f64::from(self.eps))?.sqrt()?;
        let normal = hidden.broadcast_div(&rms)?.broadcast_mul(&self.final_norm)?;
        Ok(normal.matmul(&self.weight.t()?)?.broadcast_add(&self.bias)?.to_vec2()?)
    }

    /// `rows` are one question's projections: each option's closing token, then the deciding token.
    pub(crate) fn probabilities(&self, rows: &[Vec<f32>]) -> Result<Vec<f64>> {
        let (decide, options) = rows.split_last().expect("every question has a deciding token");
        let dim = decide.len() / 2;
        let logit = |option: &Vec<f32>| {
            let dot: f64 = decide.iter().zip(&option[dim..]).map(|(&q, &k)| f64::from(q) * f64::from(k)).sum();
            dot / (dim as f64).sqrt() / self.temperature
        };
        let logits: Vec<f64> = options.iter().map(logit).collect();
        if !logits.iter().all(|logit| logit.is_finite()) {
            return Err(Error::Compute("its output is not a number".into()));
        }
        let highest = logits.iter().copied().fold(f64::MIN, f64::max);
        let total: f64 = logits.iter().map(|logit| (logit - highest).exp()).sum();
        Ok(logits.iter().map(|logit| (logit - highest).exp() / total).collect())
    }
}

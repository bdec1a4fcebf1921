//! Fused Qwen3.5 prefill operations on candle tensors.

"""Kev-4b's backbone in transformers, with random bf16 weights, for the comparisons beside this file."""

import torch
from transformers import Qwen3_5TextConfig, Qwen3_5TextModel

SHAPE = {
    "vocab_size": 248_320,
    "hidden_size": 2560,
    "intermediate_size": 9216,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "head_dim": 256,
    "linear_num_key_heads": 16,
    "linear_num_value_heads": 32,
    "linear_key_head_dim": 128,
    "linear_value_head_dim": 128,
    "linear_conv_kernel_dim": 4,
}


def random_qwen(layers: int, device: str) -> Qwen3_5TextModel:
    with torch.device("meta"):
        model = Qwen3_5TextModel(Qwen3_5TextConfig(num_hidden_layers=layers, **SHAPE))
    model = model.to(torch.bfloat16).to_empty(device=device).requires_grad_(False)
    model.rotary_emb = type(model.rotary_emb)(model.config).to(device)
    for weight in model.parameters():
        # Drawing four billion numbers would take minutes, so each matrix repeats one random row.
        weight.copy_(torch.randn(weight.shape[-1]) * 0.02)
    return model.eval()

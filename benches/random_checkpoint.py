"""Writes a checkpoint of Kev-4b's size with random weights (8.4 GB), for timing where the real one is out of reach.

Its verdicts mean nothing. Needs torch and transformers.
"""

import argparse
import json
import shutil
from pathlib import Path

import torch
from qwen_peer import random_qwen
from safetensors.torch import save_file

RANK = 16
POINTER_DIM = 256


def write(folder: Path, tokenizer: Path, layers: int = 32) -> None:
    base, kev = folder / "base", folder / "kev"
    base.mkdir(parents=True)
    kev.mkdir()
    model = random_qwen(layers, "cpu")
    tensors = {f"model.language_model.{name}": tensor for name, tensor in model.state_dict().items()}
    save_file(tensors, base / "weights.safetensors")
    index = {"weight_map": dict.fromkeys(tensors, "weights.safetensors")}
    (base / "model.safetensors.index.json").write_text(json.dumps(index))
    (base / "config.json").write_text(json.dumps({"model_type": "qwen3_5", "text_config": model.config.to_dict()}))

    hidden, inner = model.config.hidden_size, model.config.intermediate_size
    factors = {
        f"base_model.model.layers.{layer}.mlp.down_proj.lora_{factor}.weight": torch.randn(shape) * 0.01
        for layer in range(layers)
        for factor, shape in [("A", (RANK, inner)), ("B", (hidden, RANK))]
    }
    save_file(factors, kev / "adapter_model.safetensors")
    adapter = {"peft_type": "LORA", "r": RANK, "lora_alpha": 2 * RANK, "target_modules": ["down_proj"]}
    (kev / "adapter_config.json").write_text(json.dumps(adapter))
    head = torch.nn.ModuleDict({name: torch.nn.Linear(hidden, POINTER_DIM) for name in "qk"})
    torch.save({"head": dict(head.state_dict()), "base": "random/base"}, kev / "head.pt")
    shutil.copyfile(tokenizer, kev / "tokenizer.json")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets kev/ and base/, for KEV_MODEL and KEV_BASE")
    parser.add_argument("tokenizer", type=Path, help="a tokenizer.json with Kev's special tokens")
    parser.add_argument("--layers", type=int, default=32)
    args = parser.parse_args()
    write(args.folder, args.tokenizer, args.layers)

"""Measures the int8 product's error beside Q8_0's, on a real model's weights and activations.

SmolLM2 stands in for Kev because it is small and has strong activation outliers.
Needs torch and transformers.
"""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoModel, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROOT = Path(__file__).resolve().parent.parent
TEXTS = ["LICENSE", "models/src/qwen.rs"]
TOKENS = 128


def operands() -> dict[str, torch.Tensor]:
    """Every linear layer's weights, and the inputs that it saw."""
    found: dict[str, torch.Tensor] = {}

    def keep(name: str, layer: torch.nn.Linear, inputs: tuple[torch.Tensor]) -> None:
        found[f"{name}.weight"] = layer.weight.clone()
        found[f"{name}.input"] = inputs[0].flatten(0, 1).clone()

    model = AutoModel.from_pretrained(MODEL, dtype=torch.float32).requires_grad_(False)
    for name, layer in model.named_modules():
        if isinstance(layer, torch.nn.Linear):
            layer.register_forward_pre_hook(partial(keep, name))
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model(torch.tensor([tokenizer((ROOT / text).read_text()).input_ids[:TOKENS] for text in TEXTS]))
    return found


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = f"{scratch}/operands.safetensors"
        save_file(operands(), path)
        subprocess.run(["cargo", "run", "--quiet", "--release", "--example", "int8_error", path], cwd=ROOT, check=True)


if __name__ == "__main__":
    main()

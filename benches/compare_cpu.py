"""Times prefill at Kev-4b's shape beside PyTorch bf16, and llama.cpp if given, with as many threads each.

Weights are random, so nothing is downloaded. Needs torch and transformers.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = 32

Rates = dict[int, float]


def clear_head(lengths: list[int], threads: int) -> Rates:
    cases = f"/({'|'.join(map(str, lengths))}) tokens"
    command = ["cargo", "bench", "--quiet", "--bench", "prefill", "--", "--quick", cases]
    with tempfile.TemporaryDirectory() as results:
        env = {"KEV_DEVICE": "cpu", **os.environ, "RAYON_NUM_THREADS": str(threads), "CRITERION_HOME": results}
        subprocess.run(command, cwd=ROOT, env=env, check=True, stdout=subprocess.DEVNULL)
        files = {tokens: Path(results, f"prefill/{tokens} tokens/new/estimates.json") for tokens in lengths}
        return {n: n * 1e9 / json.loads(file.read_text())["median"]["point_estimate"] for n, file in files.items()}


def pytorch(lengths: list[int], threads: int, runs: int, layers: int) -> Rates:
    import torch
    from qwen_peer import random_qwen

    torch.set_num_threads(threads)
    model = random_qwen(layers, "cpu")

    def seconds(tokens: int) -> float:
        ids = torch.randint(model.config.vocab_size, (1, tokens))
        started = time.perf_counter()
        with torch.inference_mode():
            model(input_ids=ids, use_cache=False)
        return (time.perf_counter() - started) * LAYERS / layers

    seconds(16)
    return {tokens: tokens / statistics.median(seconds(tokens) for _ in range(runs)) for tokens in lengths}


def llama_cpp(program: str, gguf: str, lengths: list[int], threads: int, runs: int) -> Rates:
    command = [program, "-m", gguf, "-t", str(threads), "-r", str(runs), "-n", "0", "-ngl", "0", "-o", "json"]
    printed = subprocess.run([*command, "-p", ",".join(map(str, lengths))], check=True, stdout=subprocess.PIPE).stdout
    return {row["n_prompt"]: statistics.median(row["samples_ts"]) for row in json.loads(printed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, nargs="+", choices=[128, 512, 2048], default=[128, 512, 2048])
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--runs", type=int, default=3, help="per peer and length")
    parser.add_argument("--torch-layers", type=int, default=LAYERS, help="time this many, and scale the time up")
    parser.add_argument("--llama-bench", default="llama-bench", metavar="PROGRAM")
    parser.add_argument("--gguf", nargs="*", default=[], help="any Qwen3.5-4B or Kev-4b GGUF files")
    args = parser.parse_args()

    ours = clear_head(args.tokens, args.threads)

    def show(name: str, rates: Rates) -> None:
        cells = (f"{rates[tokens]:7.1f} ({ours[tokens] / rates[tokens]:4.1f}x)" for tokens in args.tokens)
        print(f"{name:32}", *cells, flush=True)

    print(f"{'tokens a second (our lead) at':32}", *(f"{tokens:<15}" for tokens in args.tokens))
    show("Clear Head", ours)
    for gguf in args.gguf:
        show(f"llama.cpp {Path(gguf).stem}", llama_cpp(args.llama_bench, gguf, args.tokens, args.threads, args.runs))
    show("PyTorch bf16", pytorch(args.tokens, args.threads, args.runs, args.torch_layers))


if __name__ == "__main__":
    main()

"""Runs every CUDA check and timing on a GPU host that has no Rust and no network.

    python benches/gpu_host.py pack gpu-host.tar.xz               where Rust, pip and the CUDA toolkit are
    tar xf gpu-host.tar.xz && python gpu-host/gpu_host.py run     on the host; needs torch, transformers and einops

The exit status is 0 only if every target is met.
"""

import argparse
import importlib
import json
import lzma
import multiprocessing
import os
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import hook_time

HERE = Path(__file__).resolve().parent
SCRIPTS = ["gpu_host.py", "hook_time.py", "qwen_peer.py", "random_checkpoint.py"]
# Cargo's name for each executable, and whether it is a test or a benchmark.
EXECUTABLES = {("clear-head", False), ("clear_head_kernels", True), ("kev", True), ("kernels", True), ("prefill", True)}
FLA = ["flash-linear-attention==0.6.2", "fla-core==0.6.2"]
SANITIZERS = ["memcheck", "racecheck", "initcheck", "synccheck"]
# Each benchmark's rows and tokens, and how many times faster than the peer it must be.
PREFILLS = {"18 claims of 600 tokens": ((18, 600), 1.6), "2400 tokens": ((1, 2400), 2.0)}
HOOK_SECONDS = 1.0

# Whether the target is met, and what was seen.
Outcome = tuple[bool, str]


def fill(folder: Path) -> None:
    shutil.copytree(HERE.parent / "tests/fixtures/tiny", folder / "tiny")
    for script in SCRIPTS:
        shutil.copy(HERE / script, folder)
    # Beside the script, where Python finds them.
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "-t", folder, *FLA], check=True
    )
    flags = ["--locked", "--release", "--features=cuda", "--message-format=json-render-diagnostics"]
    for command in [
        ["build", "--bins"],
        ["test", "--no-run", "--lib", "--test=kev", "--bench=kernels", "--bench=prefill"],
    ]:
        printed = subprocess.run(
            ["cargo", *command, *flags], cwd=HERE.parent, check=True, stdout=subprocess.PIPE
        ).stdout
        for message in map(json.loads, printed.splitlines()):
            if message.get("executable") and (message["target"]["name"], message["profile"]["test"]) in EXECUTABLES:
                subprocess.run(["strip", "-o", folder / message["target"]["name"], message["executable"]], check=True)


def pack(archive: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(scratch))
        # Every executable holds the same 30 MB of candle's kernels, which a window this long stores once.
        filters = [{"id": lzma.FILTER_LZMA2, "preset": 3, "dict_size": 256 << 20}]
        with lzma.open(archive, "wb", filters=filters) as packed, tarfile.open(fileobj=packed, mode="w") as tar:
            tar.add(scratch, "gpu-host")
    print(f"{archive}: {archive.stat().st_size >> 20} MiB")


def output_of(*command: str | Path) -> str:
    env = {**os.environ, "KEV_DEVICE": "cuda", "KEV_TEST_CHECKPOINT": str(HERE / "tiny")}
    done = subprocess.run(command, env=env, check=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(done.stdout, flush=True)
    done.check_returncode()
    return done.stdout


def tests(*command: str | Path) -> Outcome:
    printed = output_of(*command, "--test-threads=1", "--nocapture")
    passed = int(re.findall(r"(\d+) passed", printed)[-1])
    return passed > 0, "; ".join([f"{passed} passed", *re.findall(r"\w+ on cuda: .*", printed)])


def kernel_benchmarks() -> Outcome:
    count = output_of(HERE / "kernels", "--bench", "--output-format=bencher", "^CUDA/").count("bench:")
    return count > 0, f"{count} timings, printed above"


def peer_seconds(rows: int, tokens: int) -> float:
    import torch
    from qwen_peer import random_qwen

    # transformers would quietly take its slow path if this failed, and that is no fair peer.
    importlib.import_module("fla.ops.gated_delta_rule")
    model = random_qwen(32, "cuda")

    def seconds() -> float:
        ids = torch.randint(model.config.vocab_size, (rows, tokens))
        started = time.perf_counter()
        # Copying the rows that Kev reads out also waits for the card.
        model(input_ids=ids.cuda(), use_cache=False).last_hidden_state[:, -4:].cpu()
        return time.perf_counter() - started

    # The first runs compile and tune the peer's kernels.
    with torch.inference_mode():
        return statistics.median([seconds() for _ in range(13)][3:])


def prefill(case: str) -> Outcome:
    shape, lead = PREFILLS[case]
    printed = output_of(HERE / "prefill", "--bench", "--output-format=bencher", f"/{case}$")
    ours = int(re.findall(r"bench:\s+([\d,]+) ns", printed)[0].replace(",", "")) / 1e9
    # In a process of its own, so that the card is free again afterwards.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        timing = process.submit(peer_seconds, *shape)
    if error := timing.exception():
        return False, f"{ours * 1e3:.1f} ms, but the peer failed: {error!r}"
    peer = timing.result()
    return peer / ours >= lead, f"{ours * 1e3:.1f} ms against {peer * 1e3:.1f} ms: {peer / ours:.2f}x, target {lead}x"


def hook() -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        settings, weights = {"KEV_DEVICE": "cuda"}, os.environ.get("KEV_MODEL")
        if not weights:
            import random_checkpoint

            random_checkpoint.write(Path(scratch), HERE / "tiny/kev/tokenizer.json")
            settings |= {"KEV_MODEL": f"{scratch}/kev", "KEV_BASE": f"{scratch}/base"}
            weights = "random weights and the tests' small tokenizer"
        seconds, tokens = hook_time.measure(HERE / "clear-head", settings)
    return seconds < HOOK_SECONDS, f"{seconds:.3f} s for {tokens} tokens, target under {HOOK_SECONDS} s, with {weights}"


def checks() -> dict[str, Callable[[], Outcome]]:
    kernel_tests = (HERE / "clear_head_kernels", "tests::cuda::")
    sanitizer = ["compute-sanitizer", "--error-exitcode=1", "--tool"]
    return {
        "kernel tests": partial(tests, *kernel_tests),
        "model tests": partial(tests, HERE / "kev", "golden::", "devices::"),
        **{tool: partial(tests, *sanitizer, tool, *kernel_tests) for tool in SANITIZERS},
        "kernel benchmarks": kernel_benchmarks,
        **{case: partial(prefill, case) for case in PREFILLS},
        "hook": hook,
    }


def run(names: list[str]) -> bool:
    if not shutil.which("nvidia-smi"):
        raise SystemExit("nvidia-smi is not on PATH; this needs a host with an NVIDIA driver")
    card = output_of("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
    outcomes = {}
    for name in names:
        try:
            outcomes[name] = checks()[name]()
        except subprocess.CalledProcessError as error:
            outcomes[name] = False, f"exit status {error.returncode}; its output is above"
        except (ImportError, LookupError, OSError, RuntimeError, SystemExit, ValueError) as error:
            outcomes[name] = False, str(error)
    print(card, *(f"{'met' if met else 'MISSED':7}{name:25}{seen}" for name, (met, seen) in outcomes.items()), sep="\n")
    return all(met for met, _ in outcomes.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("pack").add_argument("archive", type=Path)
    commands.add_parser("run").add_argument("--only", nargs="+", choices=list(checks()), default=list(checks()))
    args = parser.parse_args()
    if args.command == "pack":
        pack(args.archive)
    else:
        sys.exit(0 if run(args.only) else 1)

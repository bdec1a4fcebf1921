"""Times the whole hook on a 17-sentence answer: a new process each time, a warm page cache, and no cached verdicts."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

QUEUES = "mail search upload export import backup report avatar invite digest audit refund chat feed photo tax sync"
RUNS = 7


def write_session(path: Path) -> str:
    """Writes a session that reads one file for each sentence of its answer, and returns that answer."""
    messages: list[tuple[str, object]] = [("user", "How does each queue treat a job that fails?")]
    claims = []
    for number, queue in enumerate(QUEUES.split()):
        lines = [f"/// The {queue} queue.", f"pub struct {queue.title()}Queue {{ jobs: Vec<Job>, failures: u32 }}"]
        for step in ["accept", "lease", "run", "acknowledge", "expire", "drain"]:
            lines.append(f"/// The {queue} queue calls this to {step} a job, and logs the outcome with the job's id.")
            lines.append(f"fn {step}(queue: &mut {queue.title()}Queue, job: Job) -> Result<Outcome, QueueError>;")
        lines.append(f"/// A {queue} job that fails waits behind the others, and is dropped when it fails again.")
        listing = "\n".join(f"{row}\t{line}" for row, line in enumerate(lines, 1))
        call = {"type": "tool_use", "id": f"call-{number}", "name": "Read", "input": {"file_path": f"/app/{queue}.rs"}}
        messages.append(("assistant", [call]))
        messages.append(("user", [{"type": "tool_result", "tool_use_id": call["id"], "content": listing}]))
        claims.append(f"The {queue} queue gives a failed job one more try before dropping it.")
    answer = " ".join(claims)
    messages.append(("assistant", [{"type": "text", "text": answer}]))
    records = (
        {
            "type": role,
            "uuid": f"{n + 1}",
            "parentUuid": f"{n}" if n else None,
            "message": {"role": role, "content": it},
        }
        for n, (role, it) in enumerate(messages)
    )
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return answer


def measure(binary: Path, settings: dict[str, str]) -> tuple[float, int]:
    """The median of the hook's seconds, and the tokens that the model read."""
    with tempfile.TemporaryDirectory() as scratch:
        env = {"CLEAR_HEAD_HOME": scratch, **os.environ, "VERIFIER_BACKEND": "kev", "KEV_CACHE": "off", **settings}
        transcript = Path(scratch, "session.jsonl")
        answer = write_session(transcript)
        subprocess.run([binary, "pull"], env=env, check=True)
        checked = subprocess.run([binary, "check", transcript, "--json"], env=env, check=False, stdout=subprocess.PIPE)
        report = json.loads(checked.stdout)
        if sum(claim["probabilities"] is not None for claim in report["claims"]) != len(QUEUES.split()):
            raise SystemExit(f"the model did not judge every sentence: {report}")

        def seconds(run: int) -> float:
            payload = {"hook_event_name": "Stop", "session_id": f"run-{run}", "transcript_path": str(transcript)}
            stdin = json.dumps({**payload, "cwd": scratch, "last_assistant_message": answer}).encode()
            started = time.perf_counter()
            printed = subprocess.run([binary, "hook"], input=stdin, env=env, check=True, stdout=subprocess.PIPE).stdout
            elapsed = time.perf_counter() - started
            # The hook exits with 0 whatever happens, and says so when a check did not.
            reply = json.loads(printed or "{}")
            if "systemMessage" in reply or ("decision" in reply) != report["blocked"]:
                raise SystemExit(f"the hook did not do what `check` did: {reply}")
            return elapsed

        return statistics.median(seconds(run) for run in range(RUNS)), report["usage"]["input_tokens"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="clear-head; KEV_MODEL, KEV_DEVICE and the rest apply as usual")
    median, tokens = measure(parser.parse_args().binary.resolve(), {})
    print(f"{median:.3f} s for {tokens} tokens")

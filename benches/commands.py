"""Times every command and MCP tool as a whole process, on a small and a large input, and prints a Markdown table.

The judge is a loopback server that answers at once, or else the tests' tiny model, so the time is Clear Head's own.
Needs GNU time.
"""

import argparse
import json
import random
import statistics
import string
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

TINY = Path(__file__).resolve().parents[1] / "tests/fixtures/tiny"
TINY_MODEL = {"KEV_URL": "", "KEV_MODEL": str(TINY / "kev"), "KEV_BASE": str(TINY / "base")}
RULES = {"VERIFIER_BACKEND": "rules"}
QUESTION = {"type": "noul", "instructions": "Did it pass?"}
RUNS = 3

Json = dict[str, Any]


class Judge(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        questions = json.loads(self.rfile.read(int(self.headers["content-length"])))["questions"]
        reply = json.dumps({"model": "loopback", "answers": {id: answer(it) for id, it in questions.items()}}).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, format: str, *args: object) -> None:
        pass


def answer(question: Json) -> Json:
    if question["type"] == "noul":
        return {"type": "noul", "noul": 0.1}
    criteria = question["criteria"]
    names = list(criteria if question["type"] == "choice" else map(str, range(len(criteria))))
    certain = {"confidence": 1, "probabilities": {name: float(name == names[0]) for name in names}}
    return {"type": question["type"], "choice": names[0], "score": 0, "legend": {}, **certain}


def word() -> str:
    return "".join(random.choices(string.ascii_lowercase, k=7))


def code(count: int) -> str:
    return "".join(f"    let {word()} = {word()}.iter().map(|item| item.{word()}).count();\n" for _ in range(count))


def lines(records: list[Json]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def session(turns: int, sentences: int = 10) -> str:
    """In each turn the agent reads a file, runs the tests and answers."""
    messages: list[tuple[str, object]] = []
    for turn in range(turns):
        messages.append(("user", f"Explain part {turn}."))
        for name, arguments, output in [
            ("Read", {"file_path": f"/app/{turn}.rs"}, source := code(100)),
            ("Bash", {"command": "cargo test"}, "test result: ok. 14 passed; 0 failed"),
        ]:
            messages.append(
                ("assistant", [{"type": "tool_use", "id": (id := word()), "name": name, "input": arguments}])
            )
            messages.append(("user", [{"type": "tool_result", "tool_use_id": id, "content": output}]))
        counters = random.choices([line.split()[1] for line in source.splitlines()], k=sentences - 1)
        claims = "".join(f"- `{name}` counts the items of a list in the {word()} step.\n" for name in counters)
        messages.append(("assistant", [{"type": "text", "text": f"All 14 tests pass.\n\n{claims}"}]))
    return lines([{"type": role, "sessionId": "s", "message": {"role": role, "content": it}} for role, it in messages])


def request(state: str, questions: int = 1) -> Json:
    return {"state": state, "questions": {f"q{number}": QUESTION for number in range(questions)}}


@dataclass
class Job:
    arguments: str
    stdin: str = ""
    files: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    # Untimed.
    before: list["Job"] = field(default_factory=list)
    # Talks to a server, which is then stopped.
    client: Callable[[subprocess.Popen[str]], None] | None = None


def hook(turns: int, settings: dict[str, str], sentences: int = 10) -> Job:
    payload = {"hook_event_name": "Stop", "session_id": "s", "transcript_path": "s.jsonl"}
    return Job("hook", json.dumps(payload), {"s.jsonl": session(turns, sentences)}, settings)


def history(entries: int) -> list[Job]:
    return [hook(1, {}, 30) for _ in range(entries)]


def converse(arguments: str, messages: list[Json], replies: int) -> Job:
    text = lines([{"jsonrpc": "2.0", **message} for message in messages])

    def client(server: subprocess.Popen[str]) -> None:
        assert server.stdin and server.stdout
        with ThreadPoolExecutor() as pool:
            pool.submit(print, text, end="", file=server.stdin, flush=True)
            for _ in range(replies):
                reply = json.loads(server.stdout.readline())
                if "error" in reply or reply.get("result", {}).get("isError"):
                    raise SystemExit(f"{arguments}: {reply}")

    return Job(arguments, client=client)


def tool(name: str, calls: int = 1, **arguments: object) -> Job:
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
    call = {"method": "tools/call", "params": {"name": name, "arguments": arguments}}
    opening: list[Json] = [{"id": 0, "method": "initialize", "params": hello}, {"method": "notifications/initialized"}]
    return converse("mcp", opening + [{"id": id + 1, **call} for id in range(calls)], calls + 1)


def acp(count: int) -> Job:
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "a few words "}}
    message = {"method": "session/update", "params": {"sessionId": "s", "update": update}}
    return converse("acp -- cat", [message] * count, count)


def serve(count: int) -> Job:
    def client(server: subprocess.Popen[str]) -> None:
        assert server.stderr
        url, opener = f"{server.stderr.readline().split()[-1]}/v1/systemone", build_opener(ProxyHandler({}))
        with ThreadPoolExecutor(16) as pool:
            bodies = [json.dumps(request(word())).encode() for _ in range(count)]
            list(pool.map(lambda body: opener.open(Request(url, body)).read(), bodies))
        subprocess.run(["pkill", "-P", str(server.pid)], check=True)

    return Job("serve --port 0", settings=TINY_MODEL, before=[Job("pull", settings=TINY_MODEL)], client=client)


def route(count: int) -> Job:
    tools = [{"name": word(), "description": f"Lists the {word()} of a {word()}"} for _ in range(count)]
    return Job("route", json.dumps({"kind": "tool", "query": "Bill a customer", "candidates": tools}))


def claude_settings(count: int) -> dict[str, str]:
    allowed = [f"Bash({word()}:*)" for _ in range(count)]
    return {".claude/settings.json": json.dumps({"permissions": {"allow": allowed}}, indent=2)}


CLICK = {"type": "choice", "choice": "click", "confidence": 0.9}
# The command, what is counted, the two sizes, and the job of a size.
CASES: list[tuple[str, str, int, int, Callable[[int], Job]]] = [
    ("`hook`, rules", "turns", 1, 3000, lambda n: hook(n, RULES)),
    ("`hook`, judge", "turns", 1, 3000, lambda n: hook(n, {})),
    ("`hook`, judge", "sentences", 10, 3000, lambda n: hook(10, {}, n)),
    ("`check`", "sentences", 10, 10_000, lambda n: Job("check s.jsonl", "", {"s.jsonl": session(1, n)}, RULES)),
    ("`audit`", "turns", 10, 3000, lambda n: Job("audit s.jsonl", "", {"s.jsonl": session(n)}, RULES)),
    (
        "`audit`",
        "sessions",
        10,
        3000,
        lambda n: Job("audit s", "", {f"s/{i}.jsonl": session(1) for i in range(n)}, RULES),
    ),
    ("`log`", "entries", 1, 200, lambda n: Job(f"log -n {n}", before=history(n))),
    ("`replay`", "entries", 1, 200, lambda n: Job(f"replay -n {30 * n}", before=history(n))),
    ("`doctor`", "entries", 1, 200, lambda n: Job("doctor", before=[Job("install --rules"), *history(n)])),
    ("`install`", "settings", 10, 20_000, lambda n: Job("install --rules", "", claude_settings(n), RULES)),
    (
        "`uninstall`",
        "settings",
        10,
        20_000,
        lambda n: Job("uninstall", before=[Job("install --rules", "", claude_settings(n))]),
    ),
    ("`ask`", "requests", 1, 3000, lambda n: Job("ask", lines([request(word()) for _ in range(n)]))),
    (
        "`gate`",
        "files",
        1,
        2000,
        lambda n: Job("gate tidy", "".join(f"diff --git a/{i} b/{i}\n{code(40)}" for i in range(n))),
    ),
    ("`route`", "candidates", 12, 20_000, route),
    ("`jev_decide`", "questions", 1, 10_000, lambda n: tool("jev_decide", **request("1 failed", n))),
    ("`jev_gate`", "answers", 1, 10_000, lambda n: tool("jev_gate", answers={word(): CLICK for _ in range(n)})),
    (
        "`jev_computer_use`",
        "controls",
        4,
        250,
        lambda n: tool("jev_computer_use", goal="Pay", visible=[word() for _ in range(n)]),
    ),
    ("`jev_recipe`", "calls", 1, 200, lambda n: tool("jev_recipe", n, id="support-route")),
    (
        "`verify_claims`",
        "lines",
        10,
        100_000,
        lambda n: tool("verify_claims", draft="It counts items.", evidence=[code(n)]),
    ),
    ("`acp`", "messages", 10, 100_000, acp),
    ("`serve`, tiny model", "requests", 1, 500, serve),
]


def run(binary: Path, job: Job, home: Path, judge: str) -> tuple[float, int]:
    """The seconds that the job takes, and its peak memory in MiB."""
    for earlier in job.before:
        run(binary, earlier, home, judge)
    for name, text in job.files.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    env = {"PATH": "/usr/bin:/bin", "HOME": str(home), "VERIFIER_BACKEND": "kev", "KEV_URL": judge, "KEV_CACHE": "off"}
    command = ["time", "--format=%M", "--output=peak", str(binary), *job.arguments.split()]
    started, pipe = time.perf_counter(), subprocess.PIPE
    process = subprocess.Popen(
        command, env=env | job.settings, cwd=home, stdin=pipe, stdout=pipe, stderr=pipe, text=True
    )
    if job.client:
        job.client(process)
    printed, errors = process.communicate(job.stdin)
    seconds = time.perf_counter() - started
    if process.returncode > 1 or '"systemMessage"' in printed:
        raise SystemExit(f"{job.arguments}: {printed}{errors}")
    return seconds, int((home / "peak").read_text().split()[-1]) >> 10


def cell(binary: Path, size: int, job: Job, judge: str) -> str:
    results = []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as home:
            results.append(run(binary, job, Path(home), judge))
    seconds, memory = map(statistics.median, zip(*results, strict=True))
    return f"{size:,} | {seconds * 1e3:,.0f} ms, {memory} MiB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("only", nargs="?", default="", help="a part of the names of the commands to time")
    args = parser.parse_args()
    random.seed(1)
    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer(("127.0.0.1", 0), Judge)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    origin = f"http://127.0.0.1:{server.server_port}"
    print("| Command | Input | Small | Takes | Large | Takes |\n|---|---|---:|---:|---:|---:|")
    for name, unit, small, large, make in CASES:
        if args.only in name:
            cells = [cell(args.binary.resolve(), size, make(size), origin) for size in (small, large)]
            print(f"| {name} | {unit} | {' | '.join(cells)} |", flush=True)

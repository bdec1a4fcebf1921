"""Sends the request on standard input through the official SDK, and prints what it saw."""

import json
import sys

import httpx2
from typesafe_sdk import TypeSafeClient

encodings: list[str | None] = []


def note_encoding(request: httpx2.Request) -> None:
    encodings.append(request.headers.get("content-encoding"))


with TypeSafeClient(http_client=httpx2.Client(event_hooks={"request": [note_encoding]}), timeout=60) as client:
    answers = client.system_one(**json.load(sys.stdin)).model_dump(mode="json")["answers"]
    models = [model.name for model in client.models.list().models]

json.dump({"answers": answers, "models": models, "encodings": encodings}, sys.stdout)

"""A model endpoint on loopback that a test answers by hand, in Anthropic's format or OpenAI's."""

import json
import queue
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
Answer = str | tuple[str, Json] | int
"""Text that ends the turn, a call to a tool, or an HTTP error. Only Claude Code's own tools have capitals."""

PATIENCE = 120


@dataclass
class Step:
    """One request to the model."""

    body: Json
    answers: queue.Queue[Answer] = field(default_factory=queue.Queue)

    @property
    def news(self) -> str:
        """What the model is sent after its own last words, as JSON."""
        items = self.body.get("messages") or self.body["input"]
        own = [at for at, item in enumerate(items) if item.get("role") == "assistant" or "arguments" in item]
        return json.dumps(items[own[-1] + 1 if own else 0 :])


class Model(ThreadingHTTPServer):
    tool_prefix = "mcp__jobs__"
    """What a client that speaks Anthropic's format puts before the names of jobhost's tools."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps: queue.Queue[Step] = queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def listen(self) -> str:
        """Waits for a request, and returns its news."""
        self.step = self.steps.get(timeout=PATIENCE)
        return self.step.news

    def call(self, tool: str, **arguments: object) -> str:
        self.step.answers.put((tool, arguments))
        return self.listen()

    def end_turn(self) -> None:
        self.step.answers.put("That is all.")


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        step = Step(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        answer: Answer = "A title"
        # Requests on the side, such as for a title, are not told of the tools.
        if "job_output" in json.dumps(step.body):
            self.server.steps.put(step)
            answer = step.answers.get()
        name = uuid.uuid4().hex
        if isinstance(answer, int):
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": "scripted failure"}}
            self.reply(answer, "application/json", json.dumps(error))
        elif step.body.get("stream"):
            events = (
                anthropic(answer, name, self.server.tool_prefix) if "messages" in step.body else openai(answer, name)
            )
            lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
            self.reply(200, "text/event-stream", "".join(lines))
        else:
            self.reply(200, "application/json", json.dumps({"id": name, "output": [openai_item(answer, name)]}))

    def reply(self, status: int, content_type: str, body: str) -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def anthropic(answer: str | tuple[str, Json], name: str, tool_prefix: str) -> list[Json]:
    block: Json
    if isinstance(answer, str):
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}, "end_turn"
    else:
        tool = tool_prefix + answer[0] if answer[0].islower() else answer[0]
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": tool, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(answer[1])}, "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": name, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_item(answer: str | tuple[str, Json], name: str) -> Json:
    if isinstance(answer, str):
        content = [{"type": "output_text", "text": answer, "annotations": []}]
        return {"type": "message", "role": "assistant", "content": content}
    return {"type": "function_call", "call_id": name, "name": answer[0], "arguments": json.dumps(answer[1])}


def openai(answer: str | tuple[str, Json], name: str) -> list[Json]:
    """Codex streams, and puts each server's tools in a namespace."""
    is_ours = not isinstance(answer, str) and answer[0] != "exec_command"
    item = openai_item(answer, name) | ({"namespace": "mcp__jobs"} if is_ours else {})
    return [
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name}},
    ]

"""A stand-in for the model of each host. It follows a script, and keeps the requests that it gets."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Step(NamedTuple):
    """One answer: a call of a tool, or else the text that ends a turn."""

    text: str = ""
    tool: str | None = None
    arguments: object = None
    #: The tokens that it claims to have used. Many make a host compact the conversation.
    tokens: int = 10
    namespace: str | None = None


def anthropic_events(step, number):
    usage = {"input_tokens": step.tokens, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": [], "usage": usage}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    if step.tool:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    ending = {"stop_reason": "tool_use" if step.tool else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"model": "stand-in"}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_events(step, number):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
    if step.tool:
        item = {"call_id": f"call_{number}", "name": step.tool}
        item |= {"namespace": step.namespace} if step.namespace else {}
        if isinstance(step.arguments, str):
            item |= {"type": "custom_tool_call", "input": step.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step.arguments)}
    usage = {"input_tokens": step.tokens, "output_tokens": 1, "total_tokens": step.tokens + 1}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item | {"id": f"item_{number}"}},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def gemini_events(step, _number):
    part = {"functionCall": {"name": step.tool, "args": step.arguments}} if step.tool else {"text": step.text}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": step.tokens, "totalTokenCount": step.tokens + 1}
    return [{"candidates": [candidate], "usageMetadata": usage}]


class ModelServer(ThreadingHTTPServer):
    """`requests` are those that offer tools. Others, such as for a title, are answered off the script."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests, self.summary = [], [], "A summary."
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_step(self, request):
        if not any(part.get("tools") for part in [request, *request.get("input", [])]):
            return Step(self.summary)
        self.requests.append(request)
        return self.script.pop(0) if self.script else Step("Done.")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count" in self.path.lower():
            self.answer("application/json", json.dumps({"input_tokens": 10, "totalTokens": 10}))
            return
        speak = gemini_events
        speak = anthropic_events if "/messages" in self.path else speak
        speak = openai_events if "/responses" in self.path else speak
        events = speak(self.server.next_step(request), len(self.server.requests))
        if ":generateContent" in self.path:
            self.answer("application/json", json.dumps(events[0]))
            return
        names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        lines = [f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True)]
        self.answer("text/event-stream", "".join(lines))

    def answer(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass

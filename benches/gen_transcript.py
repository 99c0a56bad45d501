#!/usr/bin/env python3
"""Writes a seeded synthetic transcript. The same arguments give the same bytes.

A turn is a prompt, 2-10 tool calls with their results, and a closing answer. About 90% of the
bytes are tool results, some of which hold DECOY markers that a harvester must not take. The
window fills, and empties at each compaction. OUT.truth.json says what each turn holds.
"""

import argparse
import datetime as dt
import itertools
import json
import random
import uuid
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, BinaryIO

Record = dict[str, Any]

WORDS = """cache index parser token budget session worker queue retry schema migration handler
request buffer cursor offset digest lock commit branch config timeout stream record
module client server route test fixture error limit batch snapshot writer reader"""
TOPICS = WORDS.split()
GLUE = ["the", "a", "to", "in", "for", "with", "before", "after", "because", "when", "so", "that", "and", "not"]
GLUE += ["only", "each"]
MARKERS = ["DECISION"] * 4 + ["CONSTRAINT"] * 2 + ["TODO", "TASK", "QUESTION", "OPEN", "NOTE", "FILE"]
FOLDER = "/home/dev/project"
START = dt.datetime.fromisoformat("2026-01-05T09:00:00")
COMPACT_ABOVE = 165_000
MARKERS_IN_A_DENSE_TURN = 19


def vocabulary(size: int) -> list[str]:
    """The common words, then made-up ones of three syllables."""
    syllables = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
    rare = ["".join(parts) for parts in itertools.product(syllables, repeat=3)]
    return TOPICS + random.Random(0).sample(rare, size - len(TOPICS))


class Conversation(ABC):
    """What is said. A subclass writes it as one client does."""

    def __init__(self, out: BinaryIO, options: argparse.Namespace) -> None:
        self.out, self.options = out, options
        self.random: random.Random = random.Random(f"{options.seed}:{options.first_turn}")
        self.session = str(uuid.UUID(int=random.Random(options.seed).getrandbits(128), version=4))
        self.now: dt.datetime = START + dt.timedelta(minutes=options.first_turn)
        self.tokens, self.read_at, self.decoys = 18_000, 0, 0
        self.words: list[str] = vocabulary(options.vocabulary) if options.vocabulary else []
        self.zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(self.words) + 1)))
        self.code = [self.code_line() for _ in range(4000)]

    def begin(self) -> None:
        """Writes what comes before the first turn."""
        return

    @abstractmethod
    def prompt(self, text: str) -> None: ...

    @abstractmethod
    def call(self, call_id: str, name: str, arguments: Record, remark: str | None) -> None: ...

    @abstractmethod
    def result(self, call_id: str, text: str) -> None: ...

    @abstractmethod
    def answer(self, text: str) -> None: ...

    @abstractmethod
    def compact(self) -> None: ...

    def write(self, record: Record) -> None:
        self.out.write((json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n").encode())

    def tick(self) -> str:
        self.now += dt.timedelta(milliseconds=self.random.randint(200, 4000))
        return self.now.isoformat(timespec="milliseconds") + "Z"

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def grow(self) -> int:
        """Adds one response to the window, and returns the fill."""
        self.tokens += self.random.randint(200, 1500)
        self.read_at = self.tokens
        return self.tokens

    def topic(self) -> str:
        return self.random.choices(self.words, cum_weights=self.zipf)[0] if self.words else self.random.choice(TOPICS)

    def prose(self, words: int) -> str:
        return " ".join(self.random.choice(GLUE) if place % 2 else self.topic() for place in range(words))

    def summary(self) -> str:
        return "\n".join(self.prose(20) for _ in range(20))

    def path(self) -> str:
        return f"src/{self.topic()}/{self.topic()}.rs"

    def code_line(self) -> str:
        a, b, c = (self.topic() for _ in range(3))
        indent = "    " * self.random.randint(0, 3)
        forms = [
            f"let {a} = self.{b}.get(&{c}_id).ok_or(Error::Missing)?;",
            f'return Err(format!("bad {a}: {{}}\\n", {b}.{c}));',
            f"pub fn {a}_{b}(&mut self, {c}: &str) -> Result<usize> {{",
            f"// {self.prose(9)}",
            f"test {a}::{b}_{c} ... ok",
            "}",
            f"assert_eq!({a}.{b}(), {c});",
        ]
        return indent + self.random.choice(forms)

    def padded(self, text: str, copies: int = 1) -> str:
        """With --line-bytes, enough prose after `text` that a record with that many copies is nearly so long."""
        if not self.options.line_bytes:
            return text
        room: int = (self.options.line_bytes - 4096) // copies - len(json.dumps(text))
        line = self.prose(200) + "\n"
        return text + "\n" + line * (room // (len(line) + 1))

    def use_tool(self) -> None:
        chance, call_id = self.random, f"toolu_{self.random.getrandbits(96):024x}"
        name = chance.choice(["Read", "Read", "Bash", "Grep"])
        arguments = {
            "Read": {"file_path": f"{FOLDER}/{self.path()}"},
            "Grep": {"pattern": self.topic()},
            "Bash": {"command": f"cargo test {self.topic()}"},
        }[name]
        self.call(call_id, name, arguments, f"Next I check {self.prose(10)}." if chance.random() < 0.3 else None)
        count = min(1500, int(chance.lognormvariate(4.45, 1.0)) + 1)
        first = chance.randrange(len(self.code) - count)
        lines = self.code[first : first + count]
        if chance.random() < 0.05:
            self.decoys += 1
            lines.append(f"DECISION: DECOY {self.decoys} from tool output")
        text = "\n".join(lines)
        self.tokens += len(text) // 4
        self.result(call_id, text)

    def marker(self, turn: int) -> tuple[str, str]:
        word = self.random.choice(MARKERS)
        if word == "FILE":
            return word, f"{self.path()}:{turn + 1}"
        return word, f"use {self.prose(self.random.randint(7, 21))} (t{turn})"

    def turn(self, number: int) -> Record:
        chance, is_dense = self.random, self.options.dense
        if self.tokens > COMPACT_ABOVE:
            self.compact()
            self.tokens = 22_000
        prompt = self.padded(f"Step {number}: fix {self.prose(chance.randint(6, 40))}")
        self.prompt(prompt)
        for _ in range(0 if is_dense else chance.randint(2, 10)):
            self.use_tool()
        lines = [self.prose(chance.randint(20, 70)) + "."]
        if chance.random() < 0.5 and not is_dense:
            lines.append(f"The change is in {self.path()}:{chance.randint(1, 900)}.")
        count = MARKERS_IN_A_DENSE_TURN if is_dense else int(chance.random() < 1 / self.options.marker_every)
        markers = [self.marker(number) for _ in range(count)]
        reply = self.padded("\n\n".join(lines + [f"{word}: {text}" for word, text in markers]))
        self.answer(reply)
        said = {"prompt": prompt, "reply": reply, "markers": [text for _, text in markers]}
        return {"end": self.out.tell(), "tokens": self.read_at, **said}


class Claude(Conversation):
    """The rows have the shape of an older client's, without origin fields."""

    parent: str | None = None

    def row(self, kind: str, **fields: object) -> None:
        time, own = self.tick(), self.new_id()
        place = {"parentUuid": self.parent, "isSidechain": False, "userType": "external", "cwd": FOLDER}
        client = {"sessionId": self.session, "version": "2.1.0", "gitBranch": "main"}
        self.write({**place, **client, "type": kind, **fields, "uuid": own, "timestamp": time})
        self.parent = own

    def respond(self, blocks: list[Record], stop: str) -> None:
        """One row for each block. The rows share a message id and their usage."""
        name, cached = f"{self.random.getrandbits(96):024x}", self.tokens
        usage = {
            "input_tokens": 3,
            "cache_creation_input_tokens": self.grow() - cached,
            "cache_read_input_tokens": cached,
            "output_tokens": self.random.randint(40, 600),
        }
        self.read_at += 3
        head = {"model": "claude-sonnet-4-5-20250929", "id": f"msg_{name}", "type": "message", "role": "assistant"}
        for block in blocks:
            message = {**head, "content": [block], "stop_reason": stop, "usage": usage}
            self.row("assistant", requestId=f"req_{name}", message=message)

    def prompt(self, text: str) -> None:
        self.row("user", message={"role": "user", "content": text})

    def call(self, call_id: str, name: str, arguments: Record, remark: str | None) -> None:
        blocks: list[Record] = [{"type": "text", "text": remark}] if remark else []
        self.respond([*blocks, {"type": "tool_use", "id": call_id, "name": name, "input": arguments}], "tool_use")

    def result(self, call_id: str, text: str) -> None:
        text = self.padded(text, copies=2)
        message = {"role": "user", "content": [{"tool_use_id": call_id, "type": "tool_result", "content": text}]}
        self.row("user", message=message, toolUseResult={"stdout": text, "stderr": "", "interrupted": False})

    def answer(self, text: str) -> None:
        self.respond([{"type": "text", "text": text}], "end_turn")

    def compact(self) -> None:
        details = {"trigger": "auto", "preTokens": self.tokens}
        self.row("system", subtype="compact_boundary", content="Conversation compacted", compactMetadata=details)
        opening = "This session is being continued from a previous conversation that ran out of context.\n"
        message = {"role": "user", "content": opening + self.summary()}
        self.row("user", isCompactSummary=True, isVisibleInTranscriptOnly=True, message=message)


class Codex(Conversation):
    """Each message and each tool result stands twice: as an event, and as the model sees it."""

    ordinal = 0
    turn_id = ""

    def row(self, kind: str, **payload: object) -> None:
        ordinal = self.options.first_turn * 1000 + self.ordinal
        self.write({"timestamp": self.tick(), "ordinal": ordinal, "type": kind, "payload": payload})
        self.ordinal += 1

    def item(self, kind: str, **fields: object) -> None:
        item = {"type": kind, "id": self.new_id(), **fields}
        self.row("event_msg", type="item_completed", thread_id=self.session, turn_id=self.turn_id, item=item)

    def say(self, text: str, phase: str) -> None:
        self.item("AgentMessage", content=[{"type": "Text", "text": text}], phase=phase)
        self.row("response_item", type="message", role="assistant", content=[{"type": "output_text", "text": text}])

    def count_tokens(self) -> None:
        total = self.grow()
        usage = {"input_tokens": total - 50, "output_tokens": 50, "total_tokens": total}
        info = {"total_token_usage": usage, "last_token_usage": usage, "model_context_window": 258_400}
        self.row("event_msg", type="token_count", info=info)

    def begin(self) -> None:
        self.row("session_meta", id=self.session, cwd=FOLDER, cli_version="0.177.3", source="cli", thread_source="user")

    def prompt(self, text: str) -> None:
        self.turn_id = self.new_id()
        self.row("event_msg", type="task_started", turn_id=self.turn_id)
        self.row("turn_context", turn_id=self.turn_id, cwd=FOLDER, model="gpt-6-sol")
        self.row("response_item", type="message", role="user", content=[{"type": "input_text", "text": text}])
        self.item("UserMessage", content=[{"type": "text", "text": text}])

    def call(self, call_id: str, name: str, arguments: Record, remark: str | None) -> None:
        if remark:
            self.say(remark, "commentary")
        self.row("response_item", type="function_call", name=name, arguments=json.dumps(arguments), call_id=call_id)

    def result(self, call_id: str, text: str) -> None:
        text, parsed = self.padded(text), [{"type": "unknown", "cmd": "cargo test"}]
        self.item("CommandExecution", parsed_cmd=parsed, status="completed", aggregated_output=text, exit_code=0)
        self.row("response_item", type="function_call_output", call_id=call_id, output=text)
        self.count_tokens()

    def answer(self, text: str) -> None:
        self.say(text, "final_answer")
        self.count_tokens()
        self.row("event_msg", type="task_complete", turn_id=self.turn_id, last_agent_message=text)

    def compact(self) -> None:
        self.row("compacted", message=self.summary(), replacement_history=[])


class Gemini(Conversation):
    """A reply is written again each time that its tool call makes progress."""

    def row(self, kind: str, **fields: object) -> Record:
        record = {"id": self.new_id(), "timestamp": self.tick(), "type": kind, **fields}
        self.write(record)
        return record

    def touch(self) -> None:
        self.write({"$set": {"lastUpdated": self.tick()}})

    def say(self, text: str) -> Record:
        tokens = {"input": self.grow(), "output": 50, "cached": 0, "total": self.tokens + 50}
        record = self.row("gemini", content=text, thoughts=[], tokens=tokens, model="gemini-2.5-pro")
        self.touch()
        return record

    def begin(self) -> None:
        self.write({"sessionId": self.session, "projectHash": "0" * 64, "startTime": self.tick(), "kind": "main"})

    def prompt(self, text: str) -> None:
        self.row("user", content=[{"text": text}])
        self.touch()

    def call(self, call_id: str, name: str, arguments: Record, remark: str | None) -> None:
        self.reply = self.say(remark or "")
        self.tool = {"id": call_id, "name": "read_file" if name == "Read" else "run_shell_command", "args": arguments}
        self.write({**self.reply, "toolCalls": [{**self.tool, "status": "scheduled"}]})

    def result(self, call_id: str, text: str) -> None:
        response = {"id": call_id, "name": self.tool["name"], "response": {"output": self.padded(text)}}
        parts = [{"functionResponse": response}]
        self.write({**self.reply, "toolCalls": [{**self.tool, "status": "success", "result": parts}]})
        self.row("user", content=parts)
        self.touch()

    def answer(self, text: str) -> None:
        self.say(text)

    def compact(self) -> None:
        self.write({"$set": {"sessionId": self.session}})
        self.row("user", content=[{"text": f"<state_snapshot>\n{self.summary()}\n</state_snapshot>"}])
        self.row("gemini", content=[{"text": "Got it. Thanks for the additional context!"}])
        self.touch()


class Copilot(Conversation):
    def row(self, kind: str, **data: object) -> None:
        self.write({"type": kind, "data": data, "id": self.new_id(), "timestamp": self.tick()})

    def say(self, text: str, *calls: Record) -> None:
        usage = {"model": "gpt-6", "inputTokens": self.grow() - 50, "outputTokens": 50, "maxPromptTokens": 250_000}
        self.row("session.usage_record", usage={**usage, "interactionType": "conversation-agent"})
        self.row("assistant.message", messageId=self.new_id(), content=text, toolRequests=calls)

    def begin(self) -> None:
        self.row("session.start", sessionId=self.session, context={"cwd": FOLDER, "branch": "main"})

    def prompt(self, text: str) -> None:
        self.row("user.message", content=text, transformedContent=f"<current_datetime/>\n\n{text}", delivery="idle")

    def call(self, call_id: str, name: str, arguments: Record, remark: str | None) -> None:
        tool, given = ("view", {"path": arguments["file_path"]}) if name == "Read" else (name.lower(), arguments)
        self.say(remark or "", {"toolCallId": call_id, "name": tool, "arguments": given})
        self.row("tool.execution_start", toolCallId=call_id, toolName=tool, arguments=given)

    def result(self, call_id: str, text: str) -> None:
        self.row("tool.execution_complete", toolCallId=call_id, success=True, result={"content": self.padded(text)})

    def answer(self, text: str) -> None:
        self.say(text)

    def compact(self) -> None:
        self.row("session.compaction_complete", success=True, summaryContent=self.summary())


class OpenCode(Conversation):
    """Each line is a row of version 2's `session_message`. The benchmark puts them in a database."""

    def __init__(self, out: BinaryIO, options: argparse.Namespace) -> None:
        super().__init__(out, options)
        self.session = "ses_" + self.session.replace("-", "")

    def row(self, kind: str, **data: object) -> None:
        time = int(dt.datetime.fromisoformat(self.tick()).timestamp() * 1000)
        data["time"] = {"created": time, "completed": time}
        self.write({"id": f"msg_{self.new_id()}", "type": kind, "time_created": time, "data": data})

    def say(self, text: str | None, *tools: Record) -> None:
        said = [{"type": "text", "text": text}] if text else []
        tokens = {"input": 950, "output": 50, "cache": {"read": self.grow() - 1000, "write": 0}}
        self.row("assistant", model={"id": "gpt-6"}, content=[*said, *tools], tokens=tokens)

    def prompt(self, text: str) -> None:
        self.row("user", text=text, files=[])

    def call(self, call_id: str, name: str, arguments: Record, remark: str | None) -> None:
        self.remark, self.tool = remark, name.lower()
        self.input = {"path": arguments["file_path"]} if name == "Read" else arguments

    def result(self, call_id: str, text: str) -> None:
        state = {"status": "completed", "input": self.input, "content": [{"type": "text", "text": self.padded(text)}]}
        self.say(self.remark, {"type": "tool", "id": call_id, "name": self.tool, "state": state})

    def answer(self, text: str) -> None:
        self.say(text)

    def compact(self) -> None:
        self.row("compaction", status="completed", reason="auto", summary=self.summary())


HOSTS: dict[str, type[Conversation]] = {
    "claude": Claude,
    "codex": Codex,
    "gemini": Gemini,
    "copilot": Copilot,
    "opencode": OpenCode,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    size = parser.add_mutually_exclusive_group(required=True)
    size.add_argument("--mb", type=float, help="stop after the turn that passes this many million bytes")
    size.add_argument("--turns", type=int)
    parser.add_argument("--host", choices=HOSTS, default="claude")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first-turn", type=int, default=0, help="above 0, write turns to append to a transcript")
    parser.add_argument("--marker-every", type=float, default=3, help="one turn in this many has a marker")
    parser.add_argument("--vocabulary", type=int, help="draw from this many words by Zipf's law, not evenly from 36")
    parser.add_argument("--dense", action="store_true", help="no tool calls, and 20 cards in each turn")
    parser.add_argument("--line-bytes", type=int, help="make prompts, results and answers nearly this long")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    turns: list[Record] = []
    with options.out.open("wb") as out:
        conversation = HOSTS[options.host](out, options)
        if options.first_turn == 0:
            conversation.begin()
        while len(turns) < options.turns if options.mb is None else out.tell() < options.mb * 1e6:
            turns.append(conversation.turn(options.first_turn + len(turns)))
    truth = {"session": conversation.session, "decoys": conversation.decoys, "turns": [] if options.dense else turns}
    options.out.with_suffix(".truth.json").write_text(json.dumps(truth))


if __name__ == "__main__":
    main()

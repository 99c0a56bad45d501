#!/usr/bin/env python3
"""Compares the token estimate with real counts, and prints the result as Markdown.

    calibrate_tokens.py --transcripts DIR/*.jsonl
    calibrate_tokens.py --tokenizers NAME=tokenizer.json --catalogs /usr/share/locale/{ja,ru}/LC_MESSAGES/glib20.mo

The first form takes Claude Code's billed output tokens. The second needs `pip install 'tokenizers<1'`,
and takes its text from the translations in gettext catalogs.
"""

import argparse
import importlib
import json
import math
import statistics
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# In a shorter reply, the few tokens that end every response outweigh the text.
SHORTEST_REPLY = 200
# Older clients record the count at the start of a response, which is far below any real one.
MOST_CHARACTERS_IN_A_TOKEN = 10
MESSAGES_IN_A_PASSAGE = 20


def estimate(text: str) -> int:
    """The weights of src/tokens.rs, in twelfths of a token."""

    def weight(byte: int) -> int:
        if byte >= 0x80:
            return 6
        return 4 if chr(byte).islower() or chr(byte) == " " else 9 if chr(byte).isupper() else 12

    return math.ceil(sum(map(weight, text.encode())) / 12)


def billed_replies(transcripts: list[Path]) -> Iterator[tuple[str, str, int]]:
    """The model, text and output tokens of each response that holds nothing but text."""
    responses: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for path in transcripts:
        for line in path.read_text(encoding="utf-8-sig").split("\n"):
            record = json.loads(line) if line.strip() else {}
            if record.get("type") == "assistant" and "usage" in record["message"]:
                responses[record["message"]["id"]][record["uuid"]] = record["message"]
    for rows in responses.values():
        last = list(rows.values())[-1]
        blocks = [block for row in rows.values() for block in row["content"]]
        text, billed = "".join(block.get("text", "") for block in blocks), last["usage"]["output_tokens"]
        is_text = all(block["type"] == "text" for block in blocks) and last.get("stop_reason") != "tool_use"
        if is_text and SHORTEST_REPLY <= len(text) <= billed * MOST_CHARACTERS_IN_A_TOKEN:
            yield last["model"], text, billed


def passages(catalog: Path) -> list[str]:
    """The translations in a little-endian .mo file, joined into passages of about a digest section's size."""
    data = catalog.read_bytes()
    count, _, table = struct.unpack_from("<3I", data, 8)
    places = (struct.unpack_from("<2I", data, table + 8 * number) for number in range(1, count))
    messages = [data[start : start + length].split(b"\0")[0].decode() for length, start in places]
    return ["\n".join(messages[at : at + MESSAGES_IN_A_PASSAGE]) for at in range(0, count - 1, MESSAGES_IN_A_PASSAGE)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--transcripts", type=Path, nargs="+", default=[])
    parser.add_argument("--tokenizers", nargs="+", default=[], metavar="NAME=FILE")
    parser.add_argument("--catalogs", type=Path, nargs="+", default=[])
    options = parser.parse_args()

    ratios: defaultdict[str, list[float]] = defaultdict(list)
    for model, text, billed in billed_replies(options.transcripts):
        ratios[model].append(billed / estimate(text))
    for name, _, file in (named.partition("=") for named in options.tokenizers):
        tokenizer = importlib.import_module("tokenizers").Tokenizer.from_file(file)
        # A model's file can cut or pad every text to the model's length.
        tokenizer.no_truncation()
        tokenizer.no_padding()
        for catalog in options.catalogs:
            ratios[f"{name}, {catalog.parent.parent.name}"] = [
                len(tokenizer.encode(text, add_special_tokens=False)) / estimate(text) for text in passages(catalog)
            ]
    print("| Counted by | Texts | At or below the estimate | Real / estimate, median | Highest |")
    print("|---|---|---|---|---|")
    for name, found in sorted(ratios.items()):
        within = sum(ratio <= 1 for ratio in found) / len(found)
        print(f"| {name} | {len(found)} | {within:.0%} | {statistics.median(found):.2f} | {max(found):.2f} |")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Continues a text with a language model that tools/convert_gguf.py has converted."""

import argparse
import sys
from itertools import islice
from pathlib import Path

import tessera
from language_model import LanguageModel
from tokenizers import DecodeStream, Tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the converted folder")
    parser.add_argument("tokenizer", type=Path, help="the model's tokenizer.json")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=64, help="the most to add [64]")
    parser.add_argument("--temperature", type=float, default=0, help="0 takes the likeliest token [0]")
    parser.add_argument("--cpu", action="store_true", help="use no GPU")
    parser.add_argument("--fp32", action="store_true", help="use no fp16")
    arguments = parser.parse_args()

    tokenizer = Tokenizer.from_str(arguments.tokenizer.read_text(encoding="utf-8-sig")).compile()
    prompt = tokenizer.encode(arguments.prompt).ids
    model = LanguageModel(arguments.model, gpu=not arguments.cpu, fp16=not arguments.fp32)
    stream = DecodeStream(tokenizer, prompt)
    for token in islice(model.generate(prompt, arguments.temperature), arguments.tokens):
        print(stream.step(token) or "", end="", flush=True)
    print()


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, tessera.Error) as error:
        sys.exit(f"generate.py: {error}")

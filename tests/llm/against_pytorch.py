#!/usr/bin/env python3
"""Compares a converted language model with PyTorch, which reads the same GGUF file through Transformers.

Neither is in the environment, so ctest does not run this.
"""

import argparse
import runpy
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

LanguageModel = runpy.run_path(str(Path(__file__).parents[2] / "examples/language_model.py"))["LanguageModel"]
# For each way to run: whether it uses the GPU and fp16, and the relative error that it stays under.
MODES = {"cpu": (False, False, 1e-3), "gpu-fp32": (True, False, 1e-3), "gpu": (True, True, 1e-2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gguf", type=Path)
    parser.add_argument("model", type=Path, help="the converted folder")
    parser.add_argument("--prompt", default="The capital of France is")
    parser.add_argument("--tokens", type=int, default=32, help="how many to generate [32]")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    arguments = parser.parse_args()

    source = {"pretrained_model_name_or_path": arguments.gguf.parent, "gguf_file": arguments.gguf.name}
    prompt = AutoTokenizer.from_pretrained(**source).encode(arguments.prompt)
    peer = AutoModelForCausalLM.from_pretrained(**source, dtype=torch.float32)
    steps, expected = [prompt], []
    with torch.inference_mode():
        for _ in range(arguments.tokens):
            whole_text = torch.tensor([[token for step in steps for token in step]])
            expected.append(peer(whole_text).logits[0, -1].numpy())
            steps.append([int(expected[-1].argmax())])

    all_well = True
    for mode in arguments.modes:
        gpu, fp16, tolerance = MODES[mode]
        model = LanguageModel(arguments.model, gpu=gpu, fp16=fp16)
        logits = np.array([model.feed(tokens) for tokens in steps[:-1]])
        errors = np.linalg.norm(logits - expected, axis=1) / np.linalg.norm(expected, axis=1)
        same = int(np.sum(logits.argmax(1) == np.argmax(expected, 1)))
        print(
            f"{mode:>8}  error: median {np.median(errors):.1e}, largest {errors.max():.1e}  same tokens: {same}",
            flush=True,
        )
        all_well &= bool(errors.max() < tolerance) and (fp16 or same == arguments.tokens)
    sys.exit(0 if all_well else 1)


if __name__ == "__main__":
    main()

"""Runs a language model that tools/convert_gguf.py has converted, from tokens to tokens."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import tessera

Array = npt.NDArray[np.float32]
# Long prompts go in by pieces, since a piece's mask has a row for each of its tokens.
LONGEST_PIECE = 512


class LanguageModel:
    """One sequence, which grows with each call of `feed`."""

    def __init__(self, folder: Path, *, gpu: bool = True, fp16: bool = True) -> None:
        self.settings = json.loads((folder / "model.json").read_bytes())
        self.embed = tessera.Model(folder / "embed.ncnn.param", gpu=False)
        self.decoder = tessera.Model(folder / "decoder.ncnn.param", gpu=gpu, fp16=fp16)
        self.proj_out = tessera.Model(folder / "proj_out.ncnn.param", gpu=gpu, fp16=fp16)
        self.caches: dict[str, Any] = {}
        self.length = 0

    def feed(self, tokens: Sequence[int]) -> Array:
        """The logits of the token that follows."""
        if not 0 < len(tokens) <= self.settings["context_length"] - self.length:
            raise ValueError(f"the model takes from 1 to {self.settings['context_length']} tokens")
        for first in range(0, len(tokens), LONGEST_PIECE):
            hidden = self._decode(tokens[first : first + LONGEST_PIECE])
        return np.ravel(self.proj_out(hidden[-1:]))

    def _decode(self, tokens: Sequence[int]) -> Array:
        positions = self.length + np.arange(len(tokens))[:, None]
        self.length += len(tokens)
        mask = np.where(np.arange(self.length) <= positions, 0, -np.inf)
        angles = positions * self.settings["rope_frequencies"]
        inputs = {"in0": self.embed(tokens), "in1": mask, "in2": np.cos(angles), "in3": np.sin(angles)}
        results = self.decoder.run(inputs | self.caches, keep=[name for name in self.decoder.outputs if name != "out0"])
        hidden: Array = results.pop("out0")
        self.caches = {name.removeprefix("out_"): cache for name, cache in results.items()}
        return hidden

    def generate(self, tokens: Sequence[int], temperature: float = 0) -> Iterator[int]:
        """Until the model ends the text or its context is full."""
        noise = np.random.default_rng()
        while True:
            logits = self.feed(tokens)
            # Adding Gumbel noise and taking the largest is the same as drawing from the softmax.
            tokens = [int(np.argmax(logits + temperature * noise.gumbel(size=len(logits))))]
            if tokens[0] in self.settings["end_tokens"]:
                return
            yield tokens[0]
            if self.length == self.settings["context_length"]:
                return

#!/usr/bin/env python3
"""Converts a Llama-family GGUF file into three ncnn models, `embed`, `decoder` and `proj_out`, and a `model.json`.

F32, F16, Q8_0 and Q4_0 weights keep their values. Other types are expanded to fp16.
"""

import argparse
import json
import struct
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import numpy.typing as npt
from gguf import GGMLQuantizationType as Type

Floats = npt.NDArray[np.float32]
Stored = npt.NDArray[Any]

TAGS = {"float32": 0, "float16": 0x01306B47}
BLOCK_BITS = {Type.Q4_0: 4, Type.Q8_0: 8}


class ConversionError(Exception):
    pass


@dataclass
class Matrix:
    """Weights [outputs, depth], as a .bin file holds them."""

    outputs: int
    depth: int
    values: Stored
    bits: int = 0
    scales: Floats | None = None


def from_blocks(rows: Stored, kind: Type) -> tuple[Stored, Floats]:
    """A GGUF block is an fp16 step and 32 integers. ncnn keeps the integers apart from the steps' reciprocals."""
    blocks = rows.reshape(len(rows), -1, gguf.GGML_QUANT_SIZES[kind][1])
    steps, fields = blocks[..., :2].copy().view(np.float16).astype(np.float32), blocks[..., 2:]
    if kind == Type.Q4_0:
        # From two halves that are offset by 8, to neighbours in two's complement.
        nibbles = np.concatenate([fields & 15, fields >> 4], -1) ^ 8
        fields = nibbles[..., 0::2] | nibbles[..., 1::2] << 4
    return np.where(steps == 0, np.uint8(0), fields), np.reciprocal(np.where(steps == 0, np.float32(1), steps))


class Source:
    """A GGUF file, which notes what has been read from it."""

    def __init__(self, path: Path) -> None:
        try:
            self.reader = gguf.GGUFReader(path)
        except (ValueError, IndexError) as error:
            raise ConversionError(f"it is not a whole GGUF file ({error})") from error
        if self.reader.byte_order != "I":
            raise ConversionError("it has the other byte order")
        self.tensors = {tensor.name: tensor for tensor in self.reader.tensors}
        self.unread = set(self.tensors)
        self.expanded: Counter[str] = Counter()

    def get(self, key: str, default: Any = None) -> Any:
        field = self.reader.get_field(key)
        return field.contents() if field else default

    def __getitem__(self, key: str) -> Any:
        if (value := self.get(key)) is None:
            raise ConversionError(f"it does not give {key}")
        return value

    def take(self, name: str) -> gguf.ReaderTensor:
        if name not in self.tensors:
            raise ConversionError(f"it has no tensor {name}")
        self.unread.discard(name)
        return self.tensors[name]

    def floats(self, name: str) -> Floats:
        tensor = self.take(name)
        return np.asarray(gguf.dequantize(tensor.data, tensor.tensor_type), np.float32)

    def matrix(self, name: str, *, in_blocks: bool = True) -> Matrix:
        tensor = self.take(name)
        kind, (depth, outputs) = tensor.tensor_type, map(int, tensor.shape)
        if kind in (Type.F32, Type.F16):
            return Matrix(outputs, depth, tensor.data)
        if in_blocks and kind in BLOCK_BITS:
            fields, scales = from_blocks(tensor.data, kind)
            return Matrix(outputs, depth, fields, BLOCK_BITS[kind], scales)
        self.expanded[kind.name] += 1
        with np.errstate(over="ignore"):
            halves = self.floats(name).astype(np.float16)
        return Matrix(outputs, depth, halves if np.isfinite(halves).all() else self.floats(name))


class Writer:
    """Writes NAME.ncnn.param and NAME.ncnn.bin. A layer's first output has the layer's name."""

    def __init__(self, folder: Path, name: str) -> None:
        self.stem = folder / name
        self.lines: list[tuple[str, list[str], list[str], str]] = []
        self.bin = self.stem.with_suffix(".ncnn.bin").open("wb")

    def layer(self, kind: str, name: str, inputs: Sequence[str], params: str = "", more: Sequence[str] = ()) -> str:
        self.lines.append((kind, list(inputs), [name, *more], params))
        return name

    def input(self, name: str) -> str:
        return self.layer("Input", name, [])

    def raw(self, array: Stored) -> None:
        self.bin.write(np.ascontiguousarray(array).data)
        self.bin.write(bytes(-array.nbytes % 4))

    def weights(self, matrix: Matrix) -> None:
        if matrix.scales is None:
            self.bin.write(struct.pack("<I", TAGS[matrix.values.dtype.name]))
        self.raw(matrix.values)
        if matrix.scales is not None:
            self.raw(matrix.scales)

    def linear(self, name: str, x: str, matrix: Matrix) -> str:
        self.weights(matrix)
        params = f"3=1 5=1 6=1 8={matrix.outputs} 9={matrix.depth} 10=-1 18={100 * matrix.bits}"
        return self.layer("Gemm", name, [x], params)

    def close(self) -> None:
        """Writes the graph, with a Split after each blob that has several readers."""
        self.bin.close()
        readers = Counter(blob for _, inputs, _, _ in self.lines for blob in inputs)
        copies = {blob: [f"{blob}.{i}" for i in range(count)] for blob, count in readers.items() if count > 1}
        blobs = sum(len(outputs) for _, _, outputs, _ in self.lines) + sum(map(len, copies.values()))
        lines: list[Sequence[object]] = []
        for kind, inputs, outputs, params in self.lines:
            inputs = [copies[blob].pop() if blob in copies else blob for blob in inputs]
            lines.append([kind, outputs[0], len(inputs), len(outputs), *inputs, *outputs, params])
            lines += [["Split", f"{b}.split", 1, readers[b], b, *copies[b]] for b in outputs if b in copies]
        text = f"7767517\n{len(lines)} {blobs}\n" + "".join(" ".join(map(str, line)).rstrip() + "\n" for line in lines)
        self.stem.with_suffix(".ncnn.param").write_text(text, encoding="utf-8")


def head_width(source: Source) -> int:
    even_share = source["llama.embedding_length"] // source["llama.attention.head_count"]
    width = int(source.get("llama.attention.key_length", even_share))
    for key in ("llama.attention.value_length", "llama.rope.dimension_count"):
        if source.get(key, width) != width:
            raise ConversionError(f"its {key} is not the width of a head")
    return width


def write_decoder(source: Source, out: Writer) -> None:
    width = head_width(source)
    x, mask, cos, sin = (out.input(f"in{i}") for i in range(4))

    def norm(name: str, x: str, output: str | None = None) -> str:
        out.raw(gamma := source.floats(f"{name}.weight"))
        epsilon = source["llama.attention.layer_norm_rms_epsilon"]
        return out.layer("RMSNorm", output or name, [x], f"0={len(gamma)} 1={epsilon:e} 2=1")

    def linear(name: str, x: str) -> str:
        return out.linear(name, x, source.matrix(f"{name}.weight"))

    def heads(name: str, x: str) -> str:
        matrix = source.matrix(f"{name}.weight")
        rows = out.linear(name, x, matrix)
        split = out.layer("Reshape", f"{name}.split_heads", [rows], f"0={width} 1={matrix.outputs // width} 2=-1")
        return out.layer("Permute", f"{name}.heads", [split], "0=2")

    def attention(i: int, x: str) -> str:
        q, k, v = (heads(f"blk.{i}.attn_{part}", x) for part in "qkv")
        # GGUF orders the rows of Q and K so that neighbours rotate together.
        q, k = (out.layer("RotaryEmbed", f"{blob}.rotated", [blob, cos, sin], "0=1") for blob in (q, k))
        past = [out.input(f"cache_{part}{i}") for part in "kv"]
        y = out.layer("SDPA", f"blk.{i}.sdpa", [q, k, v, mask, *past], "5=1 7=1", [f"out_{blob}" for blob in past])
        y = out.layer("Permute", f"{y}.rows", [y], "0=2")
        y = out.layer("Reshape", f"{y}.joined", [y], f"0={width * source['llama.attention.head_count']} 1=-1")
        return linear(f"blk.{i}.attn_output", y)

    def feed_forward(i: int, x: str) -> str:
        gate = out.layer("Swish", f"blk.{i}.silu", [linear(f"blk.{i}.ffn_gate", x)])
        gated = out.layer("BinaryOp", f"blk.{i}.gated", [gate, linear(f"blk.{i}.ffn_up", x)], "0=2")
        return linear(f"blk.{i}.ffn_down", gated)

    for i in range(source["llama.block_count"]):
        for name, step in (("attn", attention), ("ffn", feed_forward)):
            x = out.layer("BinaryOp", f"blk.{i}.{name}_sum", [x, step(i, norm(f"blk.{i}.{name}_norm", x))], "0=0")
    norm("output_norm", x, "out0")


def write_embed(source: Source, out: Writer) -> None:
    table = source.matrix("token_embd.weight", in_blocks=False)
    out.weights(table)
    params = f"0={table.depth} 1={table.outputs} 3={table.depth * table.outputs}"
    out.layer("Embed", "out0", [out.input("in0")], params)


def write_proj_out(source: Source, out: Writer) -> None:
    name = "output.weight" if "output.weight" in source.tensors else "token_embd.weight"
    out.linear("out0", out.input("in0"), source.matrix(name))


def rope_frequencies(source: Source) -> list[float]:
    """The angle by which each pair turns for each position."""
    width = head_width(source)
    frequencies = source.get("llama.rope.freq_base", 10000.0) ** -(np.arange(0, width, 2) / width)
    scaling = source.get("llama.rope.scaling.type", "linear")
    if scaling not in ("none", "linear"):
        raise ConversionError(f"its rotary scaling, {scaling}, is not supported")
    if scaling == "linear":
        frequencies /= source.get("llama.rope.scaling.factor") or source.get("llama.rope.scale_linear") or 1
    if "rope_freqs.weight" in source.tensors:
        frequencies /= source.floats("rope_freqs.weight")
    return list(map(float, frequencies))


def convert(source: Source, folder: Path) -> None:
    if (architecture := source["general.architecture"]) != "llama":
        raise ConversionError(f"its architecture is {architecture}, and only llama is supported")
    if source.get("split.count", 1) > 1:
        raise ConversionError("it is one part of several; join them with llama-gguf-split --merge")
    ends = (source.get(f"tokenizer.ggml.{name}_token_id") for name in ("eos", "eot", "eom"))
    description = {
        "context_length": source["llama.context_length"],
        "rope_frequencies": rope_frequencies(source),
        "end_tokens": [token for token in ends if token is not None],
    }
    (folder / "model.json").write_text(json.dumps(description, indent=1) + "\n", encoding="utf-8")
    for name, write in (("embed", write_embed), ("decoder", write_decoder), ("proj_out", write_proj_out)):
        writer = Writer(folder, name)
        write(source, writer)
        writer.close()
    if source.unread:
        raise ConversionError(f"it has tensors that a plain Llama has not, such as {min(source.unread)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gguf", type=Path)
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    arguments = parser.parse_args()
    try:
        if arguments.folder.exists() and any(arguments.folder.iterdir()):
            raise ConversionError(f"{arguments.folder} is not empty")
        source = Source(arguments.gguf)
        arguments.folder.mkdir(parents=True, exist_ok=True)
        # A failure leaves no half of a model behind.
        with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
            convert(source, Path(scratch))
            for file in Path(scratch).iterdir():
                file.rename(arguments.folder / file.name)
    except (OSError, ConversionError, NotImplementedError) as error:
        sys.exit(f"cannot convert {arguments.gguf}: {error}")
    for kind, count in source.expanded.items():
        print(f"{kind} matrices expanded to floats: {count}", file=sys.stderr)


if __name__ == "__main__":
    main()

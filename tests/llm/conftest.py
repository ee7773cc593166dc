"""A Llama of two small blocks, as a GGUF file and in NumPy."""

import sys

import gguf
import numpy as np
import pytest

BLOCKS, WIDTH, HEADS, KV_HEADS, INNER_WIDTH, VOCABULARY, CONTEXT = 2, 64, 4, 2, 256, 48, 600
HEAD_WIDTH, ROPE_BASE, EPSILON = WIDTH // HEADS, 500.0, 1e-5


class TinyLlama:
    def __init__(self, path, kind="F16", architecture="llama", extra=None):
        random = np.random.default_rng(0)
        shapes = {"attn_norm": [WIDTH], "ffn_norm": [WIDTH], "attn_q": [WIDTH, WIDTH], "attn_output": [WIDTH, WIDTH]}
        shapes |= dict.fromkeys(("attn_k", "attn_v"), [KV_HEADS * HEAD_WIDTH, WIDTH])
        shapes |= dict.fromkeys(("ffn_gate", "ffn_up"), [INNER_WIDTH, WIDTH]) | {"ffn_down": [WIDTH, INNER_WIDTH]}
        shapes = {f"blk.{i}.{name}": shape for i in range(BLOCKS) for name, shape in shapes.items()}
        shapes |= dict.fromkeys(("token_embd", "output"), [VOCABULARY, WIDTH])
        shapes |= {"output_norm": [WIDTH], "rope_freqs": [HEAD_WIDTH // 2]} | (extra or {})

        writer = gguf.GGUFWriter(path, architecture)
        writer.add_block_count(BLOCKS)
        writer.add_context_length(CONTEXT)
        writer.add_embedding_length(WIDTH)
        writer.add_head_count(HEADS)
        writer.add_head_count_kv(KV_HEADS)
        writer.add_rope_freq_base(ROPE_BASE)
        writer.add_layer_norm_rms_eps(EPSILON)
        self.path, self.weights = path, {}
        for name, shape in shapes.items():
            is_matrix = len(shape) == 2
            values = random.normal(0, shape[1] ** -0.5, shape) if is_matrix else random.uniform(0.5, 1.5, shape)
            if is_matrix:
                values[1, :32] = 0  # a block whose step is zero
            stored_as = gguf.GGMLQuantizationType[kind if is_matrix else "F32"]
            stored = gguf.quantize(values.astype(np.float32), stored_as)
            writer.add_tensor(f"{name}.weight", stored, raw_dtype=stored_as)
            is_expanded = is_matrix and kind != "F32" and (name == "token_embd" or kind not in ("Q4_0", "Q8_0"))
            values = gguf.dequantize(stored, stored_as)
            self.weights[name] = np.float64(np.float16(values) if is_expanded else values)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()

    def logits(self, tokens):
        """After each token."""
        w, count = self.weights, len(tokens)
        frequencies = ROPE_BASE ** -(np.arange(0, HEAD_WIDTH, 2) / HEAD_WIDTH) / w["rope_freqs"]
        turns = np.exp(1j * np.arange(count)[:, None, None] * frequencies)

        def norm(x, name):
            return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON) * w[name]

        x = w["token_embd"][tokens]
        for block in (f"blk.{i}." for i in range(BLOCKS)):
            y = norm(x, block + "attn_norm")
            q, k, v = ((y @ w[f"{block}attn_{part}"].T).reshape(count, -1, HEAD_WIDTH) for part in "qkv")
            q, k = ((z.view(complex) * turns).view(float) for z in (q, k))
            k, v = (z.repeat(HEADS // KV_HEADS, 1) for z in (k, v))
            scores = np.tril(np.exp(np.einsum("ihd,jhd->hij", q, k) / HEAD_WIDTH**0.5))
            y = np.einsum("hij,jhd->ihd", scores / scores.sum(-1, keepdims=True), v).reshape(count, -1)
            x = x + y @ w[block + "attn_output"].T
            y = norm(x, block + "ffn_norm")
            gate, up = y @ w[block + "ffn_gate"].T, y @ w[block + "ffn_up"].T
            x = x + gate / (1 + np.exp(-gate)) * up @ w[block + "ffn_down"].T
        return norm(x, "output_norm") @ w["output"].T


@pytest.fixture
def convert(run, root, tmp_path):
    """Makes a TinyLlama, and converts it into its `folder`."""

    def converted(*arguments, status=0, **options):
        llama = TinyLlama(tmp_path / "tiny.gguf", *arguments, **options)
        llama.folder = tmp_path / "tiny"
        command = (sys.executable, root / "tools/convert_gguf.py", llama.path, llama.folder)
        llama.messages = run(*command, status=status).stderr
        return llama

    return converted

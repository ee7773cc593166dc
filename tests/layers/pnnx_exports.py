"""Converts PyTorch models with pnnx, and compares Tessera's results with PyTorch's.

It downloads about 500 MB of weights, and needs packages that the project's environment lacks:

    pip install torch timm transformers ultralytics pnnx
    python tests/layers/pnnx_exports.py build/bin/tessera build/exports
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pnnx
import timm
import torch
import transformers
from ultralytics.nn.tasks import DetectionModel

Example = tuple[torch.nn.Module, torch.Tensor]

# Options of `tessera run`, and the relative error allowed.
MODES = {"cpu": (["--cpu"], 1e-4), "gpu-fp32": (["--fp32"], 1e-4), "gpu": ([], 1e-2)}


class FirstOutput(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.model(x)[0]


def resnet18() -> Example:
    return timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True), torch.randn(2, 3, 224, 224)


def vit() -> Example:
    model = transformers.AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return FirstOutput(model), torch.randn(1, 3, 224, 224)


def minilm() -> Example:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    sentences = ["The cat sat on the mat all day.", "A dog ran in the park all night."]
    tokens = transformers.AutoTokenizer.from_pretrained(name)(sentences, return_tensors="pt")["input_ids"]
    return FirstOutput(transformers.AutoModel.from_pretrained(name)), tokens


def yolo11n() -> Example:
    """With random weights. Its batch norms are fitted to the input, or the signal would fade before the head."""
    model = DetectionModel("yolo11n.yaml", verbose=False)
    pictures = torch.rand(2, 3, 320, 320)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            torch.nn.init.constant_(module.weight, 0.5)
    model.train()(pictures)
    return FirstOutput(model), pictures


EXAMPLES: list[Callable[[], Example]] = [resnet18, vit, minilm, yolo11n]


@torch.no_grad()
def export(example: Callable[[], Example], folder: Path) -> None:
    """Traces one item. The input that is saved may be a batch."""
    torch.manual_seed(0)
    model, x = example()
    model.eval()
    # Before tracing, since YOLO makes its anchors on the first run in a way that pnnx cannot convert.
    expected = model(x)
    model(x[:1])
    folder.mkdir(parents=True, exist_ok=True)
    pnnx.export(model, str(folder / "model.pt"), (x[:1],), fp16=False, check_trace=False)
    # Embed reads the bits of its input as int32.
    np.save(folder / "input.npy", x.numpy() if x.is_floating_point() else x.int().numpy().view(np.float32))
    np.save(folder / "expected.npy", expected.numpy())


def error_of(tessera: Path, folder: Path, options: list[str]) -> float:
    command = [tessera, "run", folder / "model.ncnn.param", folder / "input.npy", "--batched", "--out", folder]
    report = json.loads(subprocess.check_output([*command, "--json", *options]))
    actual, expected = np.load(report["outputs"][0]["file"]), np.load(folder / "expected.npy")
    assert actual.shape == expected.shape, f"{actual.shape} should be {expected.shape}"
    # Row by row, or YOLO's coordinates would drown its scores.
    return float(np.max(np.linalg.norm(actual - expected, axis=-1) / np.linalg.norm(expected, axis=-1)))


def main() -> int:
    examples = {example.__name__: example for example in EXAMPLES}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tessera", type=Path, help="the command-line tool")
    parser.add_argument("folder", type=Path, help="where the converted models are kept between runs")
    parser.add_argument("--only", nargs="+", choices=examples, default=list(examples))
    arguments = parser.parse_args()

    failures = 0
    for name in arguments.only:
        folder = arguments.folder.resolve() / name
        if not (folder / "expected.npy").exists():
            export(examples[name], folder)
        for mode, (options, tolerance) in MODES.items():
            error = error_of(arguments.tessera, folder, options)
            passed = error < tolerance
            failures += not passed
            print(f"{name:10} {mode:9} {error:.1e} {'' if passed else 'FAILED'}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

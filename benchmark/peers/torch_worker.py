"""Times PyTorch: fp16, channels-last, torch.compile, and one CUDA graph that includes both copies."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from torch import Tensor

from . import torch_graph
from .worker import Array, Case, Channel, milliseconds, warm_up

Model = Callable[[Tensor], list[Tensor]]


@torch.no_grad()
def time_model(model: Model, image: Array, device: str, rounds: int) -> tuple[list[float], list[Array]]:
    """Milliseconds from a pageable host input to host outputs, and the last outputs."""
    on_gpu = device == "cuda"
    staged = torch.empty(image.shape, pin_memory=on_gpu)
    x = torch.tensor(image, device=device)
    results = [torch.empty(y.shape, pin_memory=on_gpu) for y in model(x)]

    def run() -> None:
        x.copy_(staged, non_blocking=True)
        for result, y in zip(results, model(x), strict=True):
            result.copy_(y, non_blocking=True)

    replay: Callable[[], None] = run
    wait: Callable[[], None] = torch.cpu.synchronize
    if on_gpu:
        for _ in range(3):
            run()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            run()
        replay, wait = graph.replay, torch.cuda.current_stream().synchronize
    staged_array = staged.numpy()

    def infer() -> None:
        staged_array[...] = image
        replay()
        wait()

    warm_up(infer)
    return [milliseconds(infer) for _ in range(rounds)], [result.numpy() for result in results]


def main() -> None:
    channel = Channel()
    job = channel.receive()
    case, device = Case.load(Path(job["cases"][0])), job["torch_device"]
    (image,) = case.inputs.values()

    def load(wanted: list[str]) -> Model:
        weights = torch_graph.Weights(case.folder / "model.bin", device)
        return torch_graph.load(case.folder / "model.param", weights, wanted)

    with torch.no_grad():
        inner = load(list(case.gains))(torch.tensor(image, device=device))
        error = case.error({name: y.cpu().numpy() for name, y in zip(case.gains, inner, strict=True)})
        model = torch.compile(load(case.outputs), fullgraph=True, dynamic=False)
        # Changing this later would have the model compiled again.
        torch.backends.cudnn.benchmark = True
        model(torch.tensor(image, device=device))
    channel.send(device=torch.cuda.get_device_name() if device == "cuda" else device)

    channel.receive()
    # cuDNN's choices so far were made while other workers shared the GPU. PyTorch keeps them by thread, so a new
    # thread chooses again.
    with ThreadPoolExecutor(1) as thread:
        times, results = thread.submit(time_model, model, image, device, len(job["rounds"])).result()
    channel.send(ms=times, error=max(error, case.error(dict(zip(case.outputs, results, strict=True)))))
    channel.wait_for_the_end()


if __name__ == "__main__":
    main()

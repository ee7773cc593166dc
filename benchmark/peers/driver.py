"""Prepares many workers at once, and then times them one at a time.

A worker is sent a job as a line of JSON, and answers when it has loaded, compiled and checked its models. It then
waits for another line, runs the job's rounds, and answers with their times.
"""

import argparse
import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .results import Results

# A step is a case's number and an input width, or None for its own. The steps of a stage may overlap, and a round is
# stages that follow one another.
Round = list[list[tuple[int, int | None]]]
ONE_RUN: Round = [[(0, None)]]
BENCHMARK_FOLDER = Path(__file__).resolve().parent.parent
SECONDS_KEPT_FOR_EACH_TIMING = 1.0


@dataclass
class Task:
    row: str
    peer: str
    cases: list[Path]
    rounds: list[Round]
    preparation: list[Round] = field(default_factory=lambda: [ONE_RUN])
    threads: int = 1
    matrices: bool = True
    environment: dict[str, str] = field(default_factory=dict)
    # Whether the figure is the time to the first result, in place of the rounds' times.
    times_start: bool = False


class Worker:
    def __init__(self, task: Task, arguments: argparse.Namespace, log: Path) -> None:
        self.task, self.log = task, log
        path = [BENCHMARK_FOLDER, *sys.path]
        # Workers already fill the cores between them.
        environment = {"TORCHINDUCTOR_COMPILE_THREADS": "2", "OPENBLAS_NUM_THREADS": "1", **os.environ}
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "peers.torch_worker" if task.peer == "torch" else "peers.vulkan_worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=environment | task.environment | {"PYTHONPATH": os.pathsep.join(map(str, path))},
                process_group=0,
            )
        self.job = vars(task) | {"gpu": arguments.gpu, "torch_device": arguments.torch_device}
        self.answers: dict[str, Any] = {}

    def ask(self, message: object, deadline: float) -> None:
        """Adds the answer to `answers`, or stops the worker and adds a failure."""
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), json.dumps(message, default=str).encode() + b"\n")
        if not select.select([self.process.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
            self.answers["failure"] = "out of time"
        elif line := self.process.stdout.readline():
            self.answers |= json.loads(line)
            return
        else:
            last_words = self.log.read_text(errors="replace").strip().splitlines()[-1:]
            self.answers["failure"] = f"{''.join(last_words)[:200]} (exit status {self.process.wait()})"
        self.stop()

    def stop(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def make_parser(description: str | None, peers: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", nargs="+", choices=peers, default=peers, help="who runs [all]")
    parser.add_argument("--loops", type=int, default=100, help="timings of each [100]")
    parser.add_argument("--gpu", type=int, default=0, help="the Vulkan device [0]")
    parser.add_argument("--torch-device", default="cuda", help=argparse.SUPPRESS)
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="workers that prepare at once [all cores]")
    parser.add_argument("--budget", type=float, default=3600, metavar="SECONDS", help="stop after this long [3600]")
    parser.add_argument("--out", type=Path, metavar="STEM", help="keep STEM.jsonl and STEM.md up to date")
    return parser


class Driver:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.arguments, self.scratch = arguments, scratch
        self.deadline = time.monotonic() + arguments.budget
        self.results = Results(arguments.out)

    def export(self, words: list[str]) -> dict[str, Path]:
        """The cases that benchncnn's arguments select, by their model and input."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        self.results.is_complete &= subprocess.run(["benchncnn", *words, f"export={folder}"]).returncode == 0
        files = sorted(folder.glob("*/case.json"), key=lambda file: int(file.parent.name))
        return {"{model} ({input})".format_map(json.loads(file.read_bytes())): file.parent for file in files}

    def run(self, tasks: list[Task]) -> None:
        # A driver allows only so many processes at once.
        wave = 2 * self.arguments.jobs
        for first in range(0, len(tasks), wave):
            self._run_wave(tasks[first : first + wave])

    def _run_wave(self, tasks: list[Task]) -> None:
        ready_by = self.deadline - SECONDS_KEPT_FOR_EACH_TIMING * len(tasks)
        workers: dict[int, Worker] = {}

        def prepare(i: int) -> None:
            if time.monotonic() < ready_by:
                workers[i] = Worker(tasks[i], self.arguments, self.scratch / f"worker{i}.log")
                workers[i].ask(workers[i].job, ready_by)

        def stop_all() -> None:
            for worker in list(workers.values()):
                worker.stop()

        with contextlib.ExitStack() as cleanup:
            pool = cleanup.enter_context(ThreadPoolExecutor(self.arguments.jobs))
            cleanup.callback(stop_all)
            cleanup.callback(pool.shutdown, wait=False, cancel_futures=True)
            list(pool.map(prepare, range(len(tasks))))
            for i, task in enumerate(tasks):
                if i in workers and "failure" not in workers[i].answers:
                    workers[i].ask("go", self.deadline)
                if i in workers and task.times_start:
                    # Caches may be saved as the process ends.
                    workers[i].process.communicate()
                answers: dict[str, Any] = workers[i].answers if i in workers else {"failure": "out of time"}
                if task.times_start and "ms" in answers:
                    answers["ms"] = [answers["start_ms"]]
                self.results.add(task.row, task.peer, answers)


@contextlib.contextmanager
def driving(arguments: argparse.Namespace) -> Iterator[Driver]:
    """Prints the table at the end, and exits with 1 unless Tessera ran everything and was right."""
    with tempfile.TemporaryDirectory() as scratch:
        driver = Driver(arguments, Path(scratch))
        yield driver
    print(driver.results.markdown())
    sys.exit(0 if driver.results.is_complete else 1)

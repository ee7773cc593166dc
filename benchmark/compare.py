#!/usr/bin/env python3
"""Times Tessera, the ncnn wheel and PyTorch on CUDA side by side, and prints a Markdown table.

All get the same graph, weights and input, and each is checked against Tessera's CPU path. For example:

    ./dev exec benchmark/compare.py --peers tessera ncnn
    ./dev exec benchmark/compare.py models=zoo 'only=resnet50 batch=32' 'param=my.param shape=[640,640,3]'
    ./dev exec benchmark/compare.py 'models=zoo matrices=0'
"""

import shlex
from concurrent.futures import ThreadPoolExecutor

from peers.driver import ONE_RUN, Task, driving, make_parser


def main() -> None:
    parser = make_parser(__doc__, ["tessera", "ncnn", "torch"])
    parser.add_argument("models", nargs="*", default=[""], help="benchncnn's arguments [its built-in networks]")
    parser.add_argument("--torch-only", metavar="NAME,...", help="the models for PyTorch, which compiles slowly [all]")
    arguments = parser.parse_args()

    with driving(arguments) as driver:
        with ThreadPoolExecutor() as pool:
            groups = list(pool.map(driver.export, map(shlex.split, arguments.models)))
        rounds = [ONE_RUN] * arguments.loops
        tasks = []
        for words, group in zip(arguments.models, groups, strict=True):
            matrices = "matrices=0" not in shlex.split(words)
            peers = [peer for peer in arguments.peers if matrices or peer != "torch"]
            for row, folder in group.items():
                name = row if matrices else f"{row} without matrices"
                tasks += [Task(name, peer, [folder], rounds, matrices=matrices) for peer in peers]

        driver.run([task for task in tasks if task.peer != "torch"])
        names = tuple(f"{name} (" for name in arguments.torch_only.split(",")) if arguments.torch_only else ""
        driver.run([task for task in tasks if task.peer == "torch" and task.row.startswith(names)])


if __name__ == "__main__":
    main()

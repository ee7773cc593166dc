#!/usr/bin/env python3
"""Times a new process from loading the library to its first result, on Tessera and the ncnn wheel.

Each runs with empty caches, its own and the driver's, and then with what that left. Starting Python is not counted.
"""

import shlex

from peers.driver import ONE_RUN, Task, driving, make_parser

CACHE_VARIABLES = ("TESSERA_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR", "XDG_CACHE_HOME")


def main() -> None:
    parser = make_parser(__doc__, ["tessera", "ncnn"])
    parser.add_argument("model", nargs="?", default="only=resnet50", help="benchncnn's arguments [only=resnet50]")
    arguments = parser.parse_args()

    with driving(arguments) as driver:
        for name, case in driver.export(shlex.split(arguments.model)).items():
            for peer in arguments.peers:
                caches = case / f"{peer}-caches"
                caches.mkdir()
                environment = dict.fromkeys(CACHE_VARIABLES, str(caches))
                for state in ("cold", "warm", "warm again"):
                    task = Task(f"{name}, {state}", peer, [case], [ONE_RUN], environment=environment, times_start=True)
                    driver.run([task])


if __name__ == "__main__":
    main()

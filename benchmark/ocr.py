#!/usr/bin/env python3
"""Times PP-OCRv5's networks on Tessera and the ncnn wheel, where no line has a width that was seen before.

The ncnn wheel holds Python's lock while it runs, so only Tessera's lines overlap in the last row.
"""

import random
from pathlib import Path

from peers.driver import ONE_RUN, Round, Task, driving, make_parser

LINES_ON_A_PAGE = 20
PAGES = 15
RECOGNISE, DETECT = 0, 1


def main() -> None:
    parser = make_parser(__doc__, ["tessera", "ncnn"])
    parser.add_argument("detector", type=Path, help="a .param file; without a .bin beside it, weights are made up")
    parser.add_argument("recogniser", type=Path, help="likewise, but on made-up weights ncnn fails the check")
    parser.add_argument("--threads", type=int, default=4, help="lines in flight at once [4]")
    arguments = parser.parse_args()
    pages, loops = min(PAGES, arguments.loops), arguments.loops

    def new_widths(least: int, most: int) -> list[tuple[int, int | None]]:
        """Each width once, the widest first, since it sizes what is allocated."""
        widths = random.Random(0).sample(range(least, most), most - least)
        return [(RECOGNISE, width) for width in (most, *widths)]

    # About the 320 pixels that the model was trained on, and the longer lines of a page.
    lines: list[Round] = [[[step]] for step in new_widths(160, 480)]
    steps = new_widths(64, 960)
    page_rounds: list[Round] = [
        [[(DETECT, None)], steps[i * LINES_ON_A_PAGE : (i + 1) * LINES_ON_A_PAGE]] for i in range(3 + pages)
    ]

    with driving(arguments) as driver:
        detector = list(driver.export([f"param={arguments.detector}", "shape=960,736,3"]).values())
        recogniser = list(driver.export([f"param={arguments.recogniser}", "shape=320,48,3"]).values())
        if not (detector and recogniser):
            parser.exit(1)
        page = f"page of {LINES_ON_A_PAGE} lines"
        rows = [
            ("detection, 960 x 736", detector, [ONE_RUN] * loops, [ONE_RUN], 1),
            ("line of a new width", recogniser, lines[20 : 20 + loops], lines[:20], 1),
            (page, recogniser + detector, page_rounds[3:], page_rounds[:3], 1),
            (
                f"{page}, {arguments.threads} threads",
                recogniser + detector,
                page_rounds[3:],
                page_rounds[:3],
                arguments.threads,
            ),
        ]
        driver.run(
            [
                Task(row, peer, cases, rounds, first, threads)
                for row, cases, rounds, first, threads in rows
                for peer in arguments.peers
            ]
        )


if __name__ == "__main__":
    main()

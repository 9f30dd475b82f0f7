"""The aggregators beside crowd-kit, peerannot and cleanlab: results/bench/bench.csv and bench.png.

Our methods are measured anew each time. The peers are slow, so their results are stored as they
come, and an interrupted run resumes. The method and the figures are in docs/benchmarks.md.
"""

import argparse
import shutil

import accuracy
import pandas as pd
import scale
import speed
from harness import OUT, WORK, peers_python

from waum.files import write_text

PARTS = {  # `scale` is first, while this process is small: see `scale.prepare`
    "scale": scale.measure,
    "speed": speed.measure,
    "accuracy": accuracy.measure,
    "simulated": accuracy.simulated,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"{', '.join(PARTS)} (default: all); or prepare or report, which measure nothing",
    )
    parser.add_argument("--fresh", action="store_true", help="run the peers again too")
    options = parser.parse_args()
    if unknown := set(options.parts) - {*PARTS, "prepare", "report"}:
        parser.error(f"there is no part {min(unknown)!r}")
    if "prepare" in options.parts:
        peers_python()
        scale.prepare()
    for part in [part for part in PARTS if part in (options.parts or PARTS)]:
        print(f"Measuring: {part}", flush=True)
        if options.fresh:
            shutil.rmtree(WORK / part, ignore_errors=True)
        rows = pd.DataFrame({"part": part} | row for row in PARTS[part]())
        write_text(WORK / f"{part}.csv", rows.to_csv(index=False))
    if done := [path for part in PARTS if (path := WORK / f"{part}.csv").is_file()]:
        import summary

        table = pd.concat(map(pd.read_csv, done))
        write_text(OUT / "bench.csv", table.to_csv(index=False, float_format="%.8g"))
        summary.show(table)
        summary.plot(table, OUT / "bench.png")
        print(f"Wrote bench.csv and bench.png in {OUT}")


if __name__ == "__main__":
    main()

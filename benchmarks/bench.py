"""What `bench` adds to each job: python benchmarks/bench.py [JOBS] [WORKERS]"""

import sys
import tempfile
from pathlib import Path

import exactree
from harness import print_header, print_row, run_command


def timed_batch(folder, workers):
    command = ["bench", "instances", "--out", "out", "--measure", "depth", "--workers", workers]
    seconds, _ = run_command(*command, folder=folder)
    return seconds


def main(jobs=10_000, workers=2):
    with tempfile.TemporaryDirectory() as folder:
        (instances := Path(folder, "instances")).mkdir()
        for seed in range(jobs):
            exactree.generate("random-table", rows=8, n=4, seed=seed, out=instances / f"{seed}.csv")
        exactree.solve(instances / "0.csv")  # Compiles the kernels, if that is still to do.
        seconds, resuming = timed_batch(folder, workers), timed_batch(folder, workers)
        records = exactree.bench(instances, Path(folder, "out"), measures=["depth"]).records
    solving = sum(record["seconds"] for record in records)
    print_header(
        "jobs", "workers", "seconds", "of which solving", "overhead, ms a job", "run again"
    )
    overhead = 1000 * (seconds * workers - solving) / jobs
    print_row(jobs, workers, seconds, solving / workers, overhead, resuming)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Time srcpatch's commands at a usual size and at ten times it.

    python benchmarks/scale.py [--only NAME,...] [--rounds 3]

It needs no network, and 3 GB of room in the temporary folder.
"""

from __future__ import annotations

import argparse
import io
import os
import random
import statistics
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from speed import BIN, Cost, measure

MEGABYTE = 10**6


def patched_files(folder: Path, count: int) -> list[str]:
    with (folder / "all.patch").open("w") as patch:
        for number in range(count):
            name = f"part{number // 100}/file{number}.py"
            (folder / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "tree" / name).write_text("one\ntwo\n")
            patch.write(f"--- a/{name}\n+++ b/{name}\n@@ -1,2 +1,2 @@\n one\n-two\n+three\n")
    return ["apply", "all.patch", "-C", "tree"]


def offset_hunks(folder: Path, count: int) -> list[str]:
    """Upstream has added a line before each hunk, so each is at another offset."""
    (folder / "tree").mkdir()
    (folder / "tree/big.py").write_text("".join(f"new\na{n}\nb{n}\nc{n}\n" for n in range(count)))
    hunks = (
        f"@@ -{3 * n + 1},3 +{3 * n + 1},3 @@\n a{n}\n-b{n}\n+B{n}\n c{n}\n" for n in range(count)
    )
    (folder / "all.patch").write_text("--- a/big.py\n+++ b/big.py\n" + "".join(hunks))
    return ["apply", "all.patch", "-C", "tree"]


def source(folder: Path, megabytes: int) -> list[str]:
    block = random.Random(0).randbytes(MEGABYTE // 2).hex().encode()
    files = {"PKG-INFO": b"Name: big\nVersion: 1.0\n", "setup.py": b""}
    files |= {f"data/{number}.txt": block for number in range(megabytes)}
    with tarfile.open(folder / "big-1.0.tar.gz", "w:gz", compresslevel=1) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(f"big-1.0/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return ["source", "./big-1.0.tar.gz", "-o", "tree", "--python", sys.executable]


def log(folder: Path, megabytes: int) -> list[str]:
    lines = (
        "[12/900] /usr/local/cuda/bin/nvcc -O3 -I/usr/include -c kernels/sum.cu -o sum.o\n"
        "sum.cu:10:5: \x1b[35mwarning:\x1b[0m unused variable 'error' [-Wunused-variable]\n"
    )
    with (folder / "build.log").open("w") as file:
        for _ in range(megabytes):
            file.write(lines * (MEGABYTE // len(lines)))
        file.write("nvcc fatal   : Unsupported gpu architecture 'compute_61'\n")
    return ["explain", "build.log"]


def varied_log(folder: Path, megabytes: int) -> list[str]:
    """No two lines are alike."""
    lines = (
        "[{0}/900] /usr/local/cuda/bin/nvcc -O3 -I/usr/include -c kernels/sum{0}.cu -o sum{0}.o\n"
        "sum{0}.cu:{0}:5: \x1b[35mwarning:\x1b[0m unused variable 'error{0}' [-Wunused-variable]\n"
    )
    with (folder / "build.log").open("w") as file:
        while (size := file.tell()) < megabytes * MEGABYTE:
            file.writelines(map(lines.format, range(size, size + 1000)))
        file.write("nvcc fatal   : Unsupported gpu architecture 'compute_61'\n")
    return ["explain", "build.log"]


def patch_sets(folder: Path, count: int) -> list[str]:
    for number in range(count):
        place = folder / f"patches/package{number}/1.0"
        place.mkdir(parents=True)
        (place / "patchset.toml").write_text('summary = "A fix"\n[build]\nrequires = ["numpy"]\n')
        (place / "0001.patch").write_text("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n")
    return ["list"]


WORK: dict[str, tuple[Callable[[Path, int], list[str]], int]] = {
    "patched-files": (patched_files, 2000),
    "offset-hunks": (offset_hunks, 2000),
    "source-megabytes": (source, 100),
    "log-megabytes": (log, 10),
    "varied-log-megabytes": (varied_log, 10),
    "patch-sets": (patch_sets, 100),
}


def one_round(name: str, size: int) -> Cost:
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        env = {**os.environ, "SRCPATCH_CACHE_DIR": str(folder / "cache")}
        return measure([BIN / "srcpatch", *WORK[name][0](folder, size)], folder, env)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", default=",".join(WORK), help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print("| Work | Usual size | Time | Memory | Time at ten times | Memory at ten times |")
    print("|---|---|---|---|---|---|")
    for name in args.only.split(","):
        size, cells = WORK[name][1], []
        for factor in (1, 10):
            costs = [one_round(name, size * factor) for _ in range(args.rounds)]
            cells.append(f"{statistics.median(it.seconds for it in costs):.1f} s")
            cells.append(f"{statistics.median(it.peak_megabytes for it in costs):.0f} MB")
        print(f"| {name} | {size:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""benchmark.py XLA_DIR [--runs N] [--only WORD]: times sdkpack beside its peers on real XLA, and prints a table.

Each round runs every command once, so that a slow minute hits both sides. Needs what xla-baseline needs.
"""

import argparse
import filecmp
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

REPO = Path(__file__).resolve().parent.parent
PLAN = 'sdkpack plan "$REPO/manifests/xla.toml" --root "$XLA"'
PACK = 'sdkpack pack "$REPO/manifests/xla.toml" --root "$XLA" --no-check --jobs 2 --out "$OUT"'
BASELINE = '"$REPO/scripts/xla-baseline" {} "$XLA" "$OUT"'
CHANGED = """--set package.version=0.10.1 --set "headers.overlay=['$WORK/overlay']" """
HEADER = "xla/shape.h"


@dataclass
class Job:
    command: str
    before: str = "true"
    seconds: list[float] = field(default_factory=list)
    peak_kib: int = 0
    archive_bytes: int = 0


def fetch(extension: str) -> tuple[Job, Job]:
    archive = f'"$WORK"/seed/*.{extension}'
    return (
        Job(f'SDKPACK_CACHE_DIR="$OUT" sdkpack fetch --url {archive} --sha256 "$(cut -c-64 {archive}.sha256)"'),
        Job(f'sha256sum {archive} && tar xf {archive} -C "$OUT"'),
    )


def comparisons() -> list[tuple[str, str, Job, Job]]:
    cold, pigz = Job(f"{PACK} --no-cache"), Job(BASELINE.format("pigz"))
    stripped = Job(f"{PACK} --no-cache --set library.symbols=strip")
    zstd = Job(f"""{PACK} --no-cache --set 'archive.formats=["tar.zst"]'""")
    repack = Job(f"{PACK} {CHANGED}", before='rm -rf "$WORK/cache" && cp -R "$WORK/warm" "$WORK/cache"')
    return [
        ("Cold tar.gz", "pigz", cold, pigz),
        ("Cold tar.gz, stripped", "pigz, stripped", stripped, Job("STRIP=1 " + BASELINE.format("pigz"))),
        ("Cold tar.gz", "genrule", cold, Job(BASELINE.format("genrule"))),
        ("Cold tar.zst", "zstd", zstd, Job(BASELINE.format("zstd"))),
        ("Repack, with a header and the version changed", "pigz", repack, pigz),
        ("plan", "g++ -M", Job(PLAN), Job(BASELINE.format("closure"))),
        ("fetch of a local tar.gz", "sha256sum, tar", *fetch("tar.gz")),
    ]


def run(script: str, out: Path) -> tuple[float, int]:
    """Gives the wall time, and the peak memory of the largest process in KiB."""
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        child = subprocess.Popen(["bash", "-ec", script], env=os.environ | {"OUT": str(out)}, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        if status != 0:
            log.seek(0)
            sys.exit(f"{script}\n{log.read().decode()}")
    return seconds, usage.ru_maxrss


def prepare(work: Path, xla: Path) -> None:
    changed = work / "overlay" / HEADER
    changed.parent.mkdir(parents=True)
    changed.write_text((xla / "tensorflow/include" / HEADER).read_text() + "// changed\n")
    run(f'{PACK} && mv "$WORK/cache" "$WORK/warm"', work / "seed")
    run(f"{PACK} {CHANGED} --no-cache", work / "cold")


def measure(job: Job, work: Path) -> None:
    out = work / "out"
    out.mkdir()
    # Both sides start with the input in memory, and with nothing left to write.
    run(f'{job.before}; find "$XLA" "$WORK/seed" -type f -exec cat {{}} + >/dev/null; sync', out)
    seconds, peak_kib = run(job.command, out)
    print(f"{seconds:7.2f} s  {job.command}", file=sys.stderr)
    job.seconds.append(seconds)
    job.peak_kib = max(job.peak_kib, peak_kib)
    for archive in [*out.glob("*.tar.gz"), *out.glob("*.tar.zst")]:
        job.archive_bytes = archive.stat().st_size
        if CHANGED in job.command and not filecmp.cmp(archive, work / "cold" / archive.name, shallow=False):
            sys.exit("the repack differs from a cold pack")
    shutil.rmtree(out)


def row(name: str, peer_name: str, ours: Job, peer: Job) -> str:
    own, other = statistics.median(ours.seconds), statistics.median(peer.seconds)
    size = ""
    if ours.archive_bytes:
        size = f"{ours.archive_bytes / 1e6:.1f} MB ({ours.archive_bytes / peer.archive_bytes - 1:+.1%})"
    memory = f"{ours.peak_kib // 1024} MiB ({peer.peak_kib // 1024})"
    return f"| {name} | {own:.2f} s | {peer_name} | {other:.1f} s | {other / own:.1f}x | {size} | {memory} |"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("xla", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="only the rows whose work or peer holds this word")
    arguments = parser.parse_args()
    subprocess.run(["cargo", "build", "--release"], cwd=REPO, check=True)
    rows = [each for each in comparisons() if arguments.only in each[0] + each[1]]
    jobs = {id(job): job for each in rows for job in each[2:]}.values()
    with tempfile.TemporaryDirectory() as folder:
        work, xla = Path(folder), arguments.xla.resolve()
        path = f"{os.environ.get('CARGO_TARGET_DIR', REPO / 'target')}/release:{os.environ['PATH']}"
        os.environ.update(REPO=str(REPO), XLA=str(xla), WORK=folder, SDKPACK_CACHE_DIR=f"{work}/cache", PATH=path)
        prepare(work, xla)
        for _ in range(arguments.runs):
            for job in jobs:
                measure(job, work)
    print("| Work | sdkpack | Peer | Peer's time | Speed | Archive (against the peer's) | Peak memory (the peer's) |")
    print("| --- " * 7 + "|")
    print("\n".join(row(*each) for each in rows))


main()

#!/usr/bin/env python3
"""benchmark.py XLA_DIR [OPTIONS]: times sdkpack beside its peers on real XLA, and prints a table.

Each round runs every command once, so that a slow minute hits both sides. Needs what xla-baseline needs, and micromamba
to get g++ 14 from conda-forge. `--only Checked` gives the three rows with the check, which need libclang.
`--only Unchecked` gives the other packs, and `--only Fitted` what fitting in place costs and saves.
"""

import argparse
import filecmp
import json
import os
import resource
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
PACK = 'sdkpack pack "$REPO/manifests/xla.toml" --root "$XLA" --jobs 2 --out "$OUT" --no-check'
BASELINE = '"$REPO/scripts/xla-baseline" {} "$XLA" "$OUT"'
CHANGED = """--set package.version=0.10.1 --set "headers.overlay=['$WORK/overlay']" """
HEADER = "xla/shape.h"
LIBRARY = "tensorflow/libtensorflow_cc.so.2"


@dataclass
class Job:
    command: str
    before: str = "true"
    after: str = "true"
    checked: bool = False
    seconds: list[float] = field(default_factory=list)
    peak_kib: int = 0
    archive_bytes: int = 0


@dataclass
class Row:
    work: str
    peer_name: str
    ours: Job
    peer: Job

    def mentions(self, words: list[str]) -> bool:
        return any(word in self.work + self.peer_name for word in words)


def fetch(extension: str) -> tuple[Job, Job]:
    archive = f'"$WORK"/seed/*.{extension}'
    return (
        Job(f'SDKPACK_CACHE_DIR="$OUT" sdkpack fetch --url {archive} --sha256 "$(cut -c-64 {archive}.sha256)"'),
        Job(f'sha256sum {archive} && tar xf {archive} -C "$OUT"'),
    )


def unchecked_rows(pigz: Job) -> list[Row]:
    cold = Job(f"{PACK} --no-cache")
    stripped = Job(f"{PACK} --no-cache --set library.symbols=strip")
    zstd = Job(f"""{PACK} --no-cache --set 'archive.formats=["tar.zst"]'""")
    repack = Job(f"{PACK} {CHANGED}", before='rm -rf "$WORK/cache" && cp -R "$WORK/warm" "$WORK/cache"')
    return [
        Row("Unchecked, cold tar.gz", "pigz", cold, pigz),
        Row("Unchecked, cold tar.gz, stripped", "pigz, stripped", stripped, Job("STRIP=1 " + BASELINE.format("pigz"))),
        Row("Unchecked, cold tar.gz", "genrule", cold, Job(BASELINE.format("genrule"))),
        Row("Unchecked, cold tar.zst", "zstd", zstd, Job(BASELINE.format("zstd"))),
        Row("Unchecked, a header and the version changed", "pigz", repack, pigz),
        Row("plan", "g++ -M", Job(PLAN), Job(BASELINE.format("closure"))),
        Row("fetch of a local tar.gz", "sha256sum, tar", *fetch("tar.gz")),
    ]


def checked_rows(pigz: Job) -> list[Row]:
    """The last two start from the cache that a cold pack leaves, and make one if that row has not run."""
    # The parsed API is reused only for the same tree, so all three read the copy that the last one changes.
    pack = 'sdkpack pack "$REPO/manifests/xla.toml" --root "$WORK/tree" --jobs 2 --out "$OUT"'
    empty_cache = '{ [ -d "$WORK/tree" ] || cp -RL "$XLA" "$WORK/tree"; } && rm -rf "$WORK/cache"'
    keep_cache = 'rm -rf "$WORK/checked" && mv "$WORK/cache" "$WORK/checked"'
    fill_cache = f'{empty_cache} && {pack} && rm "$OUT"/* && {keep_cache}'
    warm_cache = f'[ -d "$WORK/checked" ] || {{ {fill_cache}; }}; {empty_cache} && cp -R "$WORK/checked" "$WORK/cache"'
    cold = Job(pack, before=empty_cache, after=keep_cache, checked=True)
    version = Job(f"{pack} --set package.version=0.10.1", before=warm_cache, checked=True)
    # A rebuild moves all code after the change, so no compressed block may serve. An unchecked pack keeps just those.
    blocks = 'cd "$WORK/warm" && find . -type f ! -name CACHEDIR.TAG'
    drop_blocks = f'({blocks}) | (cd "$WORK/cache" && xargs rm -f)'
    rebuild = f'{warm_cache}; {drop_blocks}; printf x >>"$WORK/tree/{LIBRARY}"'
    library = Job(pack, before=rebuild, after=f'truncate -s -1 "$WORK/tree/{LIBRARY}"', checked=True)
    return [
        Row("Checked, cold", "pigz with its check", cold, Job("CHECK=1 " + BASELINE.format("pigz"))),
        Row("Checked, only the version changed", "pigz", version, pigz),
        Row("Checked, the library changed", "pigz", library, pigz),
    ]


def fitted_rows() -> list[Row]:
    """The peer of each is the SDK as it was built."""

    def with_sdk(exports: str, command: str) -> Job:
        sdk = f'"$WORK/{exports}"'
        archive = f"$({PACK} --set library.exports={exports})"
        unpack = f'mkdir {sdk} && tar xf "{archive}" -C {sdk} --strip-components=1 && rm "$OUT"/*'
        loader = 'cc -c "$REPO/src/prove/check/loader.c" -o "$WORK/loader.o" && cc "$WORK/loader.o" -o "$WORK/loader"'
        return Job(f"SDK={sdk}; {command}", before=f"[ -d {sdk} ] || {{ {unpack} && {loader}; }}")

    link = 'c++ -fuse-ld=bfd "$WORK/loader.o" $(pkg-config --libs "$SDK"/lib/pkgconfig/*.pc) -o "$OUT/program"'
    load = f'"$WORK/loader" "$SDK/lib/{Path(LIBRARY).name}"'
    cold = f"{PACK} --no-cache"
    return [
        Row("Fitted in place, cold tar.gz", "as built", Job(f"{cold} --set library.exports=headers"), Job(cold)),
        Row("Fitted in place, a link with GNU ld", "as built", with_sdk("headers", link), with_sdk("as-built", link)),
        Row("Fitted in place, dlopen", "as built", with_sdk("headers", load), with_sdk("as-built", load)),
    ]


def run(script: str, out: Path) -> tuple[float, resource.struct_rusage]:
    """Gives the wall time, and what the script and its children used."""
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        child = subprocess.Popen(["bash", "-ec", script], env=os.environ | {"OUT": str(out)}, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        if status != 0:
            log.seek(0)
            sys.exit(f"{script}\n{log.read().decode()}")
    return seconds, usage


def use_conda_gcc(version: str, work: Path) -> None:
    """Puts the compilers first on PATH, and none of the other programs that come with them."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    prefix = Path(os.environ.get("TOOLS_DIR", cache / "sdkpack-tools")).resolve() / f"gcc-{version}"
    if not (prefix / "bin/g++").exists():
        subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", f"gxx={version}"], check=True)
    (work / "bin").mkdir()
    for name in ["cc", "c++", "gcc", "g++"]:
        (work / "bin" / name).symlink_to(prefix / "bin" / name)
    os.environ["PATH"] = f"{work / 'bin'}:{os.environ['PATH']}"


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
    run(f'{job.before}; find "$XLA" "$WORK" -type f -exec cat {{}} + >/dev/null; sync', out)
    seconds, usage = run(job.command, out)
    print(f"{seconds:7.2f} s ({usage.ru_utime + usage.ru_stime:6.2f} s of processor time)  {job.command}", file=sys.stderr)
    job.seconds.append(seconds)
    job.peak_kib = max(job.peak_kib, usage.ru_maxrss)
    for archive in [*out.glob("*.tar.gz"), *out.glob("*.tar.zst")]:
        job.archive_bytes = archive.stat().st_size
        if CHANGED in job.command and not filecmp.cmp(archive, work / "cold" / archive.name, shallow=False):
            sys.exit("the repack differs from a cold pack")
    if job.checked:
        report = json.loads(next(out.glob("*.report.json")).read_text())
        if report["check"] != "passed":
            sys.exit("a step of the check did not run, so its time would flatter")
        steps = (f"{step['step']} {step['seconds']:.1f}" for step in report["steps"])
        print(f"{'':11}{', '.join(steps)}", file=sys.stderr)
    run(job.after, out)
    shutil.rmtree(out)


def table_line(row: Row) -> str:
    ours, peer = row.ours, row.peer
    own, other = statistics.median(ours.seconds), statistics.median(peer.seconds)
    size = ""
    if ours.archive_bytes:
        size = f"{ours.archive_bytes / 1e6:.1f} MB ({ours.archive_bytes / peer.archive_bytes - 1:+.1%})"
    memory = f"{ours.peak_kib // 1024} MiB ({peer.peak_kib // 1024})"
    return f"| {row.work} | {own:.2f} s | {row.peer_name} | {other:.2f} s | {other / own:.2f}x | {size} | {memory} |"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("xla", type=Path)
    parser.add_argument("--rounds", "--runs", type=int, default=3, help="how often each command runs")
    parser.add_argument("--only", nargs="+", default=[""], help="only the rows whose work or peer holds such a word")
    parser.add_argument("--skip", nargs="+", default=[], help="none of the rows whose work or peer holds such a word")
    parser.add_argument("--gcc", default="14", help="the version of conda-forge's GCC, or `host` for the one on PATH")
    arguments = parser.parse_args()
    subprocess.run(["cargo", "build", "--release"], cwd=REPO, check=True)
    pigz = Job(BASELINE.format("pigz"))
    all_rows = checked_rows(pigz) + unchecked_rows(pigz) + fitted_rows()
    rows = [row for row in all_rows if row.mentions(arguments.only) and not row.mentions(arguments.skip)]
    jobs = {id(job): job for row in rows for job in (row.ours, row.peer)}.values()
    with tempfile.TemporaryDirectory() as folder:
        work, xla = Path(folder), arguments.xla.resolve()
        path = f"{os.environ.get('CARGO_TARGET_DIR', REPO / 'target')}/release:{os.environ['PATH']}"
        os.environ.update(REPO=str(REPO), XLA=str(xla), WORK=folder, SDKPACK_CACHE_DIR=f"{work}/cache", PATH=path)
        for variable in ["CC", "CXX"]:
            os.environ.pop(variable, None)
        if arguments.gcc != "host":
            use_conda_gcc(arguments.gcc, work)
        print(subprocess.check_output(["g++", "--version"], text=True).splitlines()[0], file=sys.stderr)
        prepare(work, xla)
        for _ in range(arguments.rounds):
            for job in jobs:
                measure(job, work)
    print("| Work | sdkpack | Peer | Peer's time | Speed | Archive (against the peer's) | Peak memory (the peer's) |")
    print("| --- " * 7 + "|")
    print("\n".join(table_line(row) for row in rows))


main()

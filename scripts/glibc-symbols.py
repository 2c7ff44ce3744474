#!/usr/bin/env python3
"""glibc-symbols.py DIR: prints src/prove/audit/glibc_symbols.txt, from three releases of glibc that it installs in DIR.

Needs micromamba and nm.
"""

import os
import subprocess
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

Version = tuple[int, ...]
Symbols = dict[str, set[Version]]

LIBC, LIBM, PTHREAD = "libc.so.6", "libm.so.6", "libpthread.so.0"
MERGED_INTO_LIBC = [PTHREAD, "libdl.so.2", "librt.so.1", "libutil.so.1", "libanl.so.1", "libresolv.so.2"]
# The last release before symbols began to move into libc lies between the oldest and the newest.
OLDEST, BEFORE_MERGING, MERGED, NEWEST = (2, 17), (2, 28), (2, 34), (2, 39)


def spelled(version: Version) -> str:
    return ".".join(map(str, version))


def symbols_of(release: Version, library: str) -> Symbols:
    prefix = Path(sys.argv[1]) / spelled(release)
    if not prefix.exists():
        create = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge"]
        # The package asks for a host of its own release, though nothing of it is run here.
        host = os.environ | {"CONDA_OVERRIDE_GLIBC": spelled(NEWEST)}
        subprocess.run([*create, f"sysroot_linux-64={spelled(release)}"], env=host, stdout=sys.stderr, check=True)
    path = prefix / "x86_64-conda-linux-gnu/sysroot/lib64" / library
    symbols: Symbols = defaultdict(set)
    for line in subprocess.check_output(["nm", "-D", "--defined-only", str(path)], text=True).splitlines():
        name, _, version = line.split()[-1].replace("@@", "@").partition("@GLIBC_")
        if version[:1].isdigit():
            symbols[name].add(tuple(map(int, version.split("."))))
    return symbols


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    names: dict[tuple[str, Version], list[str]] = defaultdict(list)
    oldest_libc, unmerged_libc = symbols_of(OLDEST, LIBC), symbols_of(BEFORE_MERGING, LIBC)
    former_homes = {library: symbols_of(BEFORE_MERGING, library) for library in MERGED_INTO_LIBC}
    for name, versions in symbols_of(NEWEST, LIBC).items():
        if name in oldest_libc:
            continue
        homes = [home for home, symbols in former_homes.items() if name in symbols]
        if name in unmerged_libc:
            since = min((version for version in versions if version > OLDEST), default=BEFORE_MERGING)
        elif homes:
            since = min((version for version in versions if version > BEFORE_MERGING), default=MERGED)
        elif MERGED in versions and min(versions) < MERGED:
            # Only libpthread still got new functions in those years.
            since, homes = MERGED, [PTHREAD]
        else:
            since = min(versions)
        names[LIBC, since].append(name)
        for home in homes:
            names[home, max(min(versions), OLDEST)].append(name)
    for name, versions in symbols_of(NEWEST, LIBM).items():
        if min(versions) > OLDEST and name not in oldest_libc:
            names[LIBM, min(versions)].append(name)

    print("# Written by scripts/glibc-symbols.py. Each line has a library, a release of glibc, and symbols that the")
    print(f"# library has had since then. What libc and libm had in {spelled(OLDEST)} is left out.")
    for (library, since), listed in sorted(names.items()):
        for line in textwrap.wrap(" ".join(sorted(listed)), 98):
            print(library, spelled(since), line)


main()

"""Build gensim, which has no wheel for Python 3.14 or later. It needs a C++ compiler and the package index.

`python -m ratecast.build_gensim` installs it. Given a folder, it leaves the wheel there instead.

The C that Cython generated for gensim's source archive is too old to compile, and one module's Cython source is not in
the archive. The wheels of the same release carry newer C, so the archive is built with theirs.
"""

import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

VERSION = "4.4.0"
ANY_WHEEL = ("--only-binary=:all:", "--python-version=3.13", "--platform=manylinux_2_28_x86_64")


def pip(*arguments: str | Path) -> None:
    if status := subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments]).returncode:
        sys.exit(status)


def mended_source(folder: Path) -> Path:
    for kind in (("--no-binary=gensim",), ANY_WHEEL):
        pip("download", "--no-deps", "--dest", folder, *kind, f"gensim=={VERSION}")
    source = folder / f"gensim-{VERSION}"
    with tarfile.open(f"{source}.tar.gz") as archive:
        archive.extractall(folder)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(source, [name for name in wheel.namelist() if name.endswith((".c", ".cpp"))])
    return source


def main(out: str | None = None) -> None:
    print(f"Building gensim {VERSION}, which takes a minute or two", file=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        pip("wheel", "--no-deps", "--wheel-dir", out or scratch / "built", mended_source(scratch))
        if out is None:
            pip("install", "--find-links", scratch / "built", f"gensim=={VERSION}")


if __name__ == "__main__":
    main(*sys.argv[1:])

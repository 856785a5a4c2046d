"""Fetches the released packages that the benchmark reads, and unpacks them."""

import hashlib
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("FATSCOPE_CORPUS", "~/.cache/fatscope-corpus")).expanduser()
MANIFESTS = json.loads((ROOT / "benches/inputs.json").read_text())


def package(name: str) -> Path:
    """The package's path, downloaded on first use."""
    manifest = MANIFESTS[name]
    path: Path = CACHE / name / manifest["file"]
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        if manifest["source"] == "pip":
            pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps"]
            command = [*pip, *manifest["args"], manifest["spec"]]
        else:
            command = ["apt-get", "download", manifest["spec"].replace("==", "=")]
        subprocess.run(command, cwd=path.parent, check=True, stdout=sys.stderr)
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        if digest != manifest["sha256"]:
            path.unlink()
            sys.exit(f"{path.name} differs from the file that inputs.json names")
    return path


def largest_member(name: str) -> Path:
    """The package's largest file, unpacked."""
    source, folder = package(name), CACHE / "unpacked" / name
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        if source.suffix == ".deb":
            subprocess.run(["dpkg-deb", "-x", source, partial], check=True)
        else:
            with zipfile.ZipFile(source) as wheel:
                wheel.extractall(partial)
        partial.rename(folder)
    files = (path for path in folder.rglob("*") if not path.is_symlink())
    return max(files, key=lambda path: path.stat().st_size)


def fatscope() -> str:
    """$FATSCOPE, or a fresh release build."""
    if "FATSCOPE" in os.environ:
        return os.environ["FATSCOPE"]
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    return str(ROOT / "target/release/fatscope")

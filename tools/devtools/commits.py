"""Other commits' files, kept under .cache."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from devtools.shell import CACHE, ROOT, DevError, run

RELEASE = "51479b0"


def find(revision: str) -> str | None:
    """The commit's hash, unless there is no git, no repository, or no such commit in it."""
    query = ["git", "rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}"]
    if not shutil.which("git"):
        return None
    result = subprocess.run(query, cwd=ROOT, capture_output=True, text=True, check=False)
    return result.stdout[:12] if result.returncode == 0 else None


def tree_of(revision: str) -> Path:
    """A folder with the commit's files, which is named after its hash."""
    if not (commit := find(revision)):
        raise DevError(f"git has no commit {revision} here, as in a shallow clone or an export")
    folder = CACHE / "commits" / commit
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            run(["git", "archive", f"--prefix={commit}/", f"--output={draft}/all.tar", commit])
            run(["tar", "-xf", f"{draft}/all.tar", "-C", draft])
            if not folder.is_dir():  # another process may have been faster
                Path(draft, commit).rename(folder)
    return folder

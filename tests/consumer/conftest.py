import shutil

import pytest
from projects import NO_TEST_PACKAGES, NO_XSIMD, ROOT, run


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """A repository of the working tree's files."""
    folder = tmp_path_factory.mktemp("source")
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listing.stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@invalid")
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-verify", "--no-gpg-sign", "--message=All")
    return folder


@pytest.fixture(scope="session")
def configured(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("configured")
    run("cmake", "-S", source, "-B", folder, "-GNinja", *NO_TEST_PACKAGES, NO_XSIMD)
    return folder


@pytest.fixture(scope="session")
def installed(configured, tmp_path_factory):
    """Installed with no build, and then moved."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", configured, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")

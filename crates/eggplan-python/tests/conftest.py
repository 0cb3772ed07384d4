import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def postgres() -> Iterator[tuple[str, list[str]]]:
    """A new cluster's address, and the command that runs SQL there."""
    on_path = [Path(found).resolve() for found in [shutil.which("initdb")] if found]
    candidates = on_path + sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not candidates:
        assert "EGGPLAN_REQUIRE_POSTGRES" not in os.environ, "initdb was not found"
        pytest.skip("PostgreSQL is not installed")
    programs = candidates[0].parent
    # PostgreSQL does not run as root.
    user = "nobody" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program: str, *arguments: str) -> None:
            command = [str(programs / program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "test", "--auth=trust", "--no-sync", "--no-locale")
        run("pg_ctl", "start", "-l", "log", "-o", f"-k {folder} -h '' -p 5432 -F")
        try:
            address = f"host={folder} port=5432 user=test dbname=postgres"
            yield address, [str(programs / "psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", address, "-c"]
        finally:
            run("pg_ctl", "stop", "-m", "immediate")

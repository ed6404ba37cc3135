import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture
def command(tmp_path):
    """Runs the command that `cargo test` has built, in the test's folder, and returns what it prints."""
    program = Path(os.environ.get("ZEROGAP_COMMAND", ROOT / "target/debug/zerogap")).resolve()

    def run(*arguments):
        done = subprocess.run([program, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run

"""Workloads with known answers, and ways to run them elsewhere."""

import mmap
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

FAULTS = "OS_PAGE_FAULTS"
# The interpreter takes a few faults of its own.
SLACK = 60


def touch_pages(count):
    with mmap.mmap(-1, count * mmap.PAGESIZE) as pages:
        pages.madvise(mmap.MADV_NOHUGEPAGE)
        for page in range(count):
            pages[page * mmap.PAGESIZE] = 1


def is_near(value, expected, slack=SLACK):
    return expected <= value <= expected + slack


def on_another_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def run_script(folder, source, **variables):
    """Runs a script that can import this module, and returns the finished process."""
    script = folder / "script.py"
    script.write_text(textwrap.dedent(source))
    path = os.pathsep.join(filter(None, [os.path.dirname(__file__), os.getenv("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, **variables}
    command = [sys.executable, "-W", "ignore::DeprecationWarning", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done

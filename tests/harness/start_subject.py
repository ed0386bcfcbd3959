"""The subject's process: makes `import jax` give the target's library, in CPython or by starting Pyodide."""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path

from .libraries import library_mounts
from .names import TESTS
from .protocol import read_job

GUEST = "/suite"


def _in_pyodide(job_path: Path, host: str, device: str, with_libraries: bool) -> int:
    from webjax.cli.errors import HostError
    from webjax.cli.host import run_script

    folders = [name for name in ("harness", "cases", "device", "data", "libraries") if (TESTS / name).is_dir()]
    mounts = {f"{GUEST}/tests/{name}": TESTS / name for name in folders} | {f"{GUEST}/job": job_path.parent}
    if with_libraries:
        mounts |= library_mounts(GUEST)
    script = job_path.with_name("main.py")
    script.write_text(
        f"import sys\nsys.path.insert(0, {GUEST!r})\n"
        "from tests.harness.protocol import read_job\nfrom tests.harness.subject import run_job\n"
        f"await run_job(read_job('{GUEST}/job/{job_path.name}'))\n",
        encoding="utf-8",
    )
    try:
        return run_script(script, device=device, host=host, mounts=mounts)
    except HostError as error:
        sys.exit(f"webjax: {error}")


def main(job_path: str) -> int:
    job = read_job(job_path)
    if job["host"] not in ("cpython", "jax"):
        with_libraries = any(task.get("family", "").startswith("libraries/") for task in job["tasks"])
        return _in_pyodide(Path(job_path), job["host"], job["device"], with_libraries)
    if job["host"] == "cpython":
        import webjax

        webjax.install_as_jax(force=True)
        webjax.set_default_device(job["device"])

    from .subject import run_job

    if job["host"] == "cpython" and "jaxlib" in sys.modules:
        sys.exit("Real JAX was imported into the process that tests webjax.")
    asyncio.run(run_job(job))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

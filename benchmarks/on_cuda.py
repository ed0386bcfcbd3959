"""The script that run.py starts on the host, for the ceiling: real JAX on a GPU. Its argument is the job, in JSON."""

import json
import sys

from records import Record, emit


def main(job: Record) -> None:
    try:
        import jax

        device = jax.devices()[0]
    except (ImportError, RuntimeError) as error:
        return emit("machine", ceiling=f"not measured: {error}")
    if device.platform != job["ceiling_platform"]:
        return emit("machine", ceiling=f"not measured: real JAX has no {job['ceiling_platform']} here")

    import sections
    from method import JaxTrial, compare

    jax.config.update("jax_default_matmul_precision", "highest")
    emit("machine", ceiling=f"JAX {jax.__version__} on {device.device_kind}, at the highest precision")
    for section in job["sections"]:
        for workload in sections.select(section, small=job["small"], portable=False, only=job["only"]):
            compare(section, workload, {"real JAX": JaxTrial}, job["done"])


main(json.loads(sys.argv[1]))

"""Runs the steps of step.sh with Parsl, on workers that it starts as an LSF job."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import parsl
from parsl.config import Config
from parsl.executors import HighThroughputExecutor
from parsl.providers import LSFProvider

LOOPBACK = "127.0.0.1"
SCRIPT = shlex.quote(str(Path(__file__).with_name("step.sh")))


@parsl.bash_app
def step(script: str, words: str, inputs: Sequence = ()) -> str:
    return f"sh {script} {words}"


def main() -> None:
    provider = LSFProvider(
        queue="normal",
        project="parsl",
        walltime="00:10:00",
        # Otherwise it asks for whole nodes with -nnodes, as on a CSM cluster.
        request_by_nodes=False,
        cores_per_block=2,
        cores_per_node=2,
        max_blocks=1,
    )
    # Without an address, it would ask the network for each of this host's.
    executor = HighThroughputExecutor(
        provider=provider,
        address=LOOPBACK,
        loopback_address=LOOPBACK,
        max_workers_per_node=1,
    )
    with parsl.load(Config(executors=[executor], usage_tracking=0)):
        numbers = step(SCRIPT, "numbers", inputs=[])
        double = step(SCRIPT, "double numbers.txt", inputs=[numbers])
        square = step(SCRIPT, "square numbers.txt", inputs=[numbers])
        total = step(SCRIPT, "total square.txt double.txt", inputs=[square, double])
        square.result()
        total.result()


if __name__ == "__main__":
    main()

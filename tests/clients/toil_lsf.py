"""Runs the steps of step.sh with Toil, each as an LSF job."""

import os
import subprocess
from pathlib import Path

from toil.common import Toil
from toil.job import Job


def step(directory: str, *words: str) -> None:
    subprocess.run(["sh", *words], cwd=directory, check=True)


def main() -> None:
    here = os.getcwd()
    script = str(Path(__file__).with_name("step.sh"))

    def job(*words: str) -> Job:
        return Job.wrapFn(step, here, script, *words, memory="500M", disk="10M")

    first = job("numbers")
    first.addChild(job("square", "numbers.txt"))
    first.addChild(job("double", "numbers.txt"))
    first.addFollowOn(job("total", "square.txt", "double.txt"))

    options = Job.Runner.getDefaultArgumentParser().parse_args(
        [
            f"file:{here}/store",
            "--batchSystem=lsf",
            f"--workDir={here}",
            f"--coordinationDir={here}",
            "--statePollingWait=1",
            "--retryCount=0",
            "--disableChaining=True",
            "--publishWorkflowMetrics=no",
        ]
    )
    with Toil(options) as toil:
        # Toil's log server looks up this host's address, and listens on every one. It starts even
        # with --realTimeLogging=False, and stays off only when it is asked for with no level.
        options.realTimeLogging, options.logLevel = True, None
        toil.start(first)


if __name__ == "__main__":
    main()

"""Times no-op jobs at home, and forwarded over links of several lengths.

Each of two clusters has a network namespace, and this program carries their packets,
late. So it needs root. docs/multicluster.md explains the columns.
"""

import argparse
import fcntl
import os
import queue
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

SLOTS = 16
ROUND_TRIPS_MS = (0, 50, 200)
POLL_SECONDS = 0.05
PATIENCE_SECONDS = 600

# From linux/if_tun.h.
TUNSETIFF = 0x400454CA
IFF_TUN_WITHOUT_INFO = 0x1001

QUEUES = """Begin Queue
QUEUE_NAME      = normal
RCVJOBS_FROM    = allclusters
IMPT_JOBBKLG    = infinit
End Queue
Begin Queue
QUEUE_NAME      = away
HOSTS           = none
SNDJOBS_TO      = normal@allclusters
MAX_RSCHED_TIME = infinit
End Queue
"""

USERS = """Begin UserMap
LOCAL  REMOTE DIRECTION
root   nobody export
nobody root   import
End UserMap
"""


class Site:
    """A cluster in a namespace of its own, whose only way out is `device`."""

    def __init__(self, number: int, programs: Path, stack: ExitStack) -> None:
        self.root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.root.chmod(0o755)
        path = [self.root / "cluster/bin", programs, "/usr/sbin", os.defpath]
        self.variables = {
            "PATH": os.pathsep.join(map(str, path)),
            "LSF_ENVDIR": str(self.root / "cluster/lsf/conf"),
        }
        holder = ["unshare", "--net", "sh", "-c", "echo; read -r _"]
        pipe = subprocess.PIPE
        process = stack.enter_context(subprocess.Popen(holder, stdin=pipe, stdout=pipe))
        assert process.stdout
        process.stdout.readline()
        self.namespace = f"/proc/{process.pid}/ns/net"
        self.device = self.open_device()
        address = f"10.0.0.{number}"
        self.run(f"ip link set lo up; ip address add {address}/24 dev wan")
        self.run("ip link set wan up; mkdir site")
        (self.root / "site/lsb.queues").write_text(QUEUES)
        (self.root / "site/lsb.users").write_text(USERS)
        options = f"--name site{number} --address {address} --slots {SLOTS}"
        self.run(f"muster up --dir cluster --conf site {options}")
        stack.callback(self.run, "muster down --dir cluster")

    def open_device(self) -> int:
        """A device belongs to the namespace in which its file was opened."""
        ours, theirs = socket.socketpair()
        script = (
            "import os, socket; socket.send_fds(socket.socket(fileno=0), [b'.'],"
            " [os.open('/dev/net/tun', os.O_RDWR)])"
        )
        with ours, theirs:
            command = ["nsenter", f"--net={self.namespace}", sys.executable, "-c"]
            subprocess.run([*command, script], stdin=theirs.fileno(), check=True)
            _, [device], _, _ = socket.recv_fds(ours, 1, 1)
        request = struct.pack("16sH22x", b"wan", IFF_TUN_WITHOUT_INFO)
        fcntl.ioctl(device, TUNSETIFF, request)
        return device

    def run(self, line: str) -> str:
        command = ["nsenter", f"--net={self.namespace}", "sh", "-ec", line]
        return subprocess.check_output(
            command, cwd=self.root, env=self.variables, text=True
        )

    def rate(self, name: str, jobs: int) -> float:
        """Jobs a second, from opening a full queue until it is empty."""
        (self.root / "pack").write_text(f"-q {name} -o /dev/null true\n" * jobs)
        self.run(f"badmin qinact {name}; bsub -pack pack")
        began = time.monotonic()
        self.run(f"badmin qact {name}")
        while self.run(f"bqueues -noheader -o njobs {name}").strip() != "0":
            if time.monotonic() - began > PATIENCE_SECONDS:
                sys.exit(f"the jobs did not end within {PATIENCE_SECONDS} seconds")
            time.sleep(POLL_SECONDS)
        seconds = time.monotonic() - began
        if "EXIT" in self.run("bjobs -a -noheader -o stat"):
            sys.exit("a job has failed")
        return jobs / seconds


def carry(source: int, target: int, seconds: float) -> None:
    """Passes each packet on after `seconds`, for as long as this program runs."""
    packets: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def take() -> None:
        while packet := os.read(source, 1 << 16):
            packets.put((time.monotonic() + seconds, packet))

    def give() -> None:
        while True:
            due, packet = packets.get()
            time.sleep(max(0, due - time.monotonic()))
            os.write(target, packet)

    for work in (take, give):
        threading.Thread(target=work, daemon=True).start()


def measure(round_trip_ms: int, programs: Path, jobs: int, runs: int) -> str:
    with ExitStack() as stack:
        home, peer = (Site(number, programs, stack) for number in (1, 2))
        carry(home.device, peer.device, round_trip_ms / 2000)
        carry(peer.device, home.device, round_trip_ms / 2000)
        home.run(f"muster peer join {peer.run('muster peer invite')}")
        home.run("bsub -K -q away -o /dev/null true 2>&1")
        pairs = [
            (home.rate("normal", jobs), home.rate("away", jobs)) for _ in range(runs)
        ]
    local, forwarded = (median(rates) for rates in zip(*pairs, strict=True))
    rates = f"{local:.0f} | {forwarded:.0f} | {forwarded / local:.2f}"
    return f"| {round_trip_ms} ms | {rates} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the directory of the binaries")
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if not (options.programs / "muster").is_file():
        parser.error(f"there is no muster in {options.programs}")
    if os.geteuid() != 0:
        parser.error("only root can make network namespaces")
    print("| Round trip | At home, jobs/s | Forwarded, jobs/s | Ratio |")
    print("|--:|--:|--:|--:|")
    for round_trip in ROUND_TRIPS_MS:
        row = measure(
            round_trip, options.programs.resolve(), options.jobs, options.runs
        )
        print(row, flush=True)


if __name__ == "__main__":
    main()

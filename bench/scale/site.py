"""The configuration that the mixed load of `bench/load/src/jobs.rs` is meant for."""

import socket
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "conf/examples"
SLOTS_OF_A_HOST = 50
DIVISIONS, TEAMS_OF_A_DIVISION, USERS_OF_A_TEAM = 2, 10, 50
FEATURES, PROJECTS = 10, 20


def section(name: str, *lines: str) -> str:
    return "\n".join([f"Begin {name}", *lines, f"End {name}", ""])


def users() -> str:
    def group(name: str, kind: str, count: int, number: int) -> str:
        members = " ".join(f"{kind}{number * count + it}" for it in range(count))
        return f"{name}{number} ({members}) ([default, 1])"

    teams = range(DIVISIONS * TEAMS_OF_A_DIVISION)
    return section(
        "UserGroup",
        "GROUP_NAME GROUP_MEMBER USER_SHARES",
        *(group("team", "user", USERS_OF_A_TEAM, it) for it in teams),
        *(
            group("division", "team", TEAMS_OF_A_DIVISION, it)
            for it in range(DIVISIONS)
        ),
    )


def queues(slots: int) -> str:
    shares = "FAIRSHARE = USER_SHARES[[division0, 3] [division1, 2]]"
    policies = {
        "wide": [
            f"QJOB_LIMIT = {slots // 20}",
            "SLOT_RESERVE = MAX_RESERVE_TIME[1000]",
        ],
        "urgent": [f"QJOB_LIMIT = {slots // 4}", shares, "BACKFILL = Y"],
        "normal": [shares, "BACKFILL = Y"],
    }
    return "".join(
        section("Queue", f"QUEUE_NAME = {name}", f"PRIORITY = {50 - 10 * rank}", *lines)
        for rank, (name, lines) in enumerate(policies.items())
    )


def limits(slots: int) -> str:
    return section(
        "Limit", "NAME = users", "PER_USER = all", f"SLOTS = {slots // 500}"
    ) + section(
        "Limit", "NAME = projects", "PER_PROJECT = all", f"SLOTS = {slots // 12}"
    )


def licences(hosts: int) -> str:
    def feature(number: int) -> str:
        terms = [f"MUSTER_TOKENS = {hosts // 5}", "DISTRIBUTION = local(default 1)"]
        return section("Feature", f"NAME = tool{number}", *terms)

    return section("Projects", "PROJECTS", "default") + "".join(
        map(feature, range(FEATURES))
    )


def write(directory: Path, hosts: int, clean_seconds: int) -> None:
    slots = hosts * SLOTS_OF_A_HOST
    parameters = (
        (EXAMPLES / "lsb.params").read_text().replace("3600", str(clean_seconds))
    )
    files = {
        "lsf.conf": (EXAMPLES / "lsf.conf").read_text()
        + "MUSTER_MASTER_METRICS=127.0.0.1:0\n",
        "lsb.params": parameters,
        "lsb.hosts": section(
            "Host",
            "HOST_NAME MXJ",
            f"{socket.gethostname()} 0",
            f"default {SLOTS_OF_A_HOST}",
        ),
        "lsb.users": users(),
        "lsb.queues": queues(slots),
        "lsb.resources": limits(slots),
        "lsf.licensescheduler": licences(hosts),
    }
    directory.mkdir()
    for name, text in files.items():
        (directory / name).write_text(text)

"""Measures a running process: its memory, and its answers to wrk on loopback."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from controlplane import Json, Process
from guard import Guard

CONNECTIONS, SECONDS = 64, 4
# Paced load starts after the handshakes. Catching up on them would set the p99 of a calm run, and flatter the ratio.
LEAD_SECONDS = 1
SCRIPT = """
wrk.method, wrk.body, wrk.headers["Content-Type"] = "POST", [==[%s]==], "application/json"
refused = 0
%s
local worker
function setup(thread) worker = thread end
function done(summary, latency)
  local e = summary.errors
  print(string.format("RESULT %%d %%f %%f %%d", summary.requests, summary.requests / summary.duration * 1e6,
    latency:percentile(99) / 1000, e.connect + e.read + e.write + e.status + e.timeout + worker:get("refused")))
end
"""
# A webhook that fails still answers with status 200, so only the body shows it.
MUST_ALLOW = """
function response(status, headers, body)
  if not body:find('"allowed":true', 1, true) then refused = refused + 1 end
end
"""
# Requests are due on a fixed schedule, so that slow answers do not lighten the load.
PACING = """
local ffi = require("ffi")
ffi.cdef("int clock_gettime(int, long *);")
local clock, due = ffi.new("long[2]")
function delay()
  ffi.C.clock_gettime(1, clock)
  local now = tonumber(clock[0]) * 1e3 + tonumber(clock[1]) / 1e6
  due = (due or now + %d) + %f
  return math.max(0, due - now)
end
"""


@dataclass(frozen=True)
class Load:
    per_second: float
    p99_ms: float
    answers: int


def mebibytes(process: Process, field: str) -> float:
    """`VmHWM` is the peak of resident memory, and `VmRSS` the present."""
    return int(Path(f"/proc/{process.pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def cpu_seconds(pid: int, thread_name: str = "") -> float:
    """Of the threads whose name starts with `thread_name`."""
    threads = (
        task for task in Path(f"/proc/{pid}/task").iterdir() if (task / "comm").read_text().startswith(thread_name)
    )
    return sum(int((task / "schedstat").read_text().split()[0]) for task in threads) / 1e9


def process_cpu_seconds(process: Process) -> float:
    """Coarser than `cpu_seconds`, but it counts the threads that have ended."""
    after_name = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    user, system = after_name[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def wrk(guard: Guard, review: Json, per_second: float | None = None) -> Load:
    """As fast as it goes, or paced."""
    pause, lead = (PACING % (1000 * LEAD_SECONDS, 1000 / per_second), LEAD_SECONDS) if per_second else ("", 0)
    return run_wrk(guard.port, "/validate", review, pause, lead)


def wrk_allowed(port: int, route: str, review: Json) -> Load:
    """As fast as any webhook on loopback goes. Fails unless every answer allows the review."""
    return run_wrk(port, route, review, MUST_ALLOW, 0)


def run_wrk(port: int, route: str, review: Json, hooks: str, lead: int) -> Load:
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(SCRIPT % (json.dumps(review, separators=(",", ":")), hooks))
        script.flush()
        url = f"https://127.0.0.1:{port}{route}"
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{lead + SECONDS}s", "-s", script.name, url]
        said = subprocess.run(command, capture_output=True, text=True, check=True, timeout=SECONDS + 30).stdout
    [(answers, rate, p99, errors)] = re.findall(r"RESULT (\d+) (\S+) (\S+) (\d+)", said)
    assert errors == "0", said
    return Load(float(rate) * (lead + SECONDS) / SECONDS, float(p99), int(answers))

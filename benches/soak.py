"""Twenty minutes of churn: prints the resident memory each minute, then compares the view with a fresh list."""

from __future__ import annotations

import time

from churn import assert_equals_a_fresh_list, churn, observed
from controlplane import ControlPlane
from guard import Guard
from load import mebibytes

# A node that has left is remembered for the ten minutes of --node-grace, so only the second half can show a leak.
MINUTES = 20
MEMORY_CAP_MIB = 256


def main() -> None:
    with ControlPlane() as plane, Guard("--kubeconfig", plane.kubeconfig) as guard:
        started, minute = time.monotonic(), 1
        for changes in churn(plane, 60 * MINUTES + 1):
            assert mebibytes(guard.process, "VmRSS") < MEMORY_CAP_MIB
            if time.monotonic() > started + 60 * minute:
                observed(guard)
                print(f"minute {minute}: {changes:,} changes, {mebibytes(guard.process, 'VmRSS'):.1f} MiB", flush=True)
                minute += 1
        assert_equals_a_fresh_list(plane, guard)
        print("The view equals a fresh list.")


if __name__ == "__main__":
    main()

"""Correlates more traces than a Dask cluster can hold, a block at a time.

The traces are made as they are needed. For real ones, start from dask.array.from_zarr or the like,
in blocks of whole traces, and end with to_zarr.
"""

import argparse
import sys
from typing import Any

import dask.array
import distributed
import numpy as np
from numpy.typing import NDArray

import lagwise

SAMPLES, LAGS, BLOCK_TRACES = 7501, 2501, 500
SWEEP = np.cos(2e-4 * np.arange(SAMPLES - LAGS + 1) ** 2).astype(np.float32)

da: Any = dask.array


def record(delays: NDArray[np.int64]) -> NDArray[np.float32]:
    """Each trace is the sweep, after its own delay."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(SWEEP, LAGS - 1), SAMPLES)
    return windows[LAGS - 1 - delays]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=8, help="of traces")
    parser.add_argument("--worker-memory", type=float, default=1, help="in gigabytes")
    arguments = parser.parse_args()

    count = int(arguments.gigabytes * 1e9 / (4 * SAMPLES))
    delays = da.arange(count, chunks=BLOCK_TRACES) % LAGS
    traces = delays.map_blocks(
        record, new_axis=1, chunks=(delays.chunks[0], SAMPLES), meta=np.empty((0, 0), np.float32)
    )
    # Dask already gives each core a task, so each call keeps to one thread.
    correlated = traces.map_blocks(
        lagwise.correlate,
        SWEEP,
        lags=(0, LAGS - 1),
        threads=1,
        chunks=(delays.chunks[0], LAGS),
        meta=np.empty((0, 0), np.float32),
    )

    cluster: Any = distributed.LocalCluster(  # type: ignore[no-untyped-call]
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        memory_limit=int(arguments.worker_memory * 1e9),
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, cluster.get_client():
        wrong = int((correlated.argmax(axis=1) != delays).sum().compute())

    print(f"{traces.nbytes / 1e9:.1f} GB through 2 workers of {arguments.worker_memory} GB")
    print(f"{wrong} traces are WRONG" if wrong else "every trace peaks at its own delay")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())

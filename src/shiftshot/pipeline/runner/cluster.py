"""Where stages run: this machine's cores and GPUs, or the workers of a Dask scheduler."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import dask
from distributed import Client, LocalCluster
from distributed.utils import silence_logging_cmgr

from shiftshot.common.errors import InputError
from shiftshot.pipeline.params import ParamReader

Environment = dict[str, str]
# Dask's profiler and monitors would otherwise take a twentieth of a core from the stages.
QUIET_DASK = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.work-stealing": False,
}


def share_machine(params: ParamReader, jobs: int | None, remote: str | None) -> list[Environment]:
    """One environment for each job. Without `jobs`, as many as the cores and GPUs can hold."""
    threads = max(1, params.param("threads", int))
    if remote and jobs:  # A cluster's own workers know their GPUs.
        return divide(jobs, jobs * threads, [])
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    gpus = visible_gpus() if params.param("device", str, "auto") in ("auto", "cuda") else []
    if not jobs:
        jobs = max(1, cores // threads)
        if gpus:
            from shiftshot.pipeline.runner.gpu_memory import jobs_that_fit

            jobs = min(jobs, jobs_that_fit(params) or jobs)
    elif jobs * threads > cores:
        print(f"warning: {jobs} jobs of {threads} threads on {cores} cores", file=sys.stderr)
    return divide(jobs, cores, gpus)


def visible_gpus() -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return list(filter(None, os.environ["CUDA_VISIBLE_DEVICES"].split(",")))
    import torch  # Late, since it is slow to import.

    return [str(index) for index in range(torch.cuda.device_count())]


def divide(jobs: int, cores: int, gpus: Sequence[str]) -> list[Environment]:
    """Each job's share of this machine."""
    threads = {"OMP_NUM_THREADS": str(max(1, cores // jobs))}
    if not gpus:
        return [threads] * jobs
    return [threads | {"CUDA_VISIBLE_DEVICES": gpus[job % len(gpus)]} for job in range(jobs)]


@contextmanager
def connect(scheduler: str | None, jobs: int) -> Iterator[Client]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(QUIET_DASK))
        # The runner names a lost scheduler in one line, where Dask would log its tracebacks.
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
        try:
            cluster = scheduler or stack.enter_context(_local_cluster(jobs))
            client = stack.enter_context(Client(cluster, timeout=10))
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {scheduler or 'localhost'}: {error}"
            ) from error
        yield client


def _local_cluster(jobs: int) -> LocalCluster:
    # Threads are enough: a task only watches the process that its stage runs in.
    return LocalCluster(
        n_workers=1,
        threads_per_worker=jobs,
        processes=False,
        memory_limit=0,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )

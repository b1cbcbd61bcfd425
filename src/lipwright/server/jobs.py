"""Long work, done one job at a time, with progress and cancelling."""

import logging
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Literal

from lipwright.runtime.errors import LipwrightError
from lipwright.server.refusal import Refusal
from lipwright.server.storage import Storage, Stored

log = logging.getLogger("lipwright")
KEPT_JOBS = 32
State = Literal["queued", "running", "done", "failed", "cancelled"]


@dataclass
class Job:
    work: Callable[["Job"], None] | None = None
    inputs: list[Stored] = field(default_factory=list)
    outputs: dict[str, Stored] = field(default_factory=dict)
    held: ExitStack = field(default_factory=ExitStack)
    """Keeps the inputs until the job is over."""
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    state: State = "queued"
    stage: str = "Waiting"
    done: float = 0.0
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    avatar: str | None = None
    cancelled: bool = False

    @property
    def over(self) -> bool:
        return self.state not in ("queued", "running")

    def progress(self, stage: str, done: float) -> None:
        if self.cancelled:
            raise CancelledError
        self.stage, self.done = stage, done

    def discard_outputs(self) -> None:
        while self.outputs:
            self.outputs.popitem()[1].delete()


class _Notes(logging.Handler):
    def __init__(self, note: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._note = note

    def emit(self, record: logging.LogRecord) -> None:
        self._note(record.getMessage())


class Jobs:
    """One job uses every core, so the rest wait their turn."""

    def __init__(self, storage: Storage, max_jobs: int) -> None:
        self._storage, self._max_jobs, self._jobs = storage, max_jobs, dict[str, Job]()
        self._changed, self._closed = threading.Condition(), False
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def __getitem__(self, job_id: str) -> Job:
        if not (job := self._jobs.get(job_id)):
            raise Refusal(HTTPStatus.NOT_FOUND, "no such job")
        return job

    def submit(self, work: Callable[[Job], None], upload_ids: list[str]) -> Job:
        """Queue some work, which finds the uploads in its job's `inputs`."""
        with self._changed, ExitStack() as held:
            if sum(not job.over for job in self._jobs.values()) >= self._max_jobs:
                raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, "the queue of jobs is full; try again when one is over")
            inputs = [held.enter_context(self._storage.using(upload_id)) for upload_id in upload_ids]
            job = Job(work, inputs, held=held.pop_all())
            self._jobs[job.id] = job
            for old in [old for old in self._jobs.values() if old.over][:-KEPT_JOBS]:
                self._jobs.pop(old.id).discard_outputs()
            self._changed.notify()
        return job

    def cancel(self, job_id: str) -> Job:
        """Stop a job at its next report of progress or, if it is over, forget it and its files."""
        with self._changed:
            job = self[job_id]
            job.cancelled = True
            if job.over:
                self._jobs.pop(job_id).discard_outputs()
            elif job.state == "queued":
                self._end(job, "cancelled")
        return job

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for job_id in list(self._jobs):
                self.cancel(job_id)
            self._changed.notify()
        self._worker.join()

    def _next(self) -> Job | None:
        return next((job for job in self._jobs.values() if job.state == "queued"), None)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._next())
                if not (job := self._next()):
                    return
                job.state, job.stage = "running", "Starting"
            state = self._attempt(job)
            with self._changed:
                self._end(job, state)

    def _attempt(self, job: Job) -> State:
        def retold(message: str) -> str:
            return self._storage.retold(message, [*job.inputs, *job.outputs.values()])

        assert job.work
        log.addHandler(notes := _Notes(lambda message: job.notes.append(retold(message))))
        try:
            job.work(job)
            return "done"
        except CancelledError:
            return "cancelled"
        except LipwrightError as error:
            job.error = retold(str(error))
        except Exception:  # a bug must not take the queue with it
            logging.getLogger("uvicorn.error").exception("A job failed")
            job.error = "something unexpected went wrong; the server's terminal has the details"
        finally:
            log.removeHandler(notes)
        return "failed"

    def _end(self, job: Job, state: State) -> None:
        job.held.close()
        if state != "done":
            job.discard_outputs()
        job.work, job.state = None, state

"""Threads for users' code, which may block.

Code runs on one home thread with one event loop, as it does in `rasa_sdk`'s own server, so
connections that it made at import stay usable. Only while that thread is blocked does other
work go to spare threads.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")

PATIENCE = 0.1  # seconds that work waits for the home thread
MAX_SPARE_THREADS = 128


class _Work(Generic[T]):
    """Run by the first thread that gets to it."""

    def __init__(self, function: Callable[[], Awaitable[T]]) -> None:
        self.result: Future[T] = Future()
        self.taken = threading.Lock()
        self._function = function
        self._task: asyncio.Task[None] | None = None

    async def attempt(self) -> None:
        if not self.taken.acquire(blocking=False) or not self.result.set_running_or_notify_cancel():
            return
        self._task = asyncio.current_task()
        try:
            self.result.set_result(await self._function())
        except Exception as error:
            self.result.set_exception(error)
        except BaseException as error:  # sys.exit() in an action must not end the thread
            self.result.set_exception(RuntimeError(f"it was stopped by {error!r}"))

    def abandon(self) -> None:
        """Stops code that is awaiting. Python cannot stop code that is blocking."""
        if self._task and not self.result.done():
            self._task.get_loop().call_soon_threadsafe(self._task.cancel)


class Lanes:
    def __init__(self, prepare: Callable[[], None]) -> None:
        """Runs `prepare` on the home thread, and raises what it raises."""
        self._home = asyncio.new_event_loop()
        self._spares = threading.Semaphore(MAX_SPARE_THREADS)
        prepared: Future[None] = Future()

        def live() -> None:
            asyncio.set_event_loop(self._home)
            with asyncio.Runner(loop_factory=lambda: self._home):  # it ends the tasks that are left
                try:
                    prepare()
                except BaseException as error:
                    prepared.set_exception(error)
                else:
                    prepared.set_result(None)
                    self._home.run_forever()

        # Daemon threads, so that a hung action cannot keep the process from ending.
        threading.Thread(target=live, name="actions", daemon=True).start()
        prepared.result()

    async def run(self, function: Callable[[], Awaitable[T]]) -> T:
        work = _Work(function)
        self._home.call_soon_threadsafe(lambda: self._home.create_task(work.attempt()))
        timer = asyncio.get_running_loop().call_later(PATIENCE, self._spill, work)
        try:
            return await asyncio.wrap_future(work.result)
        finally:
            timer.cancel()
            work.abandon()

    def _spill(self, work: _Work[T]) -> None:
        def run_spare() -> None:
            try:
                asyncio.run(work.attempt())
            finally:
                self._spares.release()

        if not work.taken.locked() and self._spares.acquire(blocking=False):
            threading.Thread(target=run_spare, name="spare actions", daemon=True).start()

    def close(self) -> None:
        self._home.call_soon_threadsafe(self._home.stop)

"""Ctrl-C that always arrives, and worker processes that end with their parent."""

import _thread
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import Any

SECONDS_BETWEEN_LOOKS = 0.2

_unanswered: list[list[threading.Timer]] = []  # the presses of Ctrl-C in each `interruptible` block that is open


def is_alive(process: int) -> bool:
    import psutil

    return psutil.pid_exists(process)


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C in this block ends it in KeyboardInterrupt, whatever a library makes of it.

    Lightning exits without a word, and scikit-learn's MLP returns a half-trained model as if it were done. torch aborts
    if it is interrupted while it loads, so an import is allowed to finish.
    """
    previous, imports = signal.getsignal(signal.SIGINT), _imports_under_way(sys._getframe())
    presses: list[threading.Timer] = []
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield
        return

    def note(number: int, frame: FrameType | None) -> None:
        presses.append(again := threading.Timer(SECONDS_BETWEEN_LOOKS, _thread.interrupt_main))
        if _imports_under_way(frame) > imports:
            again.start()
        else:
            previous(number, frame)

    signal.signal(signal.SIGINT, note)
    _unanswered.append(presses)
    try:
        yield
    finally:
        _unanswered.pop()
        for again in presses:
            again.cancel()
        signal.signal(signal.SIGINT, previous)
        if presses:
            raise KeyboardInterrupt


def interrupt_is_answered() -> None:
    """The caller has acted on Ctrl-C and goes on, so the blocks around it need not end."""
    for presses in _unanswered:
        while presses:
            presses.pop().cancel()


def _imports_under_way(frame: FrameType | None) -> int:
    return sum(caller.f_code.co_name == "_find_and_load" for caller, _ in traceback.walk_stack(frame))


@contextmanager
def starting_workers() -> Iterator[None]:
    """Workers inherit the signals that are blocked as they start, so Ctrl-C cannot reach one that is still loading."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def worker_pool(size: int, environment: Mapping[str, str]) -> Any:
    """An executor whose processes leave Ctrl-C to this one, and exit if it is killed."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(size, initializer=serve, initargs=(os.getpid(),), env=dict(environment))


def serve(parent: int) -> None:
    """Prepare a worker process."""
    import psutil
    from joblib.externals.loky import process_executor

    def exit_with_parent() -> None:
        # os.getppid will not do: on Windows it never changes, and in a virtual environment it names a launcher.
        with suppress(psutil.NoSuchProcess):
            watched = psutil.Process(parent)
            while watched.is_running() and watched.status() != psutil.STATUS_ZOMBIE:
                time.sleep(SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
    # loky takes 300 MB of growth for a leak, such as a second job importing torch, and would restart the worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize

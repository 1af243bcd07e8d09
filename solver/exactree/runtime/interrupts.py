"""Ctrl-C on the command line. This module loads first, so it imports next to nothing."""

import os
import signal
from types import FrameType

EXIT_INTERRUPTED = 130


def is_importing(frame: FrameType | None) -> bool:
    """Whether a thread is inside an import, which an exception would leave half done."""
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None


def exit_on_interrupted_import() -> None:
    """Libraries swallow a KeyboardInterrupt as they load, or turn it into another error."""

    def on_interrupt(_: int, frame: FrameType | None) -> None:
        if is_importing(frame):
            os._exit(EXIT_INTERRUPTED)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, on_interrupt)

"""What the benchmarks share: a child process with a hard limit, and tables of ratios."""

import multiprocessing
import statistics
import time

# Starting a child, importing and compiling are not timed, but they must end too.
SETUP_SECONDS = 180


def in_child(prepare, *arguments, limit, repeat_for=0.3):
    """Times the function that `prepare(*arguments)` returns, in a fresh process.

    Returns (seconds, its result), or (limit, None) if it is killed at the limit. A quick function
    is run again for `repeat_for` seconds, and the median counts.
    """
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_measure, args=(sender, prepare, arguments, repeat_for))
    child.start()
    sender.close()
    try:
        if not receiver.poll(SETUP_SECONDS):
            raise TimeoutError(f"{prepare.__name__} did not get ready")
        receiver.recv()
        return receiver.recv() if receiver.poll(limit + 2 * repeat_for) else (limit, None)
    finally:
        child.kill()
        child.join()


def _measure(sender, prepare, arguments, repeat_for):
    work = prepare(*arguments)
    sender.send("ready")
    times = []
    while not times or sum(times) < repeat_for:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    sender.send((statistics.median(times), result))


geometric_mean = statistics.geometric_mean


def print_header(*names):
    print_row(*names)
    print_row(*["---"] * len(names))


def print_row(*cells):
    """One line of a Markdown table, with floats to three digits."""
    shown = (
        f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in cells
    )
    print("| " + " | ".join(shown) + " |", flush=True)

"""Starts the `exactree` command."""

import gc

from exactree.runtime.interrupts import EXIT_INTERRUPTED, exit_on_interrupted_import


def main() -> None:
    exit_on_interrupted_import()
    # At Python's own pace, collecting takes a seventh of a small run.
    gc.set_threshold(10_000, 50)
    try:
        from exactree.cli import main as command_line

        command_line.main()
    except KeyboardInterrupt:
        raise SystemExit(EXIT_INTERRUPTED) from None


if __name__ == "__main__":
    main()

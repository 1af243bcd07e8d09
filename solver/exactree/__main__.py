"""Starts the `exactree` command."""

from exactree.runtime.interrupts import EXIT_INTERRUPTED, exit_on_interrupted_import


def main() -> None:
    exit_on_interrupted_import()
    try:
        from exactree.cli import main as command_line

        command_line.main()
    except KeyboardInterrupt:
        raise SystemExit(EXIT_INTERRUPTED) from None


if __name__ == "__main__":
    main()

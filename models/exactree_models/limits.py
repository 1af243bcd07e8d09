"""The stated limits. docs/limits.md explains each one."""

from exactree_models.errors import LimitError

MAX_FILE_BYTES = 2**30
MAX_ROWS = 10_000_000
MAX_FEATURES = 20_000
MAX_CELLS = 400_000_000
MAX_VALUES = 65_535
MAX_RULES = 1_000_000
MAX_CANDIDATES = 5_000
MAX_DENOMINATOR_BITS = 2**18
MAX_KEY_EXPANSION = 2**18
MAX_NESTING = 100
MAX_COMPOSED_INPUTS = 400
MAX_COMPOSING_STEPS = 3_000_000
MAX_PARTS = 100_000
MAX_EXPANSION = 2**22
MAX_ANSWERS = 10_000
MAX_STORED_NODES = 100_000
MAX_TOTAL_WEIGHT = 2**53
DEFAULT_MEMORY_MB = 2048


def require_at_most(count: int, limit: int, what: str, advice: str = "") -> None:
    if count > limit:
        shown = f"{count:,}" if count < 10**15 else f"at least 2^{count.bit_length() - 1}"
        cause = f"{shown} {what} is past the limit of {limit:,}"
        raise LimitError(f"{cause}; {advice}" if advice else cause)

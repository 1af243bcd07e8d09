"""The lines that every result shares: how the problem was read, and exact numbers."""

from collections.abc import Iterable, Mapping
from typing import Any

from exactree_models.errors import listed
from exactree_models.values import exact_text, printable

SHOWN_NAMES = 8


def problem_text(description: Mapping[str, Any]) -> str:
    """A few lines from a problem's `describe()`."""
    domains = description["domains"]
    size = amount(len(domains), "feature")
    if description["kind"] == "table":
        head = f"{amount(description['rows'], 'row')}, {size}, decision {description['decision']}"
        kinds = {name: domain for name, domain in domains.items() if isinstance(domain, str)}
        ordered = [name for name, kind in kinds.items() if " < " in kind]
        numbers = [name for name, kind in kinds.items() if " < " not in kind]
        lines = [f"numeric: {_some(numbers)}"] if numbers else []
        lines += [f"ordinal: {_some(ordered)}"] if ordered else []
        if conflicting := description["conflicting_rows"]:
            policy = f"--conflicts {description['conflicts']}"
            lines.append(f"{conflicting:,} rows equal a row with another decision ({policy})")
    elif description["kind"] == "key":
        head = f"{amount(description['candidates'], 'candidate')}, {size}"
        head += f", decision {description['decision']}" if "decision" in description else ""
        numbers = [name for name, domain in domains.items() if isinstance(domain, str)]
        lines = [f"asked by thresholds: {_some(numbers)}"] if numbers else []
    else:
        head = f"{amount(description['rules'], 'rule')}, {size}, task {description['task']}"
        sharing: dict[str, list[str]] = {}
        for name, domain in domains.items():
            shown = domain if isinstance(domain, str) else _some(domain)
            sharing.setdefault(shown, []).append(name)
        lines = [f"{_some(names)}: {domain}" for domain, names in sharing.items()]
        lines[SHOWN_NAMES:] = ["…"] * (len(lines) > SHOWN_NAMES)
    if pairs := description.get("before"):
        lines.append(f"order: {_some(f'{first} before {second}' for first, second in pairs)}")
    for name, setup in description.get("setup", {}).items():
        lines.append(f"setup {name} costs {setup['cost']}: {_some(setup['features'])}")
    lines += [f"set aside {name}: {why}" for name, why in description.get("set_aside", {}).items()]
    lines += description.get("notes", [])
    source = f"{description['file']}: " if "file" in description else ""
    return "\n  ".join(map(printable, [source + head, *lines]))


def amount(count: int, noun: str) -> str:
    number = f"{count:,}" if count < 10**30 else exact_text(count)
    return f"{number} {noun}{'s' * (count != 1)}"


def _some(names: Iterable[str]) -> str:
    every = list(names)
    more = len(every) - SHOWN_NAMES
    return listed(every[:SHOWN_NAMES]) + (f" and {more:,} more" if more > 0 else "")

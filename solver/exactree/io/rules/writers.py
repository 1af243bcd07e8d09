"""A rule system's file, in the format that its suffix names."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from exactree.io.files import Location, require_writable, write_atomically
from exactree.io.formulas import source_file
from exactree.io.problems import read_problem
from exactree.io.rules.dmn_writer import dmn_text
from exactree.io.rules.pla_writer import pla_text
from exactree.io.rules.rule_writer import rules_text
from exactree.io.rules.sheet_writer import rules_csv, rules_workbook
from exactree.io.rules.written_tables import as_table
from exactree.io.text import excerpt, located
from exactree.runtime.extras import needs
from exactree_models.domains import allowed_codes
from exactree_models.errors import InputError
from exactree_models.features import Feature
from exactree_models.outcomes import single
from exactree_models.rules import RuleSystem
from exactree_models.tasks import TASKS
from exactree_models.terms import terms_of
from exactree_models.values import OTHER, Answer, answer_text, identity

_WRITERS: dict[str, Callable[[RuleSystem], str | bytes]] = {
    ".rules": rules_text,
    ".csv": rules_csv,
    ".xlsx": rules_workbook,
    ".dmn": dmn_text,
    ".pla": pla_text,
}


def require_rules_path(path: Location, source: Location | None = None) -> None:
    """Refuses a path that `write_rules` would refuse. Call it before long work."""
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(f"a rule file's name must end in {', '.join(_WRITERS)}", str(path))
    if suffix == ".xlsx":
        with needs("xlsx"):
            import openpyxl  # noqa: F401
    require_writable(path, source)


def write_rules(system: RuleSystem, path: Location) -> None:
    """Writes a file that reads back, with no option, as a system with the same decisions.

    What the format cannot hold is refused, and so is the file that the system was read from.
    """
    require_rules_path(path, source_file(system))
    suffix = Path(path).suffix.lower()
    with located(path):
        if suffix != ".rules":
            system = as_table(system)
        elif system.task is not TASKS.get(system.task.name):
            system = as_table(system).with_task("first")
        content = _WRITERS[suffix](system)
        if suffix != ".pla":  # It holds only bits, and names without spaces.
            _require_reads_back(system, content, suffix)
        write_atomically(path, content)


def _require_reads_back(system: RuleSystem, content: str | bytes, suffix: str) -> None:
    """The readers forgive much that people type, so an odd text can come back as another."""
    with tempfile.TemporaryDirectory() as folder:
        write_atomically(draft := Path(folder, "rules" + suffix), content)
        try:
            back = read_problem(draft, {})
            lost = _lost(system, back) if isinstance(back, RuleSystem) else "they would be data"
        except InputError as error:
            lost = f"on reading, {error.cause.partition('; ')[0]}"
    if lost:
        advice = "" if suffix == ".rules" else "; write a .rules file"
        raise InputError(f"a {suffix} file cannot hold these rules: {lost}{advice}")


def _lost(system: RuleSystem, back: RuleSystem) -> str | None:
    """The first thing that did not read back as it was."""
    for at, feature in enumerate(system.features):
        if at == len(back.features) or not _is_same_domain(feature, back.features[at]):
            return f"the feature {excerpt(feature.name)} would read back as another"
    if len(back.features) > len(system.features) or len(back.rules) != len(system.rules):
        return "they would read back as a table of another size"
    pairs = zip((*system.decisions, system.default), (*back.decisions, back.default), strict=True)
    for decision, other in pairs:
        if _spelling(decision) != _spelling(other):
            return f"the decision {excerpt(answer_text(decision))} would read back as another"
    conditions = {
        (index, box.get(index, system.index.full[index]), other.get(index, back.index.full[index]))
        for box, other in zip(system.masks, back.masks, strict=True)
        for index in box.keys() | other.keys()
    }
    for index, mask, other_mask in conditions:
        meant = back.index.full[index]
        for term in terms_of(system.features, {index: mask}):
            meant = allowed_codes(back.features[index], term)
        if meant != other_mask:
            return f"a condition on {system.features[index].name} would read back as another"
    return None


def _is_same_domain(feature: Feature, other: Feature) -> bool:
    if (type(feature), feature.name, feature.levels) != (type(other), other.name, other.levels):
        return False
    own, others = set(map(identity, feature.values)), set(map(identity, other.values))
    # Where no rule names a value, it may as well be one of "any other value".
    are_values_kept = others <= own if OTHER in others else others == own
    return are_values_kept and feature.is_number == other.is_number


def _spelling(decision: Answer) -> str | None:
    """A cell has no type, so `1` and `"1"` are one decision in it."""
    return None if (decision := single(decision)) is None else answer_text(decision)

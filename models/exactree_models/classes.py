"""What a user says about classes by their names: a weight for each, or a name to show."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from exactree_models.errors import InputError, listed, unknown
from exactree_models.keys import Key
from exactree_models.problems import Problem
from exactree_models.table import Table
from exactree_models.tree import ShownNames
from exactree_models.values import Answer, answer_text, identity

T = TypeVar("T")

#: A name for some classes, or one for each in their order. As text: "0=well,1=ill" or "well,ill".
ClassNames: TypeAlias = str | Mapping[Any, str] | Iterable[str]


def by_class(pairs: Iterable[tuple[Answer, T]], classes: Sequence[str], what: str) -> dict[int, T]:
    """Each pair's value by the place of its class, which may be spelled in any way."""
    # A class that is written exactly so goes before one that is only the same number.
    code_of = {identity(name): code for code, name in enumerate(classes)}
    code_of |= {name: code for code, name in enumerate(classes)}
    values: dict[int, T] = {}
    for key, value in pairs:
        name = answer_text(key)
        if (code := code_of.get(name, code_of.get(identity(name)))) is None:
            raise unknown("class", name, classes)
        if code in values:
            raise InputError(f"the {what} of the class {name} is given twice")
        values[code] = value
    return values


def names_to_show(given: ClassNames, classes: Iterable[Answer]) -> ShownNames:
    """The text of each class that gets a name, with that name."""
    texts = list(dict.fromkeys(map(answer_text, classes)))
    named = by_class(_pairs(given, texts), texts, "name")
    shown = {texts[code]: str(named[code]).strip() for code in sorted(named)}
    if not all(shown.values()):
        raise InputError("the name of a class is empty")
    return tuple(shown.items())


def names_for(problem: Problem | Key, given: ClassNames | None) -> ShownNames:
    """As `names_to_show`, for the decisions of a table or a key."""
    if given is None:
        return ()
    if isinstance(problem, Key):
        return names_to_show(given, problem.distinct_decisions)
    if not isinstance(problem, Table):
        advice = "name a tree's answers with export --class-names or tree.with_class_names"
        raise InputError(f"only a table has classes; {advice}")
    return names_to_show(given, problem.classes)


def _pairs(given: ClassNames, classes: Sequence[str]) -> Iterable[tuple[Answer, str]]:
    if hasattr(given, "items"):  # A pandas series will do, though it is no `Mapping`.
        return list(given.items())
    if not isinstance(given, Iterable) or isinstance(given, set | frozenset):
        raise InputError(f"class names are a mapping or a list, not {given!r:.60}")
    names = given.split(",") if isinstance(given, str) else list(given)
    if isinstance(given, str) and all("=" in name for name in names):
        return [name.rpartition("=")[::2] for name in names]
    if len(names) != len(classes):
        cause = f"each of the {len(classes)} classes needs a name, in the order {listed(classes)}"
        raise InputError(f"{cause:.300}; or name some of them, as in {classes[0]}=NAME")
    return zip(classes, names, strict=True)

"""A DMN model's structure: its tables, what their inputs refer to, and its types."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

from exactree.io.options import find_name
from exactree.io.rules.safe_xml import Element
from exactree_models import limits
from exactree_models.compositions import Output
from exactree_models.errors import InputError

#: A type and those that it narrows, each with its definition. A built-in one has none.
Types: TypeAlias = list[tuple[str, Element | None]]

_PLAIN_CALL = re.compile(r"([^()]+?) ?\(([^()\[\]{}]*)\)")
_ARGUMENT = re.compile(r'(?:"[^"]*+"|[^,"])++')


class Use(NamedTuple):
    """A table as one decision, or one knowledge model, has it."""

    name: str
    #: The decision or the knowledge model that is so named.
    holder: Element
    #: The one that holds the table. It is another where a decision invokes a knowledge model.
    owner: Element
    table: Element
    #: In an invocation, each parameter's expression. None is one that is not written as text.
    arguments: Mapping[str, str | None]

    @property
    def outputs(self) -> list[str]:
        heads = self.table.all("output")
        return [head.get("name") or head.get("label") or self.name for head in heads]


class RequirementsGraph:
    def __init__(self, model: Element) -> None:
        if model.tag != "definitions":
            raise InputError(
                f"this is not a DMN model: its root is <{model.tag}>, not <definitions>"
            )
        holders = model.all("businessKnowledgeModel") + model.all("decision")
        self._holders = {holder.get("name") or holder.get("id"): holder for holder in holders}
        if len(self._holders) < len(holders):
            self._holders = {holder.get("id") or holder.get("name"): holder for holder in holders}
        self._by_id = {holder.get("id"): name for name, holder in self._holders.items()}
        self._items = {item.get("name"): item for item in model.all("itemDefinition")}
        self._variables = {each.get("name"): each.find("variable") for each in model.children}
        self._data = {each.get("name") for each in model.all("inputData")}
        self._levels: dict[str, list[list[Use]]] = {}
        self.uses = {name: use for name in self._holders if (use := self._use(name))}
        if not self.uses:
            raise InputError("no decision in this model is a single decision table")

    def _use(self, name: str) -> Use | None:
        holder = self._holders[name]
        if table := _table(holder):
            return Use(name, holder, holder, table, {})
        called = holder.text("invocation", "literalExpression", "text")
        call = _PLAIN_CALL.fullmatch(one_line(holder.text("literalExpression", "text")))
        owner = self._holders.get(call[1] if call else called)
        if not owner or not (table := _table(owner)):
            return None
        arguments = _listed_arguments(call[2], owner) if call else _bound_arguments(holder)
        return Use(name, holder, owner, table, dict.fromkeys(parameters(owner), "null") | arguments)

    @cached_property
    def distinct(self) -> list[Use]:
        """Each use of a table, without the knowledge models that some decision invokes."""
        invoked = {id(use.owner) for use in self.uses.values() if use.owner is not use.holder}
        return [use for use in self.uses.values() if id(use.holder) not in invoked]

    def named(self, wanted: str | int) -> Use:
        name = str(wanted)
        if name in self._by_id and name not in self._holders:
            name = self._by_id[name]
        if (name := find_name(name, self._holders, "decision")) not in self.uses:
            cause = f"{name} is an expression and no single decision table"
            line = self._holders[name].line
            raise InputError(f"{cause}; the tables are {', '.join(self.uses)}", line=line)
        return self.uses[name]

    def source(self, expression: str, use: Use) -> Output | None:
        """The table's output that an expression in a decision names."""
        if use.holder.tag != "decision":
            return None
        name = expression.replace("`", "")
        is_data = name in self._data or name.partition(".")[0] in self._data
        if use.name not in self._levels:
            self._levels[use.name] = list(self._required(use.holder))
        for distance, required in enumerate(self._levels[use.name]):
            found = {output for each in required for output in _named_outputs(each, name)}
            # Camunda 7 knows a required decision's outputs by their own names.
            if not found and not is_data:
                found = {output for each in required for output in _outputs_called(each, name)}
            if len(found) > 1:
                tables = " and ".join(sorted(output.table for output in found))
                raise InputError(f"{name} is an output of {tables}; rename one of them")
            if found and not (distance and is_data):
                return found.pop()
        # People often leave out the arrow to a decision that they name.
        others = (self.uses.get(each) for each in (name, name.rpartition(".")[0]))
        for other in others if not is_data else ():
            if other and other is not use and other.holder.tag == "decision":
                return next(_named_outputs(other, name), None)
        return None

    def _required(self, decision: Element) -> Iterator[list[Use]]:
        """The tables that a decision requires, then those that these require, and so on."""
        seen, level = set[str](), [decision]
        while level:
            needs = (need for holder in level for need in holder.all("informationRequirement"))
            links = (link.get("href") for need in needs for link in need.all("requiredDecision"))
            ids = (link.rpartition("#")[2] for link in links)
            names = {self._by_id[key] for key in ids if key and key in self._by_id} - seen
            seen |= names
            level = [self._holders[name] for name in names]
            yield [self.uses[name] for name in names if name in self.uses]

    def types(self, reference: str) -> Types:
        """A type and those that it narrows, down to a built-in one."""
        types: Types = []
        for _ in range(limits.MAX_NESTING):
            name = reference.rpartition(":")[2]
            types.append((name.lower(), self._items.get(name)))
            if name not in self._items:
                break
            reference = self._items[name].text("typeRef")
        return types

    def path_types(self, path: str, variables: Mapping[str, Element | None] | None = None) -> Types:
        """Those of `applicant.age`, among the model's variables unless others are given."""
        variables = self._variables if variables is None else variables
        root, *fields = [path] if path in variables else path.split(".")
        return self.field_types(variables.get(root), fields)

    def field_types(self, variable: Element | None, fields: Sequence[str]) -> Types:
        types = self.types(variable.get("typeRef") if variable else "")
        for part in fields:
            components = (c for _, item in types if item for c in item.all("itemComponent"))
            found = next((each for each in components if each.get("name") == part), None)
            types = [("", found), *self.types(found.text("typeRef"))] if found else []
        return types


def allowed_text(types: Types) -> str:
    tags = ("allowedValues", "typeConstraint")
    texts = (item.text(tag, "text") for _, item in types if item for tag in tags)
    return next(filter(None, texts), "")


def parameters(owner: Element) -> dict[str, Element | None]:
    logic = owner.find("encapsulatedLogic")
    return {each.get("name"): each for each in logic.all("formalParameter")} if logic else {}


def one_line(text: str) -> str:
    return " ".join(text.split())


def _table(holder: Element) -> Element | None:
    return holder.find("decisionTable") or holder.find("encapsulatedLogic", "decisionTable")


def _bound_arguments(decision: Element) -> dict[str, str | None]:
    invocation, arguments = decision.find("invocation"), dict[str, str | None]()
    for binding in invocation.all("binding") if invocation else ():
        if (parameter := binding.find("parameter")) and len(binding.children) > 1:
            text = one_line(binding.text("literalExpression", "text"))
            arguments[parameter.get("name")] = text or None
    return arguments


def _listed_arguments(text: str, owner: Element) -> dict[str, str | None]:
    """Those of `table(a, b)` or of `table(x: a, y: b)`."""
    names, arguments = parameters(owner), dict[str, str | None]()
    for name, argument in zip(names, _ARGUMENT.findall(text), strict=False):
        label, colon, rest = argument.partition(":")
        is_named = colon and label.strip() in names
        arguments[label.strip() if is_named else name] = (rest if is_named else argument).strip()
    return arguments


def _named_outputs(use: Use, path: str) -> Iterator[Output]:
    """What `decision` or `decision.output` means. A decision with several outputs is no value."""
    variable = use.holder.find("variable")
    for name in {use.holder.get("name"), use.holder.get("id"), variable and variable.get("name")}:
        if path == name and len(use.outputs) == 1:
            yield Output(use.name, None)
        elif name and path.startswith(f"{name}."):
            yield from _outputs_called(use, path.removeprefix(f"{name}."))


def _outputs_called(use: Use, name: str) -> Iterator[Output]:
    if name in (outputs := use.outputs):
        yield Output(use.name, outputs.index(name) if outputs[1:] else None)

"""DMN: a decision as one rule system, together with the tables that feed it."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from exactree.io.options import ReadOptions, allow_only, find_names
from exactree.io.rules.dmn_graph import RequirementsGraph, Types, Use, one_line, parameters
from exactree.io.rules.dmn_tables import FORMULA, Outputs, Variable
from exactree.io.rules.feel import kind_of, literal_of
from exactree.io.rules.grammar import Entry
from exactree.io.rules.input_clauses import InputClause, with_null
from exactree.io.rules.output_clauses import Literal, output_faults
from exactree.io.rules.safe_xml import Element, parse_xml
from exactree.io.text import located
from exactree_models import limits
from exactree_models.compositions import ALONE, DecisionModel, Output, Stage, composed
from exactree_models.conditions import Rule, Term
from exactree_models.dates import days_spelled
from exactree_models.domains import DATE, NUMBER
from exactree_models.errors import InputError
from exactree_models.rules import RuleSystem, allowed_ranges


def parse_dmn(text: str, options: ReadOptions, reading: Mapping[str, object]) -> RuleSystem:
    """The decision that the options name, or else the only one that feeds no other."""
    allow_only(options, "a DMN file", "decision", "integer", "alone")
    model = _Model(text, options)
    wanted = options.get("decision")
    (system,) = model.systems(
        [model.last() if wanted is None else model.graph.named(wanted)], reading
    )
    if system.composition and system.composition.fault:
        raise system.composition.fault
    return system


def parse_model(
    text: str, options: ReadOptions, reading: Mapping[str, object]
) -> DecisionModel | None:
    """None if there is just one table."""
    model = _Model(text, options)
    if len(uses := model.graph.distinct) == 1:
        return None
    allow_only(options, "a DMN model with no --decision", "integer", "alone")
    sharing = {use.name: [each.name for each in uses if each.table is use.table] for use in uses}
    tables = dict(zip(sharing, model.systems(uses, reading), strict=True))
    return DecisionModel(tables, sharing, reading)


class _Model:
    def __init__(self, text: str, options: ReadOptions) -> None:
        self.graph, self._options = RequirementsGraph(parse_xml(text)), options
        self.is_alone = options.get("alone", False)
        self.outputs = cache(lambda name: Outputs(self.graph.uses[name], self.graph))

    def last(self) -> Use:
        uses = self.graph.distinct
        sources = (self.column(c, use).source for use in uses for c in use.table.all("input"))
        feeding = {source.table for source in sources if isinstance(source, Output)}
        if len(last := [use for use in uses if use.name not in feeding] or uses[:1]) > 1:
            listed = ", ".join(use.name for use in uses)
            raise InputError(f"there are several tables; give --decision with one of {listed}")
        return last[0]

    def systems(self, uses: Sequence[Use], reading: Mapping[str, object]) -> list[RuleSystem]:
        decisions = [_Decision(self, use) for use in uses]
        inputs = dict.fromkeys(name for decision in decisions for name in decision.inputs)
        whole = find_names(self._options.get("integer", ()), inputs, "input")
        return [decision.system(whole, reading) for decision in decisions]

    def column(self, element: Element, use: Use) -> "_Column":
        """What a table's input stands for in the model."""
        graph, expression = self.graph, element.find("inputExpression")
        name = one_line(element.text("inputExpression", "text")) or element.get("label")
        if not name:
            raise InputError("an input has no expression", line=element.line)
        types = graph.types(expression.get("typeRef") if expression else "")
        # A knowledge model's parameters are its own, even if the model has variables so named.
        if use.owner.tag != "decision":
            if self.is_alone or use.owner is use.holder:
                return _Column(name, types)
            types += graph.path_types(name, parameters(use.owner))
            argument = _argument(name, use)
            if argument is None:
                return _Column(f"{use.name}: {name}", types)
            value, is_formula = literal_of(argument)
            if not is_formula:
                return _Column(f"{use.name}: {name}", types, _Constant(value))
            name = argument
        with located(line=element.line):
            source = None if self.is_alone else graph.source(name, use)
        return _Column(name, types + graph.path_types(name), source)


class _Constant(NamedTuple):
    value: Literal


class _Column(NamedTuple):
    name: str
    types: Types
    source: Output | _Constant | None = None


def _argument(expression: str, use: Use) -> str | None:
    """An invoked table's input in the caller's terms, if that takes no more than a renaming."""
    root, dot, fields = (
        (expression, "", "") if expression in use.arguments else expression.partition(".")
    )
    if root not in use.arguments or (dot and FORMULA.search(fields)):
        is_same = all(own == name for name, own in use.arguments.items() if name in expression)
        return expression if is_same else None
    argument = use.arguments[root]
    if argument is None or not dot or argument == "null":
        return argument
    return None if FORMULA.search(argument) else f"{argument}.{fields}"


class _Table(NamedTuple):
    #: For each rule, its entries with the names that they test.
    rows: list[list[tuple[str, Entry]]]
    computed: dict[str, Output | Literal]


class _Decision:
    """One table and all that feed it."""

    def __init__(self, model: _Model, use: Use) -> None:
        self._model, self._use = model, use
        self.inputs: dict[str, Variable] = {}
        #: Each comes after those that feed it.
        self._tables: dict[str, _Table] = {}
        self._notes: list[str] = []
        self._read(use, ())

    def _read(self, use: Use, waiting: tuple[str, ...]) -> None:
        if use.name in waiting:
            cycle = " needs ".join([*waiting[waiting.index(use.name) :], use.name])
            raise InputError(f"the decisions form a cycle: {cycle}", line=use.holder.line)
        limits.require_at_most(len(waiting), limits.MAX_NESTING, "tables in a chain", ALONE)
        self._model.outputs(use.name)  # Refuses a table whose rows do not fit its header.
        columns, given = [], dict[str, tuple[Variable, Sequence[Literal]]]()
        computed: dict[str, Output | Literal] = {}
        for element in use.table.all("input"):
            name, types, source = self._model.column(element, use)
            if source and (values := self._values(name, source)) is not None:
                if isinstance(source, Output) and source.table not in self._tables:
                    self._read(self._model.graph.uses[source.table], (*waiting, use.name))
                computed[name] = source if isinstance(source, Output) else source.value
                variable, _ = given.setdefault(name, (Variable(name, element.line), values))
            else:
                variable = self.inputs.setdefault(name, Variable(name, element.line))
            with located(line=element.line):
                variable.declare(use.name, element, types)
            columns.append(variable)
        try:
            rows = [_row(use.name, rule, columns) for rule in use.table.all("rule")]
        except InputError as error:
            advice = f". {use.name} feeds {waiting[-1]}, and {ALONE}" if waiting else ""
            raise InputError(error.cause + advice, line=error.line) from None
        for variable, values in given.values():
            _require_kind(variable, values)
        self._tables[use.name] = _Table(rows, computed)

    def _values(self, name: str, source: Output | _Constant) -> Sequence[Literal] | None:
        if isinstance(source, _Constant):
            return [source.value]
        if (values := self._model.outputs(source.table).values(source.place)) is None:
            self._notes.append(
                f"{name} is a feature, since its table gives a list or an expression"
            )
        return values

    def system(self, whole: Collection[str], reading: Mapping[str, object]) -> RuleSystem:
        name, names = self._use.name, self._use.outputs
        outputs = self._model.outputs(name)
        notes = [f"{name} has the outputs {', '.join(names)}"] if names[1:] else []
        if any(column.computed for column in outputs.columns):
            notes.append("an output that is an expression is not evaluated: its text is the answer")
        if feeding := list(self._tables)[:-1]:
            notes.append(f"{name} is read together with {', '.join(feeding)}; {ALONE}")
        for variable in self.inputs.values():
            if variable.name in whole and variable.feel.kind not in ("", NUMBER):
                raise InputError(f"--integer applies to numbers, and {variable.name} is not one")
            variable.is_whole |= variable.name in whole
        read = [variable.input(notes) for variable in self.inputs.values()]
        inputs, features = {clause.name: clause for clause, _ in read}, [each for _, each in read]
        stages = [self._stage(table, inputs) for table in self._tables]
        rules, task, composition = stages[-1].rules, stages[-1].task, None
        if stages[-1].computed:
            rules, composition = composed(stages, features)
            task = outputs.task(composition.origins)
        faults = output_faults(outputs.columns)
        about = {
            "decision": name,
            "hit_policy": outputs.policy,
            "outputs": names,
            "notes": list(dict.fromkeys([*notes, *self._notes, *faults[:1]])),
            "ranges": allowed_ranges(features),
        }
        system = RuleSystem(
            rules,
            features,
            default=outputs.default,
            task=task,
            disallowed_outputs=faults,
            default_fills_gaps=False,
            reading={**reading, **about},
        )
        system.composition = composition
        return system

    def _stage(self, name: str, inputs: Mapping[str, InputClause]) -> Stage:
        (rows, computed), outputs = self._tables[name], self._model.outputs(name)
        rules = []
        for row, decision, line in zip(
            rows, outputs.decisions, outputs.columns[0].lines, strict=True
        ):
            with located(line=line):
                terms = [
                    Term(at, *with_null(cell)) if at in computed else inputs[at].term(cell)
                    for at, cell in row
                ]
            rules.append(Rule(terms, decision, line=line))
        return Stage(name, rules, outputs.task(range(len(rules))), outputs.default, computed)


def _row(table: str, rule: Element, columns: Sequence[Variable]) -> list[tuple[str, Entry]]:
    entries = zip(columns, rule.all("inputEntry"), strict=True)
    return [(each.name, cell) for each, entry in entries if (cell := each.read(table, entry))]


def _require_kind(variable: Variable, values: Sequence[Literal]) -> None:
    """FEEL never takes "1" for 1, so such rules could not apply."""
    kind = variable.feel.kind
    for value in values if kind else ():
        is_date = kind == DATE and isinstance(value, str) and len(days_spelled(value)) == 1
        if value is not None and kind_of(value) != kind and not is_date:
            cause = (
                f"{variable.name} is tested as a {kind}, and may be the {kind_of(value)} {value}"
            )
            raise InputError(cause, line=variable.line)

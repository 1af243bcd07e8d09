"""What the readers' tests share."""

from html import escape

import pytest

import exactree
from exactree_models.errors import InputError


def read_text(folder, text, name="sample.csv", **options):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return exactree.read(path, **options)


def refusal(folder, text, name="sample.csv", **options):
    with pytest.raises(InputError) as caught:
        read_text(folder, text, name, **options)
    assert caught.value.file == str(folder / name)
    return caught.value


def rows_of(table):
    """The header and the rows, each with its decision last."""
    columns = (*table.columns, table.decision)
    body = [[c.values[c.codes[row]] for c in columns] for row in range(len(table))]
    return [[column.name for column in columns], *body]


def numbers_of(table):
    return [feature.name for feature in table.features if feature.is_number]


def answer(system, **values):
    return system.answer(system.codes(values))


def dmn(inputs, rules, policy="UNIQUE", outputs=("<output/>",), before="", aggregation=""):
    """A model of one table. An input is (name, type) or (name, type, allowed values)."""

    def texts(tag, cells):
        return "".join(f"<{tag}><text>{escape(cell)}</text></{tag}>" for cell in cells)

    head = "".join(
        f'<input><inputExpression typeRef="{kind}"><text>{escape(name)}</text></inputExpression>'
        f"{texts('inputValues', allowed)}</input>"
        for name, kind, *allowed in inputs
    )
    body = "".join(
        f"\n<rule>{texts('inputEntry', rule[: len(inputs)])}"
        f"{texts('outputEntry', rule[len(inputs) :])}</rule>"
        for rule in rules
    )
    return (
        f'<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/">{before}'
        f'<decision name="d"><decisionTable hitPolicy="{policy}" aggregation="{aggregation}">'
        f"{head}{''.join(outputs)}{body}</decisionTable></decision></definitions>"
    )

"""What the readers' tests share."""

from html import escape

import pytest

import exactree
from exactree_models.errors import InputError

# One table, in each format that declares its columns.
DECLARED = {
    "orange.csv": "d,note,a,n\nd,s,d,c\nc,m,,\np,u,dry ice,1\nq,v,NA,2\nq,w,x\n",
    "saved.csv": "d,a,n\np q,dry\\ ice x,continuous\nclass,,\np,dry ice,1\nq,,2\nq,x,\n",
    "no-class.csv": "a,n,d\ndry\\ ice x,continuous,p q\n,,\ndry ice,1,p\n?,2,q\nx,~,q\n",
    "prefixes.csv": "cD#d,i#note,a,C#n\np,u,dry ice,1\nq,v,nan,2\nq,w,x,.\n",
    "rses.tab": (
        'TABLE "my data"\nATTRIBUTES 3\n "a" symbolic\n n numeric 0\n d symbolic\n'
        'OBJECTS 3\n"dry ice" 1 p\nMISSING,2,q\n\nx NULL q\n'
    ),
    "rseslib.dat": (
        '\\beginheader\n# note\nmissing_value -\nd decision, nominal {"p" "q"}\nnote skip\n'
        "a nom\nn conditional, numeric\n\\endheader\np,u,dry ice,1.\nq,v,-,2.\n# gap\nq w x -\n"
    ),
}
DECLARED_ROWS = [["a", "n", "d"], ["dry ice", "1", "p"], ["?", "2", "q"], ["x", "?", "q"]]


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

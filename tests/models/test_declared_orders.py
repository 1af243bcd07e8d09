import re

import pandas
import polars
import pytest

import exactree
from exactree.io.trees.pictures import dot_text

SIZES = ["small", "medium", "large", "huge"]
RISKS = ["low", "mid", "high"]
ROWS = [("huge", "high"), ("large", "mid"), ("medium", "low"), ("small", "low")]
SHOWN = "size in {small, medium} → low\nsize = large → mid\nsize = huge → high"


def source(kind, folder):
    columns = dict(zip(["size", "risk"], map(list, zip(*ROWS, strict=True)), strict=True))
    if kind == "polars":
        return polars.DataFrame(columns, {"size": polars.Enum(SIZES), "risk": polars.Enum(RISKS)})
    if kind in ("pandas", "table"):
        types = {
            "size": pandas.CategoricalDtype(SIZES),
            "risk": pandas.CategoricalDtype(RISKS, True),
        }
        frame = pandas.DataFrame(columns).astype(types)
        return frame if kind == "pandas" else exactree.Table(frame[["size"]], frame["risk"])
    header, separator = f"size\trisk\n{' '.join(SIZES)}\td\n\tclass\n", "\t"
    if kind == "arff":
        attributes = f"@attribute size {{{','.join(SIZES)}}}\n@attribute risk {{low,mid,high}}"
        header, separator = f"@relation r\n{attributes}\n@data\n", ","
    (path := folder / f"sizes.{kind}").write_text(header + "\n".join(map(separator.join, ROWS)))
    return exactree.read(path, ordinal={"risk": RISKS})


@pytest.mark.parametrize("kind", ["arff", "tab", "pandas", "polars", "table"])
def test_a_tree_keeps_the_orders_that_its_table_declares(kind, tmp_path):
    table = source(kind, tmp_path)
    (tree := exactree.solve(table).tree).save(tmp_path / "tree.json")
    loaded = exactree.load_tree(tmp_path / "tree.json")
    assert str(tree) == str(loaded) == SHOWN
    assert exactree.verify(table, loaded).valid
    fills = re.findall(r'fillcolor="#(\w+)"', dot_text(loaded))
    low, mid, high = (sum(bytes.fromhex(fill)) for fill in fills)
    assert low > mid > high
    assert loaded.answer_order == tuple(RISKS)


def test_fronts_subtables_and_simplify_keep_the_orders(tmp_path):
    table = source("arff", tmp_path)
    assert str(exactree.pareto(table).points[0].tree) == SHOWN
    assert str(exactree.simplify(exactree.solve(table).tree).tree) == SHOWN
    assert exactree.solve(table.restricted({"size": "huge"})).tree.answer_order == tuple(RISKS)


def test_a_decision_outside_its_order_is_refused():
    with pytest.raises(exactree.InputError, match="no value of risk called 'high'"):
        exactree.read({"size": SIZES[:3], "risk": RISKS}, ordinal={"risk": RISKS[:2]})

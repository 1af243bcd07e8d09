import subprocess
import sys

import pytest

import exactree


def test_a_run_loads_only_the_engines_on_its_route():
    program = (
        "import sys, exactree\n"
        "exactree.solve(exactree.Table([[0, 0], [0, 1], [1, 1]], 'abc'))\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    engines = {name.split(".")[2] for name in loaded if name.startswith("exactree.engines.")}
    assert "witness" in engines
    assert not engines & {"sat", "certificates", "diagram", "symbolic", "subtables"}
    assert not {"pysat", "ortools"} & set(loaded)


def test_an_engine_that_cannot_take_a_goal_says_so():
    table = exactree.Table([[0], [1]], "ab")
    with pytest.raises(exactree.InputError, match=r"sat does not handle cost .* try --engine auto"):
        exactree.solve(table, "cost", engine="sat")


def test_an_engine_that_needs_every_input_names_the_limit():
    system = exactree.RuleSystem([({"f0": 1}, "a")], {f"f{at}": (0, 1) for at in range(40)})
    with pytest.raises(exactree.LimitError, match="inputs is past the limit"):
        exactree.solve(system, engine="sat")

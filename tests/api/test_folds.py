import json
from fractions import Fraction

import numpy as np
from click.testing import CliRunner

from exactree import Table
from exactree.api.folds import held_out, stratified
from exactree.cli.main import cli


def test_each_fold_gets_its_share_of_each_class():
    labels = np.repeat([0, 1], [15, 6])
    folds = stratified(labels, 3, seed=0)
    assert np.bincount(folds * 2 + labels).tolist() == [5, 2] * 3
    assert (folds == stratified(labels, 3, seed=0)).all()
    assert (folds != stratified(labels, 3, seed=1)).any()


def test_a_tree_that_only_remembers_its_rows_gets_no_credit():
    table = Table([[f"name {row}"] for row in range(8)], "aaaaaabb")
    assert held_out(table, 2, time_limit=np.inf).accuracy == Fraction(3, 4)


def test_the_command_reports_it(instances):
    options = ["--minimize", "errors", "--max-depth", "1", "--folds", "5", "--json"]
    outcome = CliRunner().invoke(cli, ["solve", str(instances / "tables/iris.csv"), *options])
    answer = json.loads(outcome.stdout)
    assert (answer["errors"], answer["folds_proved"]) == (50, 5)
    assert 0.6 < answer["held_out_accuracy"] <= 2 / 3


def test_a_fold_may_hold_all_the_weight():
    table = Table(["0", "0", "1", "1"], "aabb", weights=[1, 0, 0, 0])
    assert held_out(table, 2, time_limit=np.inf, minimize="average-depth").accuracy == 1

import re

import pytest

from exactree.io.trees import python_code as code
from exactree.io.trees.pictures import dot_text
from exactree.io.trees.text import tree_text
from tests.io.trees.samples import (
    parity,
    staircase,
)


@pytest.mark.parametrize("render", [tree_text, dot_text, code.python_source])
@pytest.mark.parametrize("family", [staircase, parity])
def test_output_is_linear_in_the_stored_size(render, family):
    assert len(render(family(5000))) < 12 * len(render(family(500)))


def test_every_part_that_text_refers_to_is_written_once():
    text = str(parity(30))
    written = re.findall(r"^part (\d+)$", text, re.MULTILINE)
    assert sorted(written) == sorted(set(re.findall(r"see part (\d+)", text))) != []

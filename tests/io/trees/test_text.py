from hypothesis import given

from exactree.io.trees.text import tree_text
from tests.io.trees.samples import MIXED, parity, staircase, stump, trees


def test_text():
    assert str(MIXED).splitlines() == [
        "colour = red",
        "├─ age < 17.5 → child",
        "├─ age >= 17.5 → {1, 2}",
        "└─ age is missing → none",
        "colour = green: guess colour = green, member = no",
        "├─ confirmed → child",
        "└─ member = yes → {1, 2}",
        "colour = (other) → none",
    ]
    assert tree_text(MIXED, 1) == "colour = red\n… and 7 more lines"
    assert tree_text(MIXED, 8) == str(MIXED)
    assert str(parity(0)) == "always → 0"


def test_text_spells_out_control_characters():
    assert str(stump("a\nb", "v", "\x1b[2J")).splitlines()[0] == r"a\nb = v → \x1b[2J"


def assert_the_rest_is_counted(tree):
    lines = tree_text(tree).split("\n")
    assert tree_text(tree, len(lines)).split("\n") == lines
    assert tree_text(tree, 0).startswith(f"… and {len(lines):,} more line")


@given(trees())
def test_short_text_counts_the_lines_that_it_leaves_out(tree):
    assert_the_rest_is_counted(tree)


def test_short_text_counts_the_lines_of_parts():
    assert_the_rest_is_counted(parity(30))
    assert_the_rest_is_counted(staircase(100))

import io

import pytest

from exactree.io.trees import pictures
from exactree_models.errors import LimitError
from tests.io.trees.samples import (
    AWKWARD,
    MIXED,
    parity,
    staircase,
    stump,
    svg_texts,
)


@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_stays_text_in_pictures(text):
    shown = svg_texts(pictures.svg(stump(text, text, text)))
    assert sorted(shown) == sorted([text, text, f"= {text}", "= plain", "ordinary"])


def test_a_large_picture_shows_every_node():
    shown = svg_texts(pictures.svg(parity(6)))
    assert [shown.count(text) for text in ("b5", "0", "1", "= 1")] == [32, 32, 32, 63]


def test_png_is_a_picture_of_bounded_size(monkeypatch):
    from PIL import Image

    assert len(Image.open(io.BytesIO(pictures.png(MIXED))).getcolors(2**24)) > 10
    monkeypatch.setattr(pictures, "MOST_PNG_SIDE", 300)
    assert 250 < max(Image.open(io.BytesIO(pictures.png(parity(5)))).size) < 330


def test_a_picture_too_large_to_read_is_refused(tmp_path):
    with pytest.raises(LimitError, match=r"\.txt or \.dot"):
        staircase(5000).save(tmp_path / "tree.svg")
    assert not list(tmp_path.iterdir())


def test_a_notebook_gets_a_picture_only_of_a_small_tree():
    assert "child" in svg_texts(MIXED._repr_svg_())
    assert staircase(500)._repr_svg_() is None

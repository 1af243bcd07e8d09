import io
import re
import shutil
import subprocess

import pytest

from exactree.io.trees import pictures
from exactree_models.errors import LimitError
from tests.io.trees.cases import with_answers
from tests.io.trees.samples import AWKWARD, MIXED, parity, staircase, stump, svg_texts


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


def test_a_pdf_has_the_text_on_one_page_that_readers_take(tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    stump(text := '<b>"größe"</b> (\\)', "a", "b").save(tmp_path / "tree.pdf")
    assert text in subprocess.check_output(["pdftotext", tmp_path / "tree.pdf", "-"]).decode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pictures, "MOST_PDF_INCHES", 2)
        parity(5).save(tmp_path / "tree.pdf")
    described = subprocess.check_output(["pdfinfo", tmp_path / "tree.pdf"], text=True)
    assert re.search(r"Pages: +1\n.*Page size: +[\d.]+ x 144 pts", described, re.DOTALL)


def test_ordered_answers_darken_in_their_order():
    def brightness(tree):
        fills = re.findall(r'fillcolor="#(\w+)"', pictures.dot_text(tree))
        return [sum(bytes.fromhex(fill)) for fill in fills]

    shades = brightness(staircase(12))
    assert shades == sorted(set(shades), reverse=True)
    named = brightness(staircase(3).with_class_names("w,x,y,z"))
    assert named == brightness(with_answers(*"abcd")) != sorted(named, reverse=True)


def test_a_picture_too_large_to_read_is_refused(tmp_path):
    with pytest.raises(LimitError, match=r"\.txt or \.dot"):
        staircase(5000).save(tmp_path / "tree.svg")
    assert not list(tmp_path.iterdir())


def test_a_notebook_gets_a_picture_only_of_a_small_tree():
    assert "child" in svg_texts(MIXED._repr_svg_())
    assert staircase(500)._repr_svg_() is None

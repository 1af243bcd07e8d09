import re
import shutil
import subprocess

import pytest

from exactree.io.trees import tikz
from exactree_models.errors import LimitError
from tests.io.trees.cases import TEXTS, with_answers
from tests.io.trees.samples import MIXED, parity, staircase


def typeset(folder, name):
    """The text of the PDF that pdflatex makes."""
    if not all(map(shutil.which, ("pdflatex", "pdftotext", "kpsewhich"))):
        pytest.skip("pdflatex or pdftotext is not installed")
    if subprocess.run(["kpsewhich", "tikz.sty", "lmodern.sty"], capture_output=True).returncode:
        pytest.skip("TikZ or Latin Modern is not installed")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", f"{name}.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, timeout=300)
    assert run.returncode == 0, run.stdout[-2000:]
    return subprocess.check_output(["pdftotext", f"{name}.pdf", "-"], cwd=folder).decode()


def test_the_file_compiles_alone_and_users_text_stays_text(tmp_path):
    text = " ".join([*TEXTS, r"\input{x} \end{document} !` ,, ^^M"])
    with_answers(text).save(tmp_path / "tree.tex")
    shown = re.sub(r"\s", "", typeset(tmp_path, "tree"))
    for part in ("größe", "65", "E5", "it's--100%$5~^_", r"\input{x}\end{document}!`,,^^M"):
        assert part in shown
    assert '<b>"x"</b>=1+1a\\Nb\\&lt;&amp;' in shown


def test_a_paper_can_include_several_trees(tmp_path):
    MIXED.save(tmp_path / "one.tex")
    staircase(tikz.MOST_LEVELS + 1).save(tmp_path / "two.tex")
    body = r"\input{one}\par\input{two}\par The end."
    paper = rf"\documentclass{{article}}\usepackage{{tikz}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper)
    shown = typeset(tmp_path, "paper")
    for part in ("guess colour = green", "≥ 17.5", "{1, 2}", "see part 1", "The end."):
        assert part in shown


def test_shared_subtrees_are_drawn_once_and_too_many_are_refused():
    assert tikz.tikz_source(parity(60)).count(r"\node[question]") == 119
    with pytest.raises(LimitError, match=r"\.pdf or \.md"):
        tikz.tikz_source(staircase(1000))

"""The file of a certified bound. docs/reference/certificates-of-bounds.md describes it."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from exactree.io.files import Location, replacing
from exactree.io.text import located
from exactree.io.trees.documents import tree_document
from exactree.io.trees.loader import read_tree
from exactree_models.bound_proofs import SIGNATURE, Block, Derivation, ReductProof, TreeProof
from exactree_models.costs import Cost
from exactree_models.errors import InputError
from exactree_models.reducts import Preserve
from exactree_models.values import Exact

VERSION = 1


def write_proof(proof: TreeProof | ReductProof, path: Location) -> None:
    header: dict[str, object]
    if isinstance(proof, TreeProof):
        derivations = proof.derivations
        header = {
            "lower_bounds": [[cost, _text(bound)] for cost, bound in proof.lower_bounds.items()],
            "caps": {cost: _text(cap) for cost, cap in proof.caps.items()},
            "tree": proof.tree and tree_document(proof.tree),
        }
    else:
        derivations = [proof.derivation]
        header = {"lower_bound": _text(proof.lower_bound), "preserve": proof.preserve}
        header |= {"included": proof.included, "excluded": proof.excluded, "reduct": proof.reduct}
    header["derivations"] = [
        {
            "measures": each.measures,
            "slots": each.slots,
            "blocks": [[len(block), block.itemsize] for block in each.blocks],
        }
        for each in derivations
    ]
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(b"%s%d\n%s\n" % (SIGNATURE, VERSION, json.dumps(header).encode()))
        for each in derivations:
            for block in each.blocks:
                file.write(block.astype(f"<i{block.itemsize}", copy=False).tobytes())


def _text(amount: Exact | None) -> str | None:
    return None if amount is None else str(amount)


def read_proof(path: Location) -> TreeProof | ReductProof:
    """The steps stay in the file until they are checked."""
    with located(path), Path(path).open("rb") as file:
        if file.readline(100) != b"%s%d\n" % (SIGNATURE, VERSION):
            raise InputError(f"only a certificate of version {VERSION} can be read")
        try:
            header = json.loads(file.readline())
            derivations = list(_derivations(header["derivations"], path, file.tell()))
            return (_reduct_proof if "reduct" in header else _tree_proof)(header, derivations)
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InputError("the certificate's header is damaged") from None


def _tree_proof(header: dict[str, Any], derivations: list[Derivation]) -> TreeProof:
    bounds = {Cost(cost): _bound(text) for cost, text in header["lower_bounds"]}
    caps = {Cost(cost): _amount(text) for cost, text in header["caps"].items()}
    if not 1 <= len(bounds) == len(derivations) <= 2:
        raise ValueError
    tree = None if header["tree"] is None else read_tree(dict(header["tree"]))
    return TreeProof(bounds, caps, tree, derivations)


def _reduct_proof(header: dict[str, Any], derivations: list[Derivation]) -> ReductProof:
    [derivation] = derivations
    return ReductProof(
        _bound(header["lower_bound"]),
        Preserve(header["preserve"]),
        list(map(str, header["included"])),
        list(map(str, header["excluded"])),
        None if header["reduct"] is None else list(map(str, header["reduct"])),
        derivation,
    )


def _bound(text: str | None) -> Exact | None:
    return None if text is None else _amount(text)


def _amount(text: str) -> Exact:
    if not re.fullmatch(r"\d+(/[1-9]\d*)?", text):
        raise ValueError
    amount = Fraction(text)
    return int(amount) if amount.denominator == 1 else amount


def _count(number: object) -> int:
    if type(number) is not int or number < 0:
        raise ValueError
    return number


def _derivations(entries: list[Any], path: Location, start: int) -> Iterator[Derivation]:
    for entry in entries:
        sizes = [(_count(length), _count(width)) for length, width in entry["blocks"]]
        if any(width not in (1, 2, 4, 8) for _, width in sizes):
            raise ValueError
        measures = [
            {Cost(cost): _count(factor) for cost, factor in measure.items()}
            for measure in entry["measures"]
        ]
        yield Derivation(_count(entry["slots"]), _StoredBlocks(path, start, sizes), measures)
        start += sum(length * width for length, width in sizes)
    if start != os.path.getsize(path):
        raise InputError("the certificate is not as long as its header says")


@dataclass(frozen=True)
class _StoredBlocks:
    path: Location
    start: int
    sizes: list[tuple[int, int]]

    def __iter__(self) -> Iterator[Block]:
        start = self.start
        for length, width in self.sizes:
            if length:  # Mapped, so that a block too large for the memory cap is never loaded.
                yield np.memmap(self.path, f"<i{width}", "r", start, (length,))
            start += length * width

import importlib

from exactree import fingerprints


def test_a_change_in_a_callees_file_changes_a_kernels_fingerprint(monkeypatch):
    kernels = importlib.import_module("exactree.search.worst_case").__name__
    before, source = fingerprints.fingerprint(kernels), fingerprints._source

    def after_editing(edited):
        monkeypatch.setattr(
            fingerprints, "_source", lambda name: source(name) + "#" * (name == edited)
        )
        return fingerprints.fingerprint.__wrapped__(kernels)

    assert after_editing("exactree.search.nodes") != before
    assert after_editing("exactree.search.pointers") != before
    assert after_editing("exactree.solving") == before
    assert before in importlib.import_module(kernels).attempt.py_func.__qualname__

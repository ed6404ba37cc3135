"""The manual, the examples, the stubs and the package's own imports."""

import ast
import doctest
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import zerogap
from conftest import ROOT

BLOCK = re.compile(r"^```python\n(.*?)^```", re.M | re.S)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {}
    for block in BLOCK.finditer(text):
        # Blank lines in front give a failure the page's own line number.
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], page, "exec"), names)


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda example: example.name)
def test_examples(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out


def test_docstrings():
    assert doctest.testmod(zerogap) == (0, 3)
    for module in zerogap, zerogap.svm, zerogap.cvxpy, zerogap.qpsolvers:
        assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []


def stubbed(node):
    """The public names under a stub's node, with the names of each function's parameters."""
    members = {}
    for child in node.body:
        if isinstance(child, ast.ClassDef):
            members[child.name] = stubbed(child)
        elif isinstance(child, ast.FunctionDef) and not child.name.startswith("_"):
            given = [*child.args.args, *child.args.kwonlyargs, child.args.kwarg]
            is_property = any(ast.unparse(decorator) == "property" for decorator in child.decorator_list)
            members[child.name] = None if is_property else [each.arg for each in given if each]
    return members


def native(owner):
    def describe(member):
        if isinstance(member, type):
            return native(member)
        return list(inspect.signature(member).parameters) if callable(member) else None

    return {name: describe(getattr(owner, name)) for name in vars(owner) if not name.startswith("_")}


@pytest.mark.parametrize("side", ["solver", "svm"])
def test_the_stubs_match_the_native_module(side):
    stub = Path(zerogap.__file__).parent / "_native" / f"{side}.pyi"
    assert stubbed(ast.parse(stub.read_text())) == native(getattr(zerogap._native, side))


def test_the_solver_imports_no_optional_package():
    program = "import sys, zerogap; zerogap.solve_qp([[1]], [1]); print(*sys.modules)"
    imported = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "zerogap" in imported and not {"cvxpy", "qpsolvers", "sklearn", "pandas"} & set(imported)

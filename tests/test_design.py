"""What docs/architecture.md promises of the package as a whole, beyond its layers."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for path in (ROOT / "domcon_app").rglob("*.py")
}


def imports(node):
    """The package's modules that are imported at run time, inside functions too."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.ImportFrom) and node.module in MODULES:
        for name in (f"{node.module}.{alias.name}" for alias in node.names):
            yield name if name in MODULES else node.module
    for child in ast.iter_child_nodes(node):
        yield from imports(child)


def test_no_modules_import_one_another_in_a_circle():
    graph = {name: set(imports(tree)) for name, tree in MODULES.items()}
    assert "domcon_app.study.stages" in graph["domcon_app.study.workspace"]
    TopologicalSorter(graph).prepare()  # raises CycleError, which names the circle


def test_no_two_public_classes_share_a_name():
    homes = defaultdict(list)
    for module, tree in MODULES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert homes["Theory"] == ["domcon_app.theory.theory"]
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}

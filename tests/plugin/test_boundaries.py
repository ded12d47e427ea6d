"""Rules about what the plugin's modules may touch."""

import ast
from pathlib import Path

from napari_ovarian import plugin

ROOT = Path(plugin.__file__).parent
NAMED_TUPLE = {"_replace", "_asdict"}


def modules():
    for path in ROOT.rglob("*.py"):
        yield path.relative_to(ROOT).as_posix(), ast.walk(ast.parse(path.read_text("utf-8")))


def is_private(node):
    if isinstance(node, ast.ImportFrom):
        names = [*node.module.split("."), *(alias.name for alias in node.names)]
        return any(name.startswith("_") for name in names)
    if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("self", "super()"):
        return node.attr.startswith("_") and node.attr not in NAMED_TUPLE | {
            "__name__",
            "__getitem__",
        }
    return False


def importers(*names):
    return {
        module
        for module, nodes in modules()
        for node in nodes
        if isinstance(node, ast.ImportFrom) and any(alias.name in names for alias in node.names)
    }


def test_only_one_file_uses_the_private_attributes_of_other_objects():
    """This covers napari's, and also the journal and the cases that the worklist keeps private."""
    assert {module for module, nodes in modules() if any(map(is_private, nodes))} == {
        "napari_internals.py"
    }


def test_only_docks_and_entry_points_get_the_workstation():
    docks = {f"docks/{dock}/dock.py" for dock in ("slide", "cases", "train")}
    assert importers("Workstation") == {*docks, "launch.py", "files.py", "welcome.py"}


def test_no_widget_opens_a_project_or_a_case_for_itself():
    found = importers("Project", "Journal", "Case", "CaseAnalysis", "open_project", "open_row")
    names = "worklist", "sitting", "case_loader", "open_case", "case_reports"
    assert found == {f"controllers/{name}.py" for name in names}

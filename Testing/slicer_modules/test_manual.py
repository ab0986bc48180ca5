"""The manual's Slicer pages agree with the modules."""

import ast
import re
from pathlib import Path

import slicer

import riblabel

ROOT = Path(__file__).parents[2]


def test_the_scripting_example_runs(a_phantom):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "slicer.md").read_text(), re.DOTALL)[1]
    exec(example, {"slicer": slicer})
    assert riblabel.load(Path(slicer.app.temporaryPath, "ribs.json"))["L7"].edited


def test_troubleshooting_quotes_only_messages_that_exist():
    nodes = (node for path in (ROOT / "RibLabeling").rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    texts = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    quoted = re.findall(r"^\| (?!Message)([^|]+) \|", (ROOT / "docs" / "troubleshooting.md").read_text(), re.MULTILINE)
    assert [words for words in quoted if words not in texts] == ["The modules are not in the list"]

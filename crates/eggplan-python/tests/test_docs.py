import doctest
import os
import re
from pathlib import Path

import pytest
from mypy import api

import eggplan

CHECKOUT = Path(os.environ.get("EGGPLAN_CHECKOUT") or Path(__file__).parent / "../../..")


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run_and_are_well_typed(page: str, tmp_path: Path) -> None:
    text = (CHECKOUT / page).read_text(encoding="utf-8")
    program = "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    assert "import eggplan" in program
    exec(compile(program, page, "exec"), {})  # noqa: S102

    file = tmp_path / "example.py"
    file.write_text(program + "optimizer.plan('', dialect='oracle')  # type: ignore[arg-type]\n")
    report, _, status = api.run(["--strict", str(file)])
    assert status == 0, report


def test_the_docstring_is_true() -> None:
    assert doctest.testmod(eggplan) == (0, 2)

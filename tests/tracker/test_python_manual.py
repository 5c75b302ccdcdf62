import re
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs/python.md"


def test_the_examples_run_and_their_claims_hold(capsys):
    """They build on each other. A block marked `py` needs the reader's own files, and is left out."""
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    exec("\n".join(examples), {})
    assert "Tone(" in capsys.readouterr().out

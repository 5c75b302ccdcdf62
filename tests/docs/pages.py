"""The manual's code blocks, as the pages hold them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


class Section:
    """What stands under one `##` heading of a page, or else the whole page."""

    def __init__(self, page, heading=None):
        self.text = (ROOT / page).read_text(encoding="utf-8")
        if heading:
            self.text = self.text.split(f"\n## {heading}\n")[1].partition("\n## ")[0]

    def blocks(self, language):
        return [code for tag, code in FENCE.findall(self.text) if tag == language]

    @property
    def commands(self):
        lines = "".join(self.blocks("sh")).replace("\\\n", "").splitlines()
        return [line.partition(" # ")[0].strip() for line in lines]

    def run_python(self):
        exec("\n".join(self.blocks("python")), {})

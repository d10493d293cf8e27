"""Runs the manual's examples, and writes what they print and draw into its pages. Run it as `python docs/outputs.py`.

Name some pages to do only those. A page's blocks run in turn, in a new folder that `magnet init` has filled:

- `sh` and `python` blocks are run. A `bash` block is not, so use that for what needs a network, a GPU or minutes.
- A `text` block with a file's name as its title is written to that file.
- One with the title "Output" holds what the block before it prints. The tests compare the two, all but the times.
- "Sample output" is for what differs between machines, such as a training. The tests compare only its headings.
- Either title may end in ", first table", to leave out all that follows the first table.
"""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from PIL import Image

from lightning_magnet.files.starter_files import copy_to

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(?P<language>\w+)(?: title="(?P<title>[^"]+)")?\n(?P<text>.*?)^```$', re.MULTILINE | re.DOTALL)
PICTURES = {
    "first-plan": ["plan.png"],
    "first-live-day": ["day.png"],
    "first-training": ["runs/magnet-gprgnn/report/training.png"],
}

Magnet = Callable[[list[str]], str]  # from a command's words to what it prints


def outputs(text: str, magnet: Magnet) -> Iterator[tuple[re.Match[str], str]]:
    """Run a page in the current folder. Gives each block of output, with what it should hold."""
    names = {"__name__": "__main__"}
    printed = ""
    for block in BLOCK.finditer(text):
        title = block["title"] or ""
        if block["language"] == "python":
            with contextlib.redirect_stdout(io.StringIO()) as stream:
                exec(block["text"], names)
            printed = stream.getvalue()
        elif block["language"] == "sh":
            printed = "".join(run_line(line, magnet) for line in block["text"].splitlines())
        elif title.startswith(("Output", "Sample output")):
            yield block, tidy(first_table(printed) if title.endswith("first table") else printed)
        elif title:
            Path(title).write_text(block["text"])


def run_line(line: str, magnet: Magnet) -> str:
    program, *words = shlex.split(line)
    if program == "magnet":
        return magnet(words)
    if program == "export" and words[0].startswith("PYTHONPATH="):
        sys.path.insert(0, str(Path(words[0].removeprefix("PYTHONPATH=")).resolve()))
        return ""
    raise ValueError(f"{line}: an sh block runs only magnet. Make it a bash block.")


def first_table(printed: str) -> str:
    """Up to the last row under the first rule. Rows are padded to the rule's width, and the notes below are not."""
    lines = printed.splitlines()
    rule = next(number for number, line in enumerate(lines) if line.startswith("─"))
    end = rule + 1
    while end < len(lines) and len(lines[end]) == len(lines[rule]):
        end += 1
    return "\n".join(lines[:end])


def tidy(printed: str) -> str:
    return "".join(line.rstrip() + "\n" for line in printed.strip().splitlines())


def in_a_process(words: list[str]) -> str:
    command = [sys.executable, "-m", "lightning_magnet.cli", *words]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, env=environment).stdout


def refresh(page: Path) -> None:
    text = page.read_text()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        copy_to(Path(folder))
        for block, printed in reversed(list(outputs(text, in_a_process))):
            text = text[: block.start("text")] + printed + text[block.end("text") :]
        for picture in map(Path, PICTURES.get(page.stem, ())):
            few_colours = Image.open(picture).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE)
            few_colours.save(ROOT / "docs" / "img" / picture.name, optimize=True)
    page.write_text(text)


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        if re.search('title="(Sample o|O)utput', page.read_text()):
            refresh(page)

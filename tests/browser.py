"""Running a script in one of our pages, in a browser that reaches for no network."""

import html
import json
import os
import re
import subprocess

_FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


def run_in_page(path, script):
    """What the body of a function returns, once the page's charts are drawn."""
    hook = f"""<script>Promise.all(drawn).then(() => {{
        const answer = (() => {{ {script} }})();
        document.body.innerHTML = "<pre id='answer'></pre>";
        document.getElementById("answer").textContent = JSON.stringify(answer); }});</script></body>"""
    head, _, tail = path.read_text().rpartition("</body>")
    path.write_text(head + hook + tail)
    flags = [*_FLAGS.split(), "disable-sync", "dump-dom", *(["no-sandbox"] if os.geteuid() == 0 else [])]
    command = ["chromium", *(f"--{flag}" for flag in flags), f"--user-data-dir={path.parent / 'profile'}"]
    shown = subprocess.run([*command, path.as_uri()], capture_output=True, text=True, timeout=120, check=True)
    return json.loads(html.unescape(re.search(r'<pre id="answer">(.*?)</pre>', shown.stdout)[1]))

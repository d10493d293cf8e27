"""Has the site show each docstring's `Example:` as code. Griffe does that only under the heading `Examples:`."""

from typing import Any

import griffe


class ExamplesAsCode(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")

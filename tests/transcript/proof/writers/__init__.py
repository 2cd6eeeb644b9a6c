"""One module for each format. Each lists its `WRITERS`."""

import json
from importlib import import_module
from pkgutil import iter_modules


def all_writers():
    return [
        writer
        for module in iter_modules(__path__)
        for writer in import_module(f"{__name__}.{module.name}").WRITERS
    ]


def save_lines(records, path):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path

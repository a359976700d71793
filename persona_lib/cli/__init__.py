"""The `persona` command. A subcommand's module is imported only when it runs, so `--help` is quick."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from persona_lib.cli.options import command_parser
from persona_lib.errors import IN_COMMAND, InputError


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0 for success, 1 if a run failed, 2 for bad input and 130 if interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    options = vars(command_parser().parse_args(arguments))
    command = options.pop("command")
    os.environ[IN_COMMAND] = "" if command == "run" else command  # a sweep file spells options as Python does
    # nbformat imports jsonschema, which would spend seconds on a grammar of addresses that no notebook needs.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        return import_module(f"persona_lib.cli.{command}").main(**options)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        return 1
    except (InputError, OSError) as error:
        print(f"persona: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("persona: interrupted.", file=sys.stderr)
        return 130
    finally:
        del os.environ[IN_COMMAND]

"""The `photoz` command. A subcommand is conf/NAME.yaml, whose comments are its help, and commands/NAME.py."""

import importlib
import signal
import sys

from photoz import __version__
from photoz.cli import help
from photoz.cli.console import describe, start_logging, tell_error
from photoz.errors import PhotozError, closest

__all__ = ["main"]


def main(argv: list[str] | None = None) -> None:
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    start_logging()
    # A plain SIGTERM would skip the clean-up of half-written files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _dispatch(name, arguments)
    except KeyboardInterrupt:
        tell_error("Interrupted. What had finished is kept.")
        sys.exit(130)
    except Exception as error:
        if (message := describe(error)) is None:
            raise
        tell_error(message)
        sys.exit(1)


def _dispatch(name: str, arguments: list[str]) -> None:
    if name in ("-h", "--help"):
        print(help.overview())
    elif name == "--version":
        print(f"photoz {__version__}")
    elif name not in help.commands():
        raise PhotozError(f"There is no command {name!r}. {closest(name, help.commands())}")
    elif {"-h", "--help"} & set(arguments):
        print(help.of(name))
    elif name == "train":
        from photoz.cli.jobs import launch

        launch(arguments)
    else:
        from photoz.cli.settings import compose_settings

        settings = compose_settings(name, arguments)
        importlib.import_module(f"photoz.cli.commands.{name}").main(settings)

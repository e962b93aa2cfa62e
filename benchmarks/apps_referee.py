"""Prints the options that a program's own parser reports, by starting it and stopping it as it begins to parse.

It is run by the program's interpreter, as `python apps_referee.py module:function`, so it imports nothing of PCMCP.
"""

import argparse
import contextlib
import importlib
import json
import os
import pkgutil
import sys


def of_argparse(parser, words=()):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            first_names = {inner: name for name, inner in reversed(action.choices.items())}  # the rest are aliases
            for inner, name in first_names.items():
                yield from of_argparse(inner, (*words, name))
        elif action.option_strings and "--help" not in action.option_strings:
            choices = action.choices and [str(getattr(choice, "value", choice)) for choice in action.choices]
            yield {"words": words, "flags": action.option_strings, "switch": action.nargs == 0, "choices": choices}


def choices_of(option):
    return getattr(getattr(option, "type", None) or option.type_descriptor, "choices", None) or ()


def of_click(command, words=()):
    for option in command.params:
        if option.param_type_name == "option" and "--help" not in option.opts:
            spelt_by = "value" if "Typer" in type(option).__name__ else "name"  # an enum's member
            choices = [str(getattr(choice, spelt_by, choice)) for choice in choices_of(option)]
            switch = bool(option.is_flag or option.count)
            yield {"words": words, "flags": option.opts, "switch": switch, "choices": choices or None}
    context = command.context_class(command)
    for name in command.list_commands(context) if hasattr(command, "list_commands") else ():
        yield from of_click(command.get_command(context, name), (*words, name))


def report(options):
    print(json.dumps(list(options)), file=sys.__stdout__, flush=True)
    os._exit(0)


def main():
    target, sys.argv = sys.argv[1], ["program", "--help"]
    del sys.path[0]
    parse = argparse.ArgumentParser.parse_known_args

    def parse_or_report(parser, args=None, namespace=None):
        has_help = "--help" in parser._option_string_actions  # a first look for a config file has none
        return report(of_argparse(parser)) if has_help else parse(parser, args, namespace)

    argparse.ArgumentParser.parse_known_args = parse_or_report
    for name in ("click", "typer._click"):
        with contextlib.suppress(ImportError):
            core = importlib.import_module(f"{name}.core")
            core.Command.make_context = lambda command, *_, **__: report(of_click(command))
    pkgutil.resolve_name(target)()
    sys.exit("It never began to parse.")


if __name__ == "__main__":
    main()

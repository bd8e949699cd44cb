"""Commands that work on a project's own files and need no server. Each imports only what it uses."""

import gc
from argparse import Namespace

from checkrein.settings import Settings
from checkrein_cli.output.terminal import say, say_json, table, warn


def check(options: Namespace) -> None:
    from checkrein.config.loading import load_config
    from checkrein.config.staffing import staffing_warnings
    from checkrein.config.tools.descriptions import description_warnings, whitelist_warnings
    from checkrein_executor.sandbox.tools import try_sandboxes

    config = load_config(options.config)
    try_sandboxes(config)
    warnings = (*description_warnings(config), *whitelist_warnings(config), *staffing_warnings(config))
    warn(*(f"{options.config}: warning: {warning}" for warning in warnings))
    counts = {section: len(entries) for section, entries in config if isinstance(entries, dict | list)}
    counts["tools"] = len(tools := config.chosen_tools)
    if options.json:
        say_json(counts)
        return
    parts = [f"{count} {name[: -1 if count == 1 else None]}" for name, count in counts.items() if count]
    say(f"{options.config} is good: {', '.join(parts).replace('_', ' ') or 'it defines nothing'}.")
    say(
        *table(
            ("", name, tool.effect, f"approval: {tool.level}", f"rules: {len(tool.rules)}" if tool.rules else "")
            for name, tool in tools.items()
        )
    )


def serve(options: Namespace) -> None:
    gc.disable()  # Start-up makes no garbage, and `serve` turns the collector on again.
    from checkrein_cli.server import serving

    serving.serve(options.services, options.config, options.host, options.port)


def keys(options: Namespace) -> None:
    from checkrein.trust import keys

    data_dir = Settings.of_this_folder().data_dir
    if options.rotate:
        keys.rotate_checkpoint_key(data_dir)
    pair = keys.ensure_keys(data_dir)
    if options.json:
        say_json(pair)
    elif options.env:
        say(*(f"{variable}={key}" for variable, key in pair.items()))
    else:
        say(f"The keys are in {data_dir / 'keys'}. Give each service its own, as a file or a variable:")
        say(*table(("", holders, keys.FILES[name], name, note) for name, holders, note in keys.HOLDERS))
        say("`checkrein keys --env` prints their values.")

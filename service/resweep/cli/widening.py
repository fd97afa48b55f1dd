"""Print the command that widens the ranges at whose edge a winner lies."""

import json
from pathlib import Path

from resweep.cli.terminal import say
from resweep.client.client import Client
from resweep.client.run import command
from resweep.results import Sweep


def print_widening(client: Client, sweep: Sweep, server: str | None, home: Path | None) -> None:
    if sweep.status != "succeeded" or not sweep.axes or sweep.kind == "function":
        return
    if not (space := client.widening(sweep).get("space")):
        return
    words = ["extend", sweep.id]
    for path, axis in space.items():
        words += ["--space", path + "=" + json.dumps(axis).replace('"', "")]
    whose = "A cell's winner" if sweep.compare else "The winner"
    plugins = f", with {', '.join(sweep.plugins)} loaded" if sweep.plugins and not server else ""
    say()
    say(f"{whose} lies at the edge of a range. To search beyond it{plugins}:", "yellow")
    say(f"  {command(*words, server=server, home=home)}")

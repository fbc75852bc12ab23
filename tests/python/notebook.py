"""Runs cells in a real IPython kernel."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

Outputs = dict[str, str]


@contextlib.contextmanager
def notebook(folder: str) -> Iterator[Callable[[str], Outputs]]:
    """Gives a function that runs a cell, and returns its outputs by kind, such as "stderr" or "text/html"."""
    from jupyter_client.manager import KernelManager

    manager = KernelManager(transport="ipc", ip=f"{folder}/kernel")
    manager.start_kernel(cwd=folder)
    client = manager.client()
    client.start_channels()

    def run(cell: str) -> Outputs:
        outputs: Outputs = {}

        def take(message: dict[str, Any]) -> None:
            content = message["content"]
            found = dict(content.get("data", {}))
            if "text" in content:
                found[content["name"]] = content["text"]
            if "evalue" in content:
                found["error"] = content["evalue"]
            for kind, text in found.items():
                outputs[kind] = outputs.get(kind, "") + text

        reply = client.execute_interactive(cell, output_hook=take, timeout=100, stop_on_error=False)
        return outputs | {"status": reply["content"]["status"]}

    try:
        client.wait_for_ready(timeout=60)
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)

"""`%load_ext warpwise`, and the cell magic `%%warpwise`."""

import html
import shlex
from typing import Any

from ._command import WarpwiseError
from ._profile import attach, profile


class _Page:
    """The report's page, in a frame that keeps its scripts and styles apart from the notebook's."""

    def __init__(self, page: str, text: str) -> None:
        self._page = page
        self._text = text

    def _repr_html_(self) -> str:
        return (
            '<iframe title="warpwise" sandbox="allow-scripts allow-modals" allow="clipboard-write" '
            f'style="width: 100%; height: 80vh; border: 0" srcdoc="{html.escape(self._page)}"></iframe>'
        )

    def __repr__(self) -> str:
        return self._text


class CellFailed(Exception):
    """Stops the cells that are queued behind one whose traceback has been shown."""

    def _render_traceback_(self) -> list[str]:
        return []


def load_ipython_extension(shell: Any) -> None:
    from IPython.core.error import UsageError
    from IPython.display import display

    def warpwise(line: str, cell: str) -> None:
        """Runs the cell, and shows the report on its CUDA work. It takes options of `warpwise report`."""
        try:
            with profile(quiet=True) as part:
                result = shell.run_cell(cell)
            display(_Page(part.html(*shlex.split(line)), part.text()))
        except WarpwiseError as error:
            raise UsageError(str(error)) from None
        if not result.success:
            raise CellFailed("the cell did not run to its end")

    shell.register_magic_function(warpwise, "cell")
    try:
        attach()
    except WarpwiseError as error:
        raise UsageError(str(error)) from None

"""`python -m warpwise` is the command `warpwise`."""

import os
import signal
import sys

from ._command import WarpwiseError, command_path

try:
    command = command_path()
except WarpwiseError as error:
    print(f"warpwise: {error}", file=sys.stderr)
    sys.exit(125)

# Python ignores these, which the program under `warpwise run` would inherit.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execv(command, ["warpwise", *sys.argv[1:]])

"""`python -m warpwise` is the command `warpwise`."""

import os
import signal
import sys

from ._command import command_path

# Python ignores these, which the program under `warpwise run` would inherit.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execv(command_path(), ["warpwise", *sys.argv[1:]])

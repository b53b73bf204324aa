"""The `headroom` command."""

import os
import signal
import sys

from ._commands import PROGRAM


def main() -> None:
    # Python ignores these, and the program and whatever it traces would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, ["headroom", *sys.argv[1:]])


if __name__ == "__main__":
    main()
